"""From audio to the network's input."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from corpus.mel import Mel
from corpus.units import Samples

if TYPE_CHECKING:
    from detect.encoder import Encoder


def rechunk(blocks: Iterable[Samples], size: int) -> Iterator[Samples]:
    """The same rows in blocks of `size`; the last may be shorter."""
    held = None
    for block in blocks:
        held = block if held is None else np.concatenate([held, block])
        while len(held) >= size:
            yield held[:size]
            held = held[size:]
    if held is not None and len(held):
        yield held


@dataclass(frozen=True)
class FrontEnd:
    mel: Mel
    encoder: "Encoder | None" = None

    @property
    def width(self) -> int:
        return self.mel.bands + (self.encoder.width if self.encoder else 0)

    def __call__(self, blocks: Iterable[Samples]) -> Iterator[Samples]:
        """Blocks of (frames, width): mel power, and then the encoder's features."""
        if self.encoder is None:
            yield from self.mel.stream(blocks)
            return
        for chunk in rechunk(blocks, self.encoder.longest_seconds * self.mel.rate // self.mel.hop * self.mel.hop):
            power = self.mel(chunk)
            yield np.concatenate([power, self.encoder(chunk, self.mel.rate, len(power))], axis=1)
