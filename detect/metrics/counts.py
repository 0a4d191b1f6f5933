"""Segment and event counts, as Mesaros, Heittola and Virtanen (2016) define them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.units import Seconds

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Timeline:
    """The events of many recordings as columns, in the order they were written."""

    recording: Integers
    label: Integers
    onset: NDArray[np.float64]
    offset: NDArray[np.float64]
    shape: tuple[int, int]  # recordings, classes

    @staticmethod
    def of(events: Sequence[Sequence[Event]], classes: Sequence[str]) -> "Timeline":
        number = {label: index for index, label in enumerate(classes)}
        flat = [event for own in events for event in own]
        return Timeline(
            np.repeat(np.arange(len(events)), [len(own) for own in events]),
            np.array([number[event.label] for event in flat], np.int64),
            np.array([event.onset for event in flat], np.float64),
            np.array([event.offset for event in flat], np.float64),
            (len(events), len(classes)),
        )


@dataclass(frozen=True)
class Counts:
    """(recordings, classes) tables. `errors` is for each recording, with a substitution counted once."""

    hits: Integers
    reference: Integers
    estimated: Integers
    errors: Integers


def ranges(starts: Integers, stops: Integers) -> tuple[Integers, Integers]:
    """Every (i, n) with starts[i] <= n < stops[i]."""
    lengths = np.maximum(0, stops - starts)
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + (starts - np.cumsum(lengths) + lengths)[owners]


def _table(recording: Integers, label: Integers, shape: tuple[int, int]) -> Integers:
    return np.bincount(recording * shape[1] + label, minlength=shape[0] * shape[1]).reshape(shape)


def _distinct(values: Integers) -> Integers:
    values = np.sort(values)
    return values[np.diff(values, prepend=-1) > 0]


def segment_counts(reference: Timeline, estimate: Timeline, *, seconds: Seconds = 1.0) -> Counts:
    shape, classes = reference.shape, max(1, reference.shape[1])
    segments = int(max(reference.offset.max(initial=0), estimate.offset.max(initial=0)) / seconds) + 2

    def active(events: Timeline) -> Integers:
        """One number for each recording, segment and class that an event touches."""
        first, last = np.floor(events.onset / seconds), np.ceil(events.offset / seconds)
        owner, segment = ranges(first.astype(np.int64), last.astype(np.int64))
        return _distinct((events.recording[owner] * segments + segment) * classes + events.label[owner])

    def table(cells: Integers) -> Integers:
        return _table(cells // classes // segments, cells % classes, shape)

    expected, found = active(reference), active(estimate)
    hits = table(np.intersect1d(expected, found, assume_unique=True))
    used = _distinct(np.concatenate([expected, found]) // classes)
    sizes = [np.bincount(np.searchsorted(used, cells // classes), minlength=len(used)) for cells in (expected, found)]
    most = np.bincount(used // segments, np.maximum(*sizes), shape[0]).astype(np.int64)
    return Counts(hits, table(expected), table(found), most - hits.sum(axis=1))


def _close_pairs(reference: Timeline, estimate: Timeline, collar: Seconds, share: float) -> tuple[Integers, Integers]:
    """Reference and estimated events whose times agree, whatever their classes, in the order they were written."""
    stride = max(reference.onset.max(initial=0), estimate.onset.max(initial=0)) + 2 * collar + 1
    wanted, times = (events.recording * stride + events.onset for events in (reference, estimate))
    order = np.argsort(times, kind="stable")
    first, last = (np.searchsorted(times[order], wanted + sign * (collar + 1e-3)) for sign in (-1, 1))
    i, places = ranges(first, last)
    j = order[places]
    slack = np.maximum(collar, share * (reference.offset[i] - reference.onset[i]))
    close = (abs(reference.onset[i] - estimate.onset[j]) <= collar) & (
        abs(reference.offset[i] - estimate.offset[j]) <= slack
    )
    order = np.lexsort((j[close], i[close]))
    return i[close][order], j[close][order]


def _largest_matching(references: list[int], estimates: list[int]) -> dict[int, int]:
    """As many pairs as possible, by reference: first come first served, then improved along augmenting paths."""
    options: dict[int, list[int]] = defaultdict(list)
    for reference, estimate in zip(references, estimates, strict=True):
        options[estimate].append(reference)
    matched: dict[int, int] = {}
    waiting = []
    for estimate, candidates in options.items():
        if (free := next((reference for reference in candidates if reference not in matched), None)) is None:
            waiting.append(estimate)
        else:
            matched[free] = estimate
    for start in waiting:
        came_from: dict[int, tuple[int, int | None]] = {}
        queue: list[tuple[int, int | None]] = [(start, None)]  # an estimate, and the reference it would give up
        end = None
        for step in queue:
            fresh = [reference for reference in options[step[0]] if reference not in came_from]
            came_from |= dict.fromkeys(fresh, step)
            if (end := next((reference for reference in fresh if reference not in matched), None)) is not None:
                break
            queue += [(matched[reference], reference) for reference in fresh]
        while end is not None:
            matched[end], end = came_from[end]
    return matched


def event_counts(reference: Timeline, estimate: Timeline, *, collar: Seconds = 0.2, share: float = 0.2) -> Counts:
    """Onsets must agree within `collar`, and offsets within that or `share` of the reference's length."""
    i, j = _close_pairs(reference, estimate, collar, share)
    same = reference.label[i] == estimate.label[j]
    matched = _largest_matching(i[same].tolist(), j[same].tolist())
    correct = np.array(list(matched), np.int64)
    used = set(matched.values())
    for wanted, found in zip(i.tolist(), j.tolist(), strict=True):
        if wanted not in matched and found not in used:  # a substitution
            matched[wanted] = found
            used.add(found)
    shape = reference.shape
    hits = _table(reference.recording[correct], reference.label[correct], shape)
    expected, estimated = (_table(events.recording, events.label, shape) for events in (reference, estimate))
    paired = np.bincount(reference.recording[np.array(list(matched), np.int64)], minlength=shape[0])
    return Counts(hits, expected, estimated, (expected + estimated - hits).sum(axis=1) - paired)


def false_alarms(reference: Timeline, estimate: Timeline) -> NDArray[np.bool_]:
    """Which estimated events overlap no reference event of their class."""
    stride = max(reference.offset.max(initial=0), estimate.offset.max(initial=0)) + 1
    here, there = ((events.recording * events.shape[1] + events.label) * stride for events in (reference, estimate))
    begun = np.searchsorted(np.sort(here + reference.onset), there + estimate.offset, "left")
    ended = np.searchsorted(np.sort(here + reference.offset), there + estimate.onset, "right")
    return begun <= ended
