"""A set's labels as a project uses them: confirmed, renamed, and narrowed to the chosen classes."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import compress

from diffcrnn.corpus.dataset import EVERY_CLASS, FOREVER, Event, Labelled, Recording, spoken


def _keeping(recording: Recording, wanted: Callable[[Event], bool]) -> Recording:
    kept = [wanted(event) for event in recording.events]
    return replace(
        recording, events=tuple(compress(recording.events, kept)), rows=tuple(compress(recording.rows, kept))
    )


def confirmed(recordings: list[Recording]) -> list[Recording]:
    """Without what a model wrote and nobody confirmed. A recording of which that is all there is goes too."""
    kept = []
    for recording in recordings:
        if pending := set(recording.unconfirmed):
            settled = set(recording.events) - pending | set(recording.reviewed or ())
            recording = replace(_keeping(recording, settled.__contains__), unconfirmed=())
        if recording.reviewed != () or not recording.train_only:
            kept.append(recording)
    return kept


def renamed(recording: Recording, names: Mapping[str, str]) -> Recording:
    def relabelled(spans: tuple[Labelled, ...]) -> tuple[Labelled, ...]:
        return tuple(span._replace(label=names.get(span.label, span.label)) for span in spans)

    if not names:
        return recording
    return replace(
        recording,
        events=relabelled(recording.events),
        tags=tuple(dict.fromkeys(names.get(tag, tag) for tag in recording.tags)),
        reviewed=recording.reviewed and relabelled(recording.reviewed),
        rejected=relabelled(recording.rejected),
        boxes=relabelled(recording.boxes),
        distractors=relabelled(recording.distractors),
    )


def only_reviewed(recording: Recording, classes: list[str]) -> Recording:
    if recording.kind != "strong":
        return recording
    spans = (Event(0.0, FOREVER, EVERY_CLASS),) if recording.reviewed is None else recording.reviewed
    reviewed = (span._replace(label=label) for span in spans for label in classes if span.label in (label, EVERY_CLASS))
    return replace(recording, reviewed=tuple(reviewed))


def narrowed(recordings: list[Recording], classes: list[str]) -> list[Recording]:
    """Only the chosen classes. A caption that names one of them, as a word or its plural, becomes a tag."""
    words = {label: re.compile(rf"\b{re.escape(spoken(label))}(e?s)?\b", re.IGNORECASE) for label in classes}
    kept = []
    for recording in recordings:
        if recording.kind == "caption":
            tags = tuple(label for label, word in words.items() if any(map(word.search, recording.captions)))
            kept.append(replace(recording, kind="weak", tags=tags) if tags else recording)
        elif (tags := tuple(tag for tag in recording.tags if tag in words)) or recording.kind != "clip":
            others = recording.distractors + tuple(event for event in recording.events if event.label not in words)
            kept.append(replace(_keeping(recording, lambda event: event.label in words), tags=tags, distractors=others))
    return kept
