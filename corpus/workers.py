"""How a job made of chunks is handed to workers. The ways to run one are in pipelines.workers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

Work = Callable[[int], Iterable[Any]]  # makes a chunk's items, anywhere
Store = Callable[[int, Iterable[Any]], int]  # saves them, on this machine, and returns how many there were
Runner = Callable[[Work, Sequence[int], Store], Iterator[int]]


def run_here(work: Work, chunks: Sequence[int], store: Store) -> Iterator[int]:
    return (store(chunk, work(chunk)) for chunk in chunks)
