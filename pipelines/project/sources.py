"""The data section of params.yaml to checked recordings: several sets joined, renamed and narrowed."""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from diffcrnn.corpus.audio import is_audio
from diffcrnn.corpus.check import class_problems, for_scoring, inspect_audio, warn
from diffcrnn.corpus.dataset import Dataset, Recording, class_counts
from diffcrnn.corpus.download import PUBLIC
from diffcrnn.corpus.formats.account import Reading, describe_reading, refuse_idle_options
from diffcrnn.corpus.formats.matching import MISSING_AUDIO
from diffcrnn.corpus.formats.names import printable
from diffcrnn.corpus.formats.options import ReadOptions
from diffcrnn.corpus.formats.reader import HOW_TO_CONFIRM, read_dataset
from diffcrnn.corpus.formats.sides import HELD_OUT
from diffcrnn.corpus.splits import training_part
from diffcrnn.corpus.support.errors import InputError, Problem, refuse
from diffcrnn.corpus.support.files import visible_files
from diffcrnn.corpus.support.progress import notice
from diffcrnn.pipelines.params.data import DataSettings, DataSource
from diffcrnn.pipelines.project import demo, locations, urban
from diffcrnn.pipelines.project.copies import Copies
from diffcrnn.pipelines.project.relabelling import confirmed, narrowed, only_reviewed, renamed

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


def _audio_files(path: Path, options: ReadOptions) -> list[Recording]:
    root = path if path.is_dir() else path.parent
    files = [file for file in (visible_files(path) if path.is_dir() else [path]) if is_audio(file.name)]
    named = ((printable(file.relative_to(root).as_posix()), file) for file in files)
    return [Recording(name, "clip", file) for name, file in named if not options.ignores(name)]


def _spelt_out(options: ReadOptions) -> str:
    """The options that were given, as text that is the same wherever they are."""
    given = {name: value for name, value in vars(options).items() if value or value is False}
    return json.dumps(given, sort_keys=True) if given else ""


class _Loader:
    def __init__(self, data: DataSettings, scratch: Path) -> None:
        self.data, self.scratch = data, scratch
        self.problems: list[Problem] = []
        self.written: set[str] = set()  # every class, before renaming
        self.readings: list[Reading | None] = []  # None: a set that is known only by its versioned copy
        self.copies = Copies(data)

    def _read_labelled(self, entry: DataSource, path: Path) -> list[Recording]:
        dataset = read_dataset(path, options=self.data.options_for(entry))
        problems = [
            replace(problem, fatal=False)
            if self.data.skip_missing and problem.what.startswith(MISSING_AUDIO)
            else problem
            for problem in dataset.problems
        ]
        self.problems += problems
        self.readings[-1] = dataset.reading
        notice(f"{entry.path}: {len(dataset.recordings)} recordings")
        for line in describe_reading(dataset.reading.as_json()):
            notice(f"  {line}")
        if not any(problem.fatal for problem in problems):
            refuse_idle_options(entry.options(), [dataset.reading], f"{entry.path}: data")
        return dataset.recordings

    def labelled(self, entry: DataSource | None) -> list[Recording]:
        if not entry:
            return []
        self.readings.append(None)
        if entry.path == locations.DEMO:
            as_read = read_dataset(demo.write_demo(self.scratch)).recordings
        else:
            how = "with labels" + _spelt_out(self.data.options_for(entry))
            as_read = self.copies.read(entry.path, how, partial(self._read_labelled, entry))
        classes = set(class_counts(as_read))
        self.written |= classes | set(entry.rename.values())
        self.problems += [
            Problem(entry.path, f"rename: it has no class {label!r}") for label in entry.rename if label not in classes
        ]
        recordings = confirmed(as_read)
        if as_read and not recordings:
            self.problems.append(Problem(entry.path, f"a model wrote all its labels; {HOW_TO_CONFIRM}"))
        licence = entry.licence or (PUBLIC[entry.path].licence if entry.path in PUBLIC else None)
        recordings = [replace(r, licence=licence) for r in recordings] if licence else recordings
        recordings = [renamed(renamed(recording, entry.rename), self.data.rename) for recording in recordings]
        if entry.reviewed_classes is not None:
            recordings = [only_reviewed(recording, entry.reviewed_classes) for recording in recordings]
        return recordings

    def unlabelled(self, name: str | None) -> list[Recording]:
        if not name:
            return []
        options = ReadOptions(ignore=self.data.ignore)
        recordings = self.copies.read(name, "as audio" + _spelt_out(options), partial(_audio_files, options=options))
        if not recordings:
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
    train = [
        replace(recording, name=f"set{number}/{recording.name}") if number > 1 else recording
        for number, entry in enumerate(data.train, 1)
        for recording in loader.labelled(entry)
    ]
    test, generated, captioned = (loader.labelled(data.entry(key)) for key in ("test", "generated", "captioned"))
    refuse(loader.problems)
    if None not in loader.readings:
        refuse_idle_options(data.options(), list(filter(None, loader.readings)))
    test = for_scoring(test, "data.test")
    # A spot-checked recording can be neither scored nor, where its set holds it out, trained on.
    train = [recording for recording in train if not (recording.train_only and recording.split in HELD_OUT)]
    if urban.has_urban_sed(train):
        test = urban.within_folds(test, urban.TEST_FOLDS, "data.test")
    if urban.has_urban_sed(train + test):
        train = urban.within_folds(train, urban.TRAINING_FOLDS, "data.train")
        captioned = urban.within_folds(captioned, urban.TRAINING_FOLDS, "data.captioned")
    if missing := [label for label in data.rename if label not in loader.written]:
        raise InputError(f"data.rename: no set has a class {missing[0]!r}")
    classes = data.classes or list(class_counts(train))
    train = narrowed(train, classes)
    test = narrowed(test, data.classes or list(class_counts(train + test)))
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
        loader.inspected(narrowed(generated, classes)),
        loader.inspected(training_part(captioned)),
        loader.copies,
    )
    problems = loader.problems + class_problems(sources.train) + [p for p in class_problems(train + test) if p.fatal]
    refuse(dict.fromkeys(problems))
    warn(dict.fromkeys(problems))
    if unknown := sorted(set(class_counts(test)) - set(classes)):
        notice(f"Only the test set has these classes, so their events will count as missed: {', '.join(unknown)}")
    return sources
