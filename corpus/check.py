"""Everything that can be wrong with a data set, found in one pass."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from diffcrnn.corpus import audio
from diffcrnn.corpus.dataset import Dataset, Event, Recording, class_counts
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.support.errors import InputError, Problem, refuse
from diffcrnn.corpus.support.progress import progress
from diffcrnn.corpus.support.threads import threaded
from diffcrnn.corpus.units import Seconds

MAX_CLASSES = 2000
MIN_GROUPS = 3  # one for each of train, validation and test
END_SLACK: Seconds = 0.25  # labels are rounded, and codecs pad or trim the end


def _inspect(recording: Recording) -> tuple[Recording, list[Problem]]:
    """The recording with its duration and with events cut to it, and what is wrong with its audio."""
    if recording.audio is None:
        return recording, []
    frames, rate, loudest = 0, 1, 0.0
    try:
        for block, rate in audio.native_blocks(recording.audio):  # noqa: B007
            frames, loudest = frames + len(block), max(loudest, audio.peak(block))
    except InputError as error:
        return recording, [Problem(str(recording.audio), str(error).removeprefix(f"{recording.audio}: "))]
    duration, problems = frames / rate, []
    if loudest < audio.SILENT_PEAK:
        labelled = bool(recording.labels)
        what = "silent, yet labelled; remove or replace the file" if labelled else "silent"
        problems.append(Problem(str(recording.audio), what, fatal=labelled))
    for index, event in enumerate(recording.events):
        if event.offset > duration + END_SLACK:
            what = f"offset {event.offset:g} is past the end of {recording.name} ({duration:.3f} s); times are seconds"
            problems.append(Problem(recording.rows[index] if recording.rows else recording.name, what))
    events = tuple(Event(min(e.onset, duration), min(e.offset, duration), e.label) for e in recording.events)
    return replace(recording, duration=duration, events=events), problems


def inspect_audio(dataset: Dataset) -> Dataset:
    """Decode every file once, to learn its duration and to find unreadable, truncated and silent audio."""
    if all(recording.audio is None for recording in dataset.recordings):
        return dataset
    results = list(progress(threaded(_inspect, dataset.recordings), "Checking audio", len(dataset.recordings)))
    return Dataset([result[0] for result in results], dataset.problems + [p for result in results for p in result[1]])


def read_checked(path: Path) -> list[Recording]:
    """A set's recordings with their durations, or an error. What the pipeline stored was inspected then."""
    dataset = read_dataset(path)
    if not all(recording.duration for recording in dataset.recordings):
        dataset = inspect_audio(dataset)
    refuse(dataset.problems)
    return dataset.recordings


def class_problems(recordings: list[Recording]) -> list[Problem]:
    first_seen: dict[str, str] = {}
    sources: dict[str, set[str]] = defaultdict(set)
    problems = []
    for recording in recordings:
        for index, label in enumerate(recording.labels):
            where = recording.rows[index] if index < len(recording.rows) else recording.name
            first_seen.setdefault(label, where)
            sources[label].add(recording.group or recording.name)
            if index < len(recording.events) and recording.events[index].onset == recording.events[index].offset:
                problems.append(Problem(where, "the event has no length, so it teaches nothing", fatal=False))
    if len(sources) > MAX_CLASSES:
        what = f"{len(sources)} classes, and the limit is {MAX_CLASSES}; is the right column read as the label?"
        return [Problem(next(iter(first_seen.values())), what)]
    spellings: dict[str, str] = {}
    for label, where in first_seen.items():
        if (other := spellings.setdefault(label.casefold(), label)) != label:
            what = f"classes {label!r} and {other!r} differ only in case; use one spelling, or data.rename"
            problems.append(Problem(where, what))
        if len(sources[label]) < MIN_GROUPS:
            what = f"too rare to split: it is in {len(sources[label])} source recordings, and {MIN_GROUPS} are needed"
            problems.append(Problem(f"class {label!r}", f"{what} to train, validate and test it", fatal=False))
    return problems


def summarise(dataset: Dataset) -> dict[str, Any]:
    """What `diffcrnn check` reports. Each event, clip label and tag counts once, as written."""
    counts = class_counts(dataset.recordings)
    seconds = dict.fromkeys(counts, 0.0)
    for recording in dataset.recordings:
        for event in recording.events:
            seconds[event.label] += event.offset - event.onset
        for tag in recording.tags:
            seconds[tag] += recording.duration
    problems = dataset.problems + class_problems(dataset.recordings)
    return {
        "recordings": len(dataset.recordings),
        "events": sum(counts.values()),
        "captions": sum(len(recording.captions) for recording in dataset.recordings),
        "classes": counts,
        "class_seconds": {label: round(value, 3) for label, value in seconds.items()},
        "errors": [str(problem) for problem in problems if problem.fatal],
        "warnings": [str(problem) for problem in problems if not problem.fatal],
    }
