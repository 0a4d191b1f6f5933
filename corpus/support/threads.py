"""Decoding several files at once. The audio libraries release the interpreter lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(pool: Executor, work: Callable[[Task], Result], tasks: Iterable[Task], ahead: int) -> Iterator[Result]:
    """`map` in a pool. Only a few results are made ahead of their use, so memory stays flat."""
    pending: deque[Future[Result]] = deque()
    for task in tasks:
        pending.append(pool.submit(work, task))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def threaded(work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    count = min(8, core_count())
    with ThreadPoolExecutor(count) as pool:
        yield from in_order(pool, work, tasks, 2 * count)
