"""Features kept in a temporary file, so that a corpus may be larger than memory."""

import tempfile
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike

from diffcrnn.corpus.units import Samples

_READING = threading.Lock()  # a file has one position, and several threads build batches


@dataclass(frozen=True)
class Frames:
    """A (frames, width) array in a spill file."""

    file: IO[bytes]
    position: int
    count: int
    width: int
    dtype: np.dtype[Any]

    def __len__(self) -> int:
        return self.count

    def read(self, start: int = 0, stop: int | None = None) -> Samples:
        stop = self.count if stop is None else min(stop, self.count)
        frames = np.empty((max(0, stop - start), self.width), self.dtype)
        with _READING:
            self.file.seek(self.position + self.dtype.itemsize * self.width * start)
            self.file.readinto(frames)  # type: ignore[attr-defined]
        return frames

    def blocks(self, size: int = 4096) -> Iterator[Samples]:
        return (self.read(start, start + size) for start in range(0, self.count, size))


class Spill:
    """The file has no name, and goes when the last of its arrays does, even if the process is killed."""

    def __init__(self, width: int, dtype: DTypeLike = np.float32) -> None:
        self._file, self.width, self.dtype = tempfile.TemporaryFile(), width, np.dtype(dtype)  # noqa: SIM115

    def add(self, blocks: Iterable[np.ndarray]) -> Frames:
        position = self._file.seek(0, 2)
        size = sum(self._file.write(np.ascontiguousarray(block, self.dtype).data) for block in blocks)
        return Frames(self._file, position, size // (self.dtype.itemsize * self.width), self.width, self.dtype)
