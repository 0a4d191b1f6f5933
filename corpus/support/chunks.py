"""A job made of chunks, which any worker can make and which resumes after a kill.

The ways to spread one over processes or a cluster are in pipelines.project.workers.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from diffcrnn.corpus.support.files import json_line, read_json_lines, replacing
from diffcrnn.corpus.support.progress import progress

Entry = dict[str, Any]  # what is known of one item
Work = Callable[[int], Iterable[Any]]  # makes a chunk's items, anywhere
Store = Callable[[int, Iterable[Any]], int]  # saves them, on this machine, and returns how many there were
Runner = Callable[[Work, Sequence[int], Store], Iterator[int]]


def run_here(work: Work, chunks: Sequence[int], store: Store) -> Iterator[int]:
    return (store(chunk, work(chunk)) for chunk in chunks)


@dataclass(frozen=True)
class ChunkStore(ABC):
    """Writes a chunk's files, and last of all its part: a line for each item, which says that the chunk is done."""

    parts: Path  # a folder

    @abstractmethod
    def save(self, chunk: int, items: Iterable[Any]) -> Iterable[Entry]:
        """Write the items' files, and give an entry for each item."""

    @abstractmethod
    def files(self, chunk: int, entries: list[Entry]) -> Iterable[Path]:
        """What `save` wrote."""

    def part(self, chunk: int) -> Path:
        return self.parts / f"{chunk:06d}.jsonl"

    def entries(self, chunk: int) -> list[Entry]:
        return list(read_json_lines(self.part(chunk)))

    def mark_done(self, chunk: int, lines: Iterable[str]) -> None:
        with replacing(self.part(chunk)) as draft:
            draft.write_bytes("".join(lines).encode())

    def is_done(self, chunk: int, size: int) -> bool:
        """Whether the chunk has all its items, and their files are still there."""
        if not self.part(chunk).is_file():
            return False
        entries = self.entries(chunk)
        return len(entries) == size and all(path.is_file() for path in self.files(chunk, entries))

    def __call__(self, chunk: int, items: Iterable[Any]) -> int:
        lines = [json_line(entry) for entry in self.save(chunk, items)]
        self.mark_done(chunk, lines)
        return len(lines)

    def fill(self, work: Work, sizes: Sequence[int], run: Runner, title: str) -> None:
        """Make the chunks that are not done yet. `sizes` has the number of items in each chunk."""
        todo = [chunk for chunk, size in enumerate(sizes) if not self.is_done(chunk, size)]
        with progress(None, title, sum(sizes), sum(sizes) - sum(sizes[chunk] for chunk in todo)) as bar:
            for made in run(work, todo, self):
                bar.update(made)
