"""A data set in memory, whatever layout it came from."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from diffcrnn.corpus.audio import AudioFile
from diffcrnn.corpus.formats.account import Reading
from diffcrnn.corpus.spans import clip, merge
from diffcrnn.corpus.support.errors import Problem
from diffcrnn.corpus.units import Seconds, Span

# strong: events with times. clip: one isolated sound. weak: tags without times. caption: free text alone.
Kind = Literal["strong", "clip", "weak", "caption", "unlabelled"]
EVENT_COLUMNS = ("filename", "onset", "offset", "event_label")
REJECTED = "!"  # before a label, it marks a false alarm
EVERY_CLASS = ""
MIXED = "mixed"  # the metadata column that marks a held-out scene as mixed from clips, not recorded
FOREVER: Seconds = 1e9  # the end of a span that runs to the end of its recording


class Event(NamedTuple):
    onset: Seconds
    offset: Seconds
    label: str


class Box(NamedTuple):
    """An event with the frequency bounds that it was drawn with, as in Raven."""

    onset: Seconds
    offset: Seconds
    label: str
    low_hz: float
    high_hz: float


Labelled = TypeVar("Labelled", Event, Box)


@dataclass(frozen=True)
class Recording:
    name: str
    kind: Kind
    audio: AudioFile | None = None
    duration: Seconds = 0.0  # known once the audio has been inspected
    events: tuple[Event, ...] = ()
    tags: tuple[str, ...] = ()
    captions: tuple[str, ...] = ()
    group: str = ""  # the source recording, where the set names one
    fold: str = ""
    split: str = ""  # train, validation or test, where the set declares it
    reviewed: tuple[Event, ...] | None = None  # None: all of it, for every class
    rejected: tuple[Event, ...] = ()  # detections that a person has marked as false
    licence: str = ""
    meta: dict[str, str] = field(default_factory=dict)
    boxes: tuple[Box, ...] = ()  # for those of `events` and `distractors` whose frequency bounds are known
    distractors: tuple[Event, ...] = ()  # events of the labelled classes that were not chosen for detection
    unconfirmed: tuple[Event, ...] = ()  # those of `events` that a model wrote and nobody has confirmed
    train_only: bool = False  # a model chose what was labelled, so it is never validation or test data
    rows: tuple[str, ...] = field(default=(), compare=False)  # where each event was written, for messages

    @property
    def file(self) -> AudioFile:
        assert self.audio is not None, f"{self.name} was read without its audio"
        return self.audio

    @property
    def labels(self) -> list[str]:
        return [event.label for event in self.events] + list(self.tags)

    def reviewed_spans(self, label: str) -> list[Span]:
        """Where the labels can be trusted to be complete for a class."""
        if self.reviewed is None:
            return [(0.0, FOREVER)]
        return merge((span.onset, span.offset) for span in self.reviewed if span.label in (label, EVERY_CLASS))

    def reviewed_at(self, times: NDArray[np.floating], classes: Sequence[str]) -> NDArray[np.bool_]:
        """(times, classes)."""
        edges = [np.ravel(self.reviewed_spans(label)) for label in classes]
        return np.stack([np.searchsorted(of_class, times, "right") % 2 == 1 for of_class in edges], axis=1)

    def within_reviewed(self, events: Iterable[Event]) -> list[Event]:
        """The parts of events that lie in spans reviewed for their class."""
        events = list(events)
        if self.reviewed is None:
            return events
        spans = {label: self.reviewed_spans(label) for label in {event.label for event in events}}
        return [Event(*part, e.label) for e in events for part in clip(spans[e.label], e.onset, e.offset)]


@dataclass(frozen=True)
class Dataset:
    recordings: list[Recording]
    problems: list[Problem] = field(default_factory=list)
    reading: Reading = field(default_factory=Reading)


def class_counts(recordings: Iterable[Recording]) -> dict[str, int]:
    """How often each class is written, in name order."""
    return dict(sorted(Counter(label for recording in recordings for label in recording.labels).items()))


def only_tags(recordings: Iterable[Recording]) -> bool:
    """Whether nothing says when any sound is heard, so that there is nothing to cut out and mix."""
    return all(r.kind in ("weak", "unlabelled") and not r.captions for r in recordings)


def event_rows(name: str, events: Iterable[Event]) -> list[tuple[str, str, str, str]]:
    """Rows of events.tsv. A recording without events keeps one row, so that it is not lost."""
    return [(name, f"{e.onset:.6f}", f"{e.offset:.6f}", e.label) for e in events] or [(name, "", "", "")]


def spoken(label: str) -> str:
    """A class name as words in a caption."""
    return label.replace("_", " ").strip()
