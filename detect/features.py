"""From audio to the network's input."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from diffcrnn.corpus import audio
from diffcrnn.corpus.mel import Mel
from diffcrnn.corpus.units import Samples

if TYPE_CHECKING:
    from diffcrnn.detect.models.encoders import Encoder

_at_rate = lru_cache(16)(Mel.at)  # with its filters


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

    def __call__(self, sound: Iterator[tuple[Samples, int]]) -> Iterator[Samples]:
        """From blocks of samples with their rate, blocks of (frames, width): mel power, then any encoder's features."""
        first = next(sound)
        mel = (None if self.encoder else _at_rate(self.mel, first[1])) or self.mel
        blocks = audio.resampled(chain([first], sound), mel.rate)
        if self.encoder is None:
            yield from mel.stream(blocks)
            return
        for chunk in rechunk(blocks, round(self.encoder.longest_seconds * mel.rate) // mel.hop * mel.hop):
            power = mel(chunk)
            yield np.concatenate([power, self.encoder(chunk, mel.rate, len(power))], axis=1)
