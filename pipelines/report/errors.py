"""Where the detector went wrong: which classes it confuses, and its worst stretches."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil, floor

from diffcrnn.corpus.dataset import Event, Recording

EXCERPT_SECONDS = 10
NOTHING = None


@dataclass(frozen=True)
class Excerpt:
    recording: Recording
    start: int
    errors: int
    found: list[Event]


def _by_second(events: Iterable[Event]) -> dict[int, set[str]]:
    active = defaultdict(set)
    for event in events:
        for second in range(floor(event.onset), ceil(event.offset)):
            active[second].add(event.label)
    return active


def analyse(
    pairs: Sequence[tuple[Recording, list[Event]]], worst: int
) -> tuple[dict[tuple[str | None, str | None], float], list[Excerpt]]:
    """Seconds for each (reference, detected) pair of classes, and the excerpts with the most errors.

    A class that is missed is shared among the false ones of its second, or put down to nothing if there are none.
    """
    confusion: dict[tuple[str | None, str | None], float] = defaultdict(float)
    excerpts = []
    for recording, found in pairs:
        expected, detected = (_by_second(recording.within_reviewed(events)) for events in (recording.events, found))
        errors: Counter[int] = Counter()
        for second in sorted(expected.keys() | detected.keys()):
            missed, false = expected[second] - detected[second], detected[second] - expected[second]
            errors[second // EXCERPT_SECONDS * EXCERPT_SECONDS] += len(missed) + len(false)
            for label in expected[second] & detected[second]:
                confusion[label, label] += 1
            for wanted in missed or [NOTHING]:
                for other in false or ([NOTHING] if missed else []):
                    confusion[wanted, other] += 1 / max(1, len(false)) if missed else 1
        excerpts += [Excerpt(recording, start, count, found) for start, count in errors.items() if count]
    return confusion, sorted(excerpts, key=lambda excerpt: -excerpt.errors)[:worst]
