"""Everything that can be wrong with a data set, found in one pass."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from diffcrnn.corpus import audio
from diffcrnn.corpus.dataset import Dataset, Event, Labelled, Recording, class_counts
from diffcrnn.corpus.formats.account import counted, refuse_idle_options
from diffcrnn.corpus.formats.options import DEFAULTS, ReadOptions
from diffcrnn.corpus.formats.reader import HOW_TO_CONFIRM, read_dataset
from diffcrnn.corpus.spans import clip, merge
from diffcrnn.corpus.splits import scored_part
from diffcrnn.corpus.support.errors import InputError, Problem, refuse
from diffcrnn.corpus.support.progress import notice, progress
from diffcrnn.corpus.support.threads import threaded
from diffcrnn.corpus.units import Seconds

MAX_CLASSES = 2000
LARGEST_BATCH = 16
MIN_GROUPS = 3  # one for each of train, validation and test
END_SLACK: Seconds = 0.25  # labels are rounded, and codecs pad or trim the end


def _cut(spans: tuple[Labelled, ...], end: Seconds) -> tuple[Labelled, ...]:
    return tuple(span._replace(onset=min(span.onset, end), offset=min(span.offset, end)) for span in spans)


def _inspect(recording: Recording) -> tuple[Recording, list[Problem]]:
    """The recording with its duration and with events cut to it, and what is wrong with its audio."""
    if recording.audio is None:
        return recording, []
    frames, rate, loudest = 0, 1, 0.0
    try:
        for block, rate in audio.channel_blocks(recording.audio):  # noqa: B007
            frames, loudest = frames + len(block), max(loudest, audio.peak(block))
    except InputError as error:
        return recording, [Problem(str(recording.audio), str(error).removeprefix(f"{recording.audio}: "))]
    duration, problems = frames / rate, []
    if loudest < audio.SILENT_PEAK:
        labelled = len(recording.labels) > len(recording.unconfirmed)
        what = "silent, yet labelled; replace the file, or list it in data.ignore" if labelled else "silent"
        problems.append(Problem(str(recording.audio), what, fatal=labelled))
    windows = {event for event in recording.unconfirmed if event.onset < duration}  # a model's last may be padded
    for index, event in enumerate(recording.events):
        if event.offset > duration + END_SLACK and event not in windows:
            what = (
                f"offset {event.offset:g} is past the end of {recording.name} ({duration:.3f} s); "
                "correct it, or set data.time_unit if times are not seconds"
            )
            problems.append(Problem(recording.rows[index] if recording.rows else recording.name, what))

    if any(event.offset > duration for event in recording.events + recording.distractors):
        events, unconfirmed = _cut(recording.events, duration), _cut(recording.unconfirmed, duration)
        boxes, distractors = _cut(recording.boxes, duration), _cut(recording.distractors, duration)
        recording = replace(recording, events=events, unconfirmed=unconfirmed, boxes=boxes, distractors=distractors)
    return replace(recording, duration=duration), problems


def inspect_audio(dataset: Dataset) -> Dataset:
    """Decode every file once, to learn its duration and to find unreadable, truncated and silent audio."""
    if all(recording.audio is None for recording in dataset.recordings):
        return dataset
    recordings = dataset.recordings
    size = min(LARGEST_BATCH, 1 + len(recordings) // 100)  # handing a short clip to a thread costs more than reading it
    batches = (recordings[start : start + size] for start in range(0, len(recordings), size))
    inspected = chain.from_iterable(threaded(lambda batch: list(map(_inspect, batch)), batches))
    results = list(progress(inspected, "Checking audio", len(recordings)))
    problems = dataset.problems + [problem for _, found in results for problem in found]
    return Dataset([recording for recording, _ in results], problems, dataset.reading)


def warn(problems: Iterable[Problem]) -> None:
    for line in counted(problem for problem in problems if not problem.fatal):
        notice(line)


def _checked(dataset: Dataset) -> Dataset:
    """What the pipeline stored was inspected then."""
    if not all(recording.duration for recording in dataset.recordings):
        dataset = inspect_audio(dataset)
    refuse(dataset.problems)
    return dataset


def read_checked(path: Path) -> list[Recording]:
    """A set's recordings with their durations, or an error."""
    return _checked(read_dataset(path)).recordings


