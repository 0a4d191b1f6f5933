"""A folder or a label file to recordings, with an account of how it was read."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from diffcrnn.corpus import store
from diffcrnn.corpus.dataset import Dataset, Event, Recording
from diffcrnn.corpus.formats import birdnet, doubts, tut
from diffcrnn.corpus.formats.columns import setting
from diffcrnn.corpus.formats.drafts import Draft
from diffcrnn.corpus.formats.folders import Folders, folder_of
from diffcrnn.corpus.formats.layouts import Layout, find_layout
from diffcrnn.corpus.formats.matching import Matcher
from diffcrnn.corpus.formats.names import base_name, tidy
from diffcrnn.corpus.formats.options import DEFAULTS, ReadOptions
from diffcrnn.corpus.formats.rows import LabelFile
from diffcrnn.corpus.formats.sides import DEV, HELD_OUT, most_held_out, side_of, side_within
from diffcrnn.corpus.support.errors import Problem

HOW_TO_CONFIRM = (
    "confirm a row by deleting its confidence, a recording by listing it in reviewed.tsv, "
    f"or all with {setting('confirmed', 'true')}"
)


def _sides_of_tables(layout: Layout) -> dict[LabelFile, str]:
    """By the folder of a label file, or else its name or its sheet's. `field_test.csv` alone declares nothing."""
    exact, worded = {}, {}
    for table in layout.tables:
        names = [] if table.per_recording or table.format == tut.FOLD_LIST else [table.sheet, table.path.stem]
        folders = layout.name(table.path).split("/")[:-1]
        exact[table] = next(filter(None, map(side_of, [*folders, *names])), "")
        worded[table] = exact[table] or next(filter(None, (side_within(name)[0] for name in names)), "")
    of_labels = {side for table, side in worded.items() if table.kind}
    return {table: exact[table] if table.kind and len(of_labels) == 1 else worded[table] for table in layout.tables}


