"""The data section of params.yaml to checked recordings: several sets joined, renamed and narrowed."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

from diffcrnn.corpus.audio import is_audio
from diffcrnn.corpus.check import class_problems, inspect_audio
from diffcrnn.corpus.dataset import EVERY_CLASS, FOREVER, Dataset, Event, Recording, class_counts, spoken
from diffcrnn.corpus.download import PUBLIC
from diffcrnn.corpus.formats.reader import MISSING_AUDIO, read_dataset
from diffcrnn.corpus.splits import scored_part, training_part
from diffcrnn.corpus.support.errors import InputError, Problem, refuse
from diffcrnn.corpus.support.files import visible_files
from diffcrnn.corpus.support.progress import notice
from diffcrnn.pipelines.params.data import DataSettings, DataSource
from diffcrnn.pipelines.project import demo, locations
from diffcrnn.pipelines.project.copies import Copies

WARNINGS_SHOWN = 10
UNLABELLED = "data.unlabelled"  # the folder that such recordings get among the training data


@dataclass(frozen=True)
class ProjectData:
    train: list[Recording]
    test: list[Recording]
    backgrounds: list[Recording]
    impulses: list[Recording]
    generated: list[Recording]
    captioned: list[Recording]
    copies: Copies


def _renamed(recording: Recording, names: Mapping[str, str]) -> Recording:
    def events(own: tuple[Event, ...]) -> tuple[Event, ...]:
        return tuple(event._replace(label=names.get(event.label, event.label)) for event in own)

    tags = tuple(dict.fromkeys(names.get(tag, tag) for tag in recording.tags))
    return replace(
        recording,
        events=events(recording.events),
        tags=tags,
        reviewed=recording.reviewed and events(recording.reviewed),
    )


def _only_reviewed(recording: Recording, classes: list[str]) -> Recording:
    if recording.kind != "strong":
        return recording
    spans = (Event(0.0, FOREVER, EVERY_CLASS),) if recording.reviewed is None else recording.reviewed
    return replace(
        recording, reviewed=tuple(s._replace(label=c) for s in spans for c in classes if s.label in (c, EVERY_CLASS))
    )


def _narrowed(recordings: list[Recording], classes: list[str]) -> list[Recording]:
    """Only the chosen classes. A caption that names one of them, as a word or its plural, becomes a tag."""
    words = {label: re.compile(rf"\b{re.escape(spoken(label))}(e?s)?\b", re.IGNORECASE) for label in classes}
    kept = []
    for recording in recordings:
        if recording.kind == "caption":
            tags = tuple(label for label, word in words.items() if any(map(word.search, recording.captions)))
            kept.append(replace(recording, kind="weak", tags=tags) if tags else recording)
        elif (tags := tuple(tag for tag in recording.tags if tag in words)) or recording.kind != "clip":
            chosen = [event.label in words for event in recording.events]
            events, rows = tuple(compress(recording.events, chosen)), tuple(compress(recording.rows, chosen))
            others = recording.distractors + tuple(event for event in recording.events if event.label not in words)
            kept.append(replace(recording, events=events, rows=rows, tags=tags, distractors=others))
    return kept


def _audio_files(path: Path) -> list[Recording]:
    files = [file for file in (visible_files(path) if path.is_dir() else [path]) if is_audio(file.name)]
    root = path if path.is_dir() else path.parent
    return [Recording(file.relative_to(root).as_posix(), "clip", file) for file in files]


class _Loader:
    def __init__(self, data: DataSettings, scratch: Path) -> None:
        self.data, self.scratch = data, scratch
        self.problems: list[Problem] = []
        self.written: set[str] = set()  # every class, before renaming
        self.copies = Copies(data)

    def _read_labelled(self, path: Path) -> list[Recording]:
        dataset = read_dataset(path)
        for problem in dataset.problems:
            excused = self.data.skip_missing and problem.what.startswith(MISSING_AUDIO)
            self.problems.append(replace(problem, fatal=False) if excused else problem)
        return dataset.recordings

    def labelled(self, entry: DataSource) -> list[Recording]:
        if entry.path == locations.DEMO:
            recordings = self._read_labelled(demo.write_demo(self.scratch))
        else:
            recordings = self.copies.read(entry.path, "with labels", self._read_labelled)
        classes = set(class_counts(recordings))
        self.written |= classes | set(entry.rename.values())
        self.problems += [
            Problem(entry.path, f"rename: it has no class {c!r}") for c in entry.rename if c not in classes
        ]
        licence = entry.licence or (PUBLIC[entry.path].licence if entry.path in PUBLIC else None)
        recordings = [replace(r, licence=licence) for r in recordings] if licence else recordings
        recordings = [_renamed(_renamed(recording, entry.rename), self.data.rename) for recording in recordings]
        if entry.reviewed_classes is not None:
            recordings = [_only_reviewed(recording, entry.reviewed_classes) for recording in recordings]
        return recordings

    def unlabelled(self, name: str | None) -> list[Recording]:
        if not name:
            return []
        if not (recordings := self.copies.read(name, "as audio", _audio_files)):
            self.problems.append(Problem(name, "holds no audio files"))
        return self.inspected(recordings)

    def inspected(self, recordings: list[Recording]) -> list[Recording]:
        dataset = inspect_audio(Dataset(recordings))
        self.problems += dataset.problems
        return dataset.recordings


def load_sources(data: DataSettings, scratch: Path, described: Collection[str] = ()) -> ProjectData:
    """Read and check everything, and refuse it all at once if need be. The demo is synthesised into `scratch`.

    Classes that are `described` to a generator need no audio of their own.
    """
    loader = _Loader(data, scratch)
    # Names of the first set stay as they are, so that adding a set moves nothing.
    train = [
        replace(recording, name=f"set{number}/{recording.name}") if number > 1 else recording
        for number, entry in enumerate(data.train, 1)
        for recording in loader.labelled(entry)
    ]
    test, generated, captioned = (
        loader.labelled(DataSource(path=name)) if name else [] for name in (data.test, data.generated, data.captioned)
    )
    test = scored_part(test)
    refuse(loader.problems)
    if missing := [label for label in data.rename if label not in loader.written]:
        raise InputError(f"data.rename: no set has a class {missing[0]!r}")
    classes = data.classes or list(class_counts(train))
    train = _narrowed(train, classes)
    test = _narrowed(test, data.classes or list(class_counts(train + test)))
    if not classes:
        raise InputError(f"{data.train[0].path}: has no classes; for captions, name those to detect in data.classes")
    if absent := sorted(set(classes) - set(class_counts(train)) - set(described)):
        raise InputError(
            f"data.classes: the training data has no {absent[0]!r}; it has {', '.join(sorted(loader.written)[:50])}"
        )
    unlabelled = [
        replace(r, name=f"{UNLABELLED}/{r.name}", kind="unlabelled") for r in loader.unlabelled(data.unlabelled)
    ]
    sources = ProjectData(
        loader.inspected(train) + unlabelled,
        loader.inspected(test),
        loader.unlabelled(data.backgrounds),
        loader.unlabelled(data.impulse_responses),
        loader.inspected(_narrowed(generated, classes)),
        loader.inspected(training_part(captioned)),
        loader.copies,
    )
    problems = loader.problems + class_problems(sources.train) + [p for p in class_problems(train + test) if p.fatal]
    refuse(dict.fromkeys(problems))
    for problem in problems[:WARNINGS_SHOWN]:
        notice(problem)
    if len(problems) > WARNINGS_SHOWN:
        notice(f"and {len(problems) - WARNINGS_SHOWN} more warnings; `diffcrnn check` lists them all")
    if unknown := sorted(set(class_counts(test)) - set(classes)):
        notice(f"Only the test set has these classes, so their events will count as missed: {', '.join(unknown)}")
    return sources
