"""Features kept in a temporary file, so that a corpus may be larger than memory."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO

import numpy as np

from corpus.units import Samples


@dataclass(frozen=True)
class Frames:
    """A (frames, width) array in a spill file."""

    file: IO[bytes]
    position: int
    count: int
    width: int

    def __len__(self) -> int:
        return self.count

    def read(self, start: int = 0, stop: int | None = None) -> Samples:
        stop = self.count if stop is None else min(stop, self.count)
        frames = np.empty((max(0, stop - start), self.width), np.float32)
        self.file.seek(self.position + 4 * self.width * start)
        self.file.readinto(frames)  # type: ignore[attr-defined]
        return frames


class Spill:
    """The file has no name, and goes when the last of its arrays does, even if the process is killed."""

    def __init__(self, width: int) -> None:
        self._file, self.width = tempfile.TemporaryFile(), width  # noqa: SIM115

    def add(self, blocks: Iterable[Samples]) -> Frames:
        position = self._file.seek(0, 2)
        size = sum(self._file.write(np.ascontiguousarray(block, np.float32).data) for block in blocks)
        return Frames(self._file, position, size // (4 * self.width), self.width)