def for_scoring(recordings: list[Recording], where: object) -> list[Recording]:
    """A set's test part, or all of it if it declares none, less the recordings whose labels a model chose."""
    part = scored_part(recordings)
    kept = [recording for recording in part if not recording.train_only]
    if part and not kept:
        raise InputError(f"{where}: a model wrote its labels, so it is no test data; {HOW_TO_CONFIRM}")
    if len(kept) < len(part):
        notice(f"{where}: {len(part) - len(kept)} recordings were reviewed only in part, and are not scored")
    return kept


def read_test_set(path: Path, options: ReadOptions = DEFAULTS) -> list[Recording]:
    """The recordings of a set that a detector may be scored on, with their durations."""
    dataset = _checked(read_dataset(path, options=options))
    refuse_idle_options(options, [dataset.reading])
    warn(dataset.problems)
    return for_scoring(dataset.recordings, path)


def _where(recording: Recording, index: int) -> str:
    """The row that has one of its labels."""
    return recording.rows[index] if index < len(recording.rows) else recording.name


def class_problems(recordings: list[Recording]) -> list[Problem]:
    first_seen: dict[str, str] = {}
    sources: dict[str, set[str]] = defaultdict(set)
    problems = []
    for recording in recordings:
        labels, source = recording.labels, recording.group or recording.name
        for label in dict.fromkeys(labels):
            if label not in first_seen:
                first_seen[label] = _where(recording, labels.index(label))
            sources[label].add(source)
        for index, (onset, offset, _) in enumerate(recording.events):
            if onset == offset:
                what = "the event has no length, so it teaches nothing; give it one"
                problems.append(Problem(_where(recording, index), what, fatal=False))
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
            problems.append(
                Problem(
                    f"class {label!r}",
                    f"{what} to train, validate and test it; add some, or leave it out of data.classes",
                    fatal=False,
                )
            )
    return problems


def _reviewed_seconds(recording: Recording) -> Seconds:
    """For at least one class."""
    if recording.reviewed is None:
        return recording.duration
    spans = clip(merge(span[:2] for span in recording.reviewed), 0.0, recording.duration)
    return sum(offset - onset for onset, offset in spans)


def _by_class(events: Iterable[Event]) -> dict[str, int]:
    return dict(Counter(event.label for event in events).most_common())


def summarise(dataset: Dataset) -> dict[str, Any]:
    """What `diffcrnn check` reports, commonest class first. Each event, clip label and tag counts once, as written."""
    recordings = dataset.recordings
    counts = dict(Counter(class_counts(recordings)).most_common())
    seconds, heard_in = dict.fromkeys(counts, 0.0), Counter[str]()
    for recording in recordings:
        heard_in.update(set(recording.labels))
        for event in recording.events:
            seconds[event.label] += event.offset - event.onset
        for tag in recording.tags:
            seconds[tag] += recording.duration
    problems = dataset.problems + class_problems(recordings)
    return {
        "recordings": len(recordings),
        "events": sum(counts.values()),
        "captions": sum(len(recording.captions) for recording in recordings),
        "seconds": round(sum(recording.duration for recording in recordings), 3),
        "reviewed_seconds": round(sum(map(_reviewed_seconds, recordings)), 3),
        "classes": counts,
        "class_seconds": {label: round(value, 3) for label, value in seconds.items()},
        "class_recordings": {label: heard_in[label] for label in counts},
        "unconfirmed": _by_class(event for recording in recordings for event in recording.unconfirmed),
        "rejected": _by_class(event for recording in recordings for event in recording.rejected),
        "reading": dataset.reading.as_json(),
        "errors": [str(problem) for problem in problems if problem.fatal],
        "warnings": [str(problem) for problem in problems if not problem.fatal],
    }
