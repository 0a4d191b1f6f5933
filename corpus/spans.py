"""Sets of time intervals."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from operator import itemgetter
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Time = TypeVar("Time", int, float)


def merge(spans: Iterable[tuple[Time, Time]], gap: float = 0) -> list[tuple[Time, Time]]:
    """Sorted, disjoint spans: those that overlap, or lie at most `gap` apart, become one."""
    merged: list[tuple[Time, Time]] = []
    for start, stop in sorted(spans):
        if merged and start - merged[-1][1] <= gap:
            merged[-1] = (merged[-1][0], max(merged[-1][1], stop))
        else:
            merged.append((start, stop))
    return merged


def clip(spans: list[tuple[Time, Time]], start: Time, stop: Time) -> list[tuple[Time, Time]]:
    """The parts of sorted, disjoint spans that lie between `start` and `stop`."""
    inside = spans[bisect_right(spans, start, key=itemgetter(1)) : bisect_left(spans, stop, key=itemgetter(0))]
    if inside:
        inside[0] = (max(inside[0][0], start), inside[0][1])
        inside[-1] = (inside[-1][0], min(inside[-1][1], stop))
    return inside


def gaps(spans: list[tuple[Time, Time]], start: Time, stop: Time) -> list[tuple[Time, Time]]:
    """What sorted, disjoint spans leave free between `start` and `stop`."""
    busy, free = clip(spans, start, stop), []
    busy.append((stop, stop))
    for first, last in busy:
        if first > start:
            free.append((start, first))
        start = last
    return free


def runs(active: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Start and stop index of each run of true values."""
    closed = np.zeros(len(active) + 2, bool)
    closed[1:-1] = active
    edges = np.flatnonzero(closed[1:] != closed[:-1]).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