class _Reader:
    def __init__(self, path: Path, options: ReadOptions, audio_required: bool) -> None:
        self.path, self.options, self.is_folder = path, options, path.is_dir()
        self.layout = find_layout(path, options, with_audio=audio_required)
        self.problems, self.reading = self.layout.problems, self.layout.reading
        self.matcher = Matcher(self.layout, audio_required or bool(self.layout.audio))
        self.drafts: dict[str, Draft] = defaultdict(Draft)
        self.folder_of = {key: folder_of(key) for key in self.layout.audio}
        self.folders = Folders(set(self.folder_of.values()))
        self.class_depth: dict[str, int] = {}  # of the recordings that their folders label

    def read_tables(self) -> None:
        sides = _sides_of_tables(self.layout) if self.is_folder else {}
        has_times = any(table.kind == "strong" for table in self.layout.tables)
        for table in self.layout.tables:
            name, joined = self.layout.name(table.path, table.sheet), self.matcher.by_recording(table)
            for key, rows in joined.items():
                self.drafts[key].add(name, table, rows)
                if sides.get(table):
                    self.drafts[key].sides.append(sides[table])
            if table.possible_times and not has_times and not self.options.class_folders:
                self.problems += doubts.untimed_table(table, joined, self.matcher)
        if self.layout.reviewed:
            spans: dict[str, list[Event]] = defaultdict(list)
            for table in self.layout.reviewed:
                for key, rows in self.matcher.by_recording(table).items():
                    spans[key] += [row.event for row in rows if row.event]
            for key in {*self.drafts, *self.layout.audio}:
                self.drafts[key].reviewed = spans[key]

    def read_names(self) -> None:
        pattern, unmatched = re.compile(self.options.name_pattern or ""), []
        for key in self.layout.audio or list(self.drafts):
            if not (found := pattern.search(tidy(key) if "/" in pattern.pattern else base_name(tidy(key)))):
                unmatched.append(key)
                continue
            self.reading.pattern_matched, draft = True, self.drafts[key]
            parts = {part: text for part, text in found.groupdict().items() if text}
            if "label" in parts:
                draft.tags = (parts.pop("label"),)
                draft.sources = [source for source in draft.sources if source.file.kind == "strong"]
            draft.facts |= parts
        if self.reading.pattern_matched:
            self.reading.notes.append(f"From the files' names: {', '.join(pattern.groupindex)}")
            what = "data.name_pattern does not match this name; rename the file or widen the pattern"
            self.problems += [Problem(key, what, fatal=False) for key in unmatched]

    def _folders_label(self, levels: dict[str, list[str]]) -> bool:
        """They do unless a table says otherwise of some recording."""
        if self.options.class_folders is not None:
            return bool(self.options.class_folders)
        if self.options.name_gives_label or not self.is_folder:
            return False
        if said := [(key, source) for key, draft in self.drafts.items() for source in draft.sources]:
            agree = (s.file.kind != "strong" and s.tags == levels.get(key, [""])[:1] != [] for key, s in said)
            return all(agree)
        return not any(table.kind for table in self.layout.tables if table.rows)

    def read_folders(self) -> None:
        depths = {folder: self.folders.class_depths(folder) for folder in set(self.folder_of.values())}
        if self.options.class_folders == "innermost":
            depths = {folder: found[-1:] for folder, found in depths.items()}
        levels = {key: [folder[depth] for depth in depths[folder]] for key, folder in self.folder_of.items()}
        by_folders, undecided = self._folders_label(levels) and any(levels.values()), self.options.class_folders is None
        told = self.options.name_gives_label or self.options.columns.keys() & {"label", "tags"}
        if not self.options.class_folders and not self.options.name_gives_label:
            self.problems += doubts.strangers(self.layout, self.matcher, self.drafts, by_folders)
        names = {found[0] for found in levels.values() if found}
        if not by_folders:
            if len(names) > 1:
                self.reading.notes.append(f"Folders such as {min(names)}/ are not classes")
            if undecided and not told and self.is_folder and self.layout.tables:
                self.problems += doubts.tables_over_folders(self.layout, levels, self.drafts)
            return
        if undecided and not any(draft.sources for draft in self.drafts.values()):
            self.problems += doubts.folders_as_classes(self.layout, levels, self.drafts)
        self.problems += doubts.empty_classes(self.layout)
        classes = {name: birdnet.folder_classes(name, names) for name in names}
        for key, found in levels.items():
            if found:
                draft, self.class_depth[key] = self.drafts[key], depths[self.folder_of[key]][0]
                if not (undecided and draft.sources):  # where a table agrees, it also says if these are clips or tags
                    draft.sources, (draft.tags, draft.absent) = [], classes[found[0]]
        self.reading.notes.append(f"Classes are folders, such as {min(names)}/")

    def _side_by_folder(self, key: str, recording: Recording) -> str:
        folder = self.folder_of.get(key, ())
        sides = self.folders.sides(folder).items()
        is_class = {self.class_depth.get(key)} | {depth for depth, _ in sides if folder[depth] in recording.labels}
        if key in self.class_depth:
            is_class = {self.class_depth[key]}
        return most_held_out(side for depth, side in sides if depth not in is_class)

    def declared_sides(self, recordings: dict[str, Recording]) -> dict[str, str]:
        """By a column, by the name of a table, and by folders. Names count only if they hold something out."""
        by_folder = {key: self._side_by_folder(key, recording) for key, recording in recordings.items()}
        if len(set(by_folder.values())) == 1 and not self.class_depth:
            by_folder = dict.fromkeys(recordings, "")
        sides = {key: most_held_out([side, *self.drafts[key].sides]) for key, side in by_folder.items()}
        if not set(sides.values()) & set(HELD_OUT) and not {"train", DEV} <= set(sides.values()):
            sides = dict.fromkeys(recordings, "")
        for key in recordings:
            if written := self.drafts[key].facts.get("split"):
                if not side_of(written):
                    what = f"split is {written!r}; use train, validation or test, or {setting('columns.split', 'null')}"
                    self.problems.append(Problem(key, what))
                sides[key] = most_held_out([sides[key], side_of(written)])
        dev = "validation" if "train" in sides.values() else "train"
        sides = {key: dev if side == DEV else side for key, side in sides.items()}
        if any(counts := Counter(sides.values())):
            parts = (f"{counts[side]} {side or 'undeclared'}" for side in ("train", *HELD_OUT, "") if counts[side])
            self.reading.notes.append(f"The set's own split: {', '.join(parts)}")
        return sides

    def labelled(self) -> dict[str, Recording]:
        if self.options.unlisted == "no_events" and (
            kinds := {t.kind for t in self.layout.tables} & {"strong", "weak"}
        ):
            if not self.options.confirmed and any(table.by_model for table in self.layout.tables):
                what = "data.unlisted would take a model's silence for no events; set data.confirmed too if that is so"
                self.problems.append(Problem(str(self.path), what))
            for draft in (self.drafts[key] for key in self.layout.audio):
                if not (draft.sources or draft.tags or draft.kind):
                    draft.kind = "strong" if "strong" in kinds else "weak"
        recordings = {}
        for key, draft in sorted(self.drafts.items()):
            self.problems += draft.settle(key, self.options)
            name = tidy(key).removeprefix("audio/") if key in self.layout.audio else key
            if recording := draft.labelled(name, self.options):
                recordings[key] = recording
        return recordings

    def note_what_is_missing(self, recordings: dict[str, Recording]) -> None:
        unlabelled = [key for key in self.layout.audio if key not in recordings]
        for key in unlabelled:
            self.layout.leave_out(key, "audio without labels")
        self.reading.audio_files = len(self.layout.audio) - len(unlabelled)
        if unlabelled and self.is_folder and not any(problem.fatal for problem in self.problems):
            what = f"{len(unlabelled)} audio files have no labels and are left out, such as {tidy(unlabelled[0])}"
            remedy = f"label them, or if they hold no events, {setting('unlisted', 'no_events')}"
            self.problems.append(Problem(str(self.path), f"{what}; {remedy}", fatal=False))
        if partial := [r for key, r in recordings.items() if r.train_only and self.drafts[key].sources]:
            pending = sum(len(recording.unconfirmed) for recording in partial)
            what = f"a model labelled {len(partial)} recordings, which count as not reviewed but for the rows that"
            what += f" a person has judged ({pending} are unconfirmed); {HOW_TO_CONFIRM}"
            self.problems.append(Problem(str(self.path), what, fatal=False))

    def dataset(self, audio_required: bool) -> Dataset:
        self.read_tables()
        if self.options.name_pattern:
            self.read_names()
        self.read_folders()
        labelled = self.labelled()
        sides = self.declared_sides(labelled)
        self.note_what_is_missing(labelled)
        recordings = [
            replace(
                recording,
                audio=self.layout.audio.get(key),
                captions=tuple(draft.captions),
                group=draft.facts.get("group", ""),
                fold=draft.facts.get("fold", "").removesuffix(".0"),
                split=sides[key],
                licence=draft.facts.get("licence", self.layout.licence),
                meta=draft.extra,
            )
            for key, recording in labelled.items()
            for draft in [self.drafts[key]]
        ]
        problems = self.problems
        if not recordings and (self.is_folder or audio_required) and not any(problem.fatal for problem in problems):
            problems = [Problem(problem.where, problem.what) for problem in problems]
            what = "no labelled audio here; expected class folders, or audio/ and events.tsv, or a data.name_pattern"
            if table := next((table for table in self.layout.tables if table.extra and not table.kind), None):
                what = f"{table.path.name} has no column for the class; name one in data.columns.label"
            problems.append(Problem(str(self.path), what))
        return Dataset(recordings, problems, self.reading)


def read_dataset(path: Path, *, audio_required: bool = True, options: ReadOptions = DEFAULTS) -> Dataset:
    """Read the labels of a folder or a label file and find its audio.

    Without `audio_required`, a lone label file, or a folder with no audio at all, is read for its labels alone.
    """
    if (path / store.MANIFEST).is_file():
        return Dataset(store.load(path))
    return _Reader(path, options, audio_required).dataset(audio_required)
