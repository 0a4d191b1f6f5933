"""Where the detector went wrong: which classes it confuses, and its worst stretches."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from diffcrnn.corpus.dataset import Event, Recording
from diffcrnn.detect.metrics.timeline import Timeline, segment_activity

EXCERPT_SECONDS = 10
NOTHING = None

Confusion = dict[tuple[str | None, str | None], float]


@dataclass(frozen=True)
class Excerpt:
    recording: Recording
    start: int
    errors: int
    found: list[Event]


@dataclass(frozen=True)
class _Stretch:
    """Whole seconds throughout which the same classes are right, missed and false."""

    start: int
    stop: int
    right: set[str]
    missed: set[str]
    false: set[str]


def _stretches(reference: list[Event], estimate: list[Event]) -> Iterator[_Stretch]:
    classes = sorted({event.label for event in reference + estimate})
    runs = segment_activity(Timeline.of([reference], classes), Timeline.of([estimate], classes))
    expected: set[str] = set()
    detected: set[str] = set()
    # For each second, the classes that start or stop there, each with the side on which it does.
    switches: dict[int, list[tuple[set[str], str]]] = defaultdict(list)
    for active, side in ((runs.reference > 0, expected), (runs.estimate > 0, detected)):
        for edges in (runs.start, runs.stop):
            for second, column in zip(edges[active].tolist(), runs.track[active].tolist(), strict=True):
                switches[second].append((side, classes[column]))
    for start, stop in pairwise(sorted(switches)):
        for side, label in switches[start]:
            side ^= {label}
        yield _Stretch(start, stop, expected & detected, expected - detected, detected - expected)


def _add_confusions(confusion: Confusion, stretch: _Stretch) -> None:
    seconds = stretch.stop - stretch.start
    for label in stretch.right:
        confusion[label, label] += seconds
    for label in stretch.missed:
        for taken_for in stretch.false or [NOTHING]:
            confusion[label, taken_for] += seconds / max(1, len(stretch.false))
    if not stretch.missed:
        for label in stretch.false:
            confusion[NOTHING, label] += seconds


def _add_errors(errors: Counter[int], stretch: _Stretch, worst: int) -> None:
    """By the start of each excerpt. Those wholly within a long stretch are all alike, so its first few will do."""
    starts = range(stretch.start // EXCERPT_SECONDS * EXCERPT_SECONDS, stretch.stop, EXCERPT_SECONDS)
    for start in sorted({*starts[: worst + 1], starts[-1]}):
        seconds = min(stretch.stop, start + EXCERPT_SECONDS) - max(stretch.start, start)
        errors[start] += seconds * (len(stretch.missed) + len(stretch.false))


def analyse(pairs: Sequence[tuple[Recording, list[Event]]], worst: int) -> tuple[Confusion, list[Excerpt]]:
    """Seconds for each (reference, detected) pair of classes, and the excerpts with the most errors.

    A class that is missed is shared among the false ones of its second, or put down to nothing if there are none.
    """
    confusion: Confusion = defaultdict(float)
    excerpts = []
    for recording, found in pairs:
        errors: Counter[int] = Counter()
        for stretch in _stretches(recording.within_reviewed(recording.events), recording.within_reviewed(found)):
            _add_confusions(confusion, stretch)
            _add_errors(errors, stretch, worst)
        excerpts += [Excerpt(recording, start, count, found) for start, count in errors.items() if count]
    return confusion, heapq.nlargest(worst, excerpts, key=lambda excerpt: excerpt.errors)
