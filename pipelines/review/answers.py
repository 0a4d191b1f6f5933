"""What a person said of a candidate, and the labels that follow from it and from nothing more."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from diffcrnn.corpus import spans
from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.units import Seconds, Span


def overlap(first: Event | Span, second: Event | Span) -> Seconds:
    return max(0.0, min(first[1], second[1]) - max(first[0], second[0]))


@dataclass(frozen=True)
class Answer:
    """Times are those of the whole recording."""

    recording: str  # the digest of its bytes
    name: str
    group: str
    candidate: Event
    view: Span  # what was shown and played
    detector: str  # the digest of the one that proposed the candidate
    choice: str  # the way in which it was chosen
    skipped: bool = False
    events: tuple[Event, ...] = ()
    complete_for: tuple[str, ...] = ()  # classes that have no further event in the view
    audio: str = ""  # the data set's file that holds the view
    audio_span: Span = (0.0, 0.0)  # the part of the recording in that file

    @staticmethod
    def from_json(saved: dict[str, Any]) -> "Answer":
        typed: dict[str, Any] = {key: tuple(saved[key]) for key in ("view", "complete_for", "audio_span")}
        typed |= {"candidate": Event(*saved["candidate"]), "events": tuple(Event(*row) for row in saved["events"])}
        return Answer(**saved | typed)

    @property
    def verdict(self) -> str:
        if self.skipped:
            return "skipped"
        same_class = (event for event in self.events if event.label == self.candidate.label)
        return "confirmed" if any(overlap(event, self.candidate) for event in same_class) else "rejected"

    @property
    def heard(self) -> list[Event]:
        """The spans in which this answer gives all the events of a class."""
        if self.skipped:
            return []
        return [self.candidate, *self.events, *(Event(*self.view, label) for label in self.complete_for)]


def by_class(events: Iterable[Event]) -> dict[str, list[Span]]:
    """Each class's sorted, disjoint spans."""
    grouped = defaultdict(list)
    for onset, offset, label in events:
        grouped[label].append((onset, offset))
    return {label: spans.merge(of_class) for label, of_class in sorted(grouped.items())}


@dataclass(frozen=True)
class Labels:
    """What the answers on one recording add up to. An event stands until its own answer is undone."""

    events: dict[str, list[Span]] = field(default_factory=dict)
    heard: dict[str, list[Span]] = field(default_factory=dict)
    skipped: dict[str, list[Span]] = field(default_factory=dict)

    @staticmethod
    def of(answers: list[Answer]) -> "Labels":
        return Labels(
            by_class(event for answer in answers for event in answer.events),
            by_class(span for answer in answers for span in answer.heard),
            by_class(answer.candidate for answer in answers if answer.skipped),
        )

    def within(self, span: Span) -> list[Event]:
        return sorted(
            Event(*part, label) for label, events in self.events.items() for part in spans.clip(events, *span)
        )


def covered_share(known: dict[str, list[Span]], event: Event) -> float:
    """How much of an event lies in the known spans of its class."""
    parts = spans.clip(known.get(event.label, []), event.onset, event.offset)
    return sum(offset - onset for onset, offset in parts) / (event.offset - event.onset)
