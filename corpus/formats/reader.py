"""Joining a layout's labels with its audio, into recordings."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from diffcrnn.corpus import store
from diffcrnn.corpus.dataset import EVERY_CLASS, FOREVER, REJECTED, Dataset, Event, Kind, Recording
from diffcrnn.corpus.formats.labels import RECORDING_ROLES, LabelFile, Row
from diffcrnn.corpus.formats.layouts import Layout, find_layout
from diffcrnn.corpus.formats.names import Names, tidy
from diffcrnn.corpus.spans import gaps, merge
from diffcrnn.corpus.support.errors import Problem
from diffcrnn.corpus.support.files import visible_files

SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}
RICHEST_FIRST: tuple[Kind, ...] = ("strong", "clip", "weak", "caption")
MISSING_AUDIO = "no audio file is called"


@dataclass(slots=True)
class _Draft:
    """Everything the label files say of one recording."""

    kinds: set[Kind] = field(default_factory=set)
    events: dict[Path, list[Row]] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    captions: list[str] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    reviewed: list[Event] = field(default_factory=list)

    def add(self, table: LabelFile, rows: list[Row], split: str) -> None:
        if table.kind:
            self.kinds.add(table.kind)
            if split:
                self.facts.setdefault("split", split)
        self.events.setdefault(table.path, []).extend(row for row in rows if row.event)
        for row in rows:
            self.tags += row.tags
            self.captions += [row.caption] if row.caption else []
            self.facts |= row.facts

    def event_rows(self) -> list[Row]:
        """Events as written, except that one repeated by a second table (DESED has such subsets) counts once."""
        rows: list[Row] = []
        for more in self.events.values():
            seen = {row.event for row in rows}
            rows += [row for row in more if row.event not in seen]
        return rows


def _declared_split(parts: list[str]) -> str:
    return next((SPLIT_WORDS[part.lower()] for part in parts if part.lower() in SPLIT_WORDS), "")


class _Joiner:
    def __init__(self, layout: Layout, audio_required: bool) -> None:
        self.layout, self.audio_required = layout, audio_required
        self.names = Names(layout.audio)
        self.problems = list(layout.problems)
        self.tracks: dict[str, str] = {}  # the track that each recording has been given

    def by_recording(self, table: LabelFile) -> dict[str, list[Row]]:
        """A table's rows under the path of the audio that they describe."""
        self.problems += table.problems
        relative = Path(os.path.relpath(table.path, self.layout.root))
        written: dict[str, list[Row]] = defaultdict(list)
        if table.per_recording:
            written[re.sub(r"(?i)(\.table\.\d+\.selections)?\.\w+$", "", relative.as_posix())] = []
        for row in table.rows:
            written[next(iter(written)) if table.per_recording else row.file].append(row)
        joined: dict[str, list[Row]] = defaultdict(list)
        for name, rows in written.items():
            if not self.layout.audio:
                found = []
            elif table.per_recording:
                found = self.names.find_owner(relative.as_posix())
            else:
                found = self.names.find(name, relative.parent.as_posix())
            where = rows[0].where if rows and not table.per_recording else str(table.path)
            if len(found) > 1:
                self.problems.append(Problem(where, f"{name!r} could be {found[0]} or {found[1]}; name its folder"))
            elif found and table.per_recording and self.tracks.setdefault(found[0], name) != name:
                what = (
                    f"{found[0]} already has the labels in {self.tracks[found[0]]}; keep one track for each recording"
                )
                self.problems.append(Problem(where, what))
            elif found or not self.audio_required:
                joined[found[0] if found else tidy(name)] += rows
            elif table.kind and (rows or not table.per_recording):
                self.problems.append(Problem(where, f"{MISSING_AUDIO} {name!r}; restore it or delete its labels"))
        return joined

    def label_by_folder(self, drafts: dict[str, _Draft]) -> None:
        """Class folders: `dog/1.wav`, `dog/more/1.wav`, or `train/dog/1.wav` beside `test/dog/2.wav`."""
        paths = {key: tidy(key).removeprefix("audio/").split("/")[:-1] for key in self.layout.audio}
        nested = all(len(parts) > 1 and _declared_split(parts[:1]) for parts in paths.values() if parts)
        classes = {key: parts[nested] for key, parts in paths.items() if parts}
        labelled = {key: draft for key, draft in drafts.items() if draft.kinds - {"caption"}}
        if labelled and any(draft.tags != [classes.get(key)] for key, draft in labelled.items()):
            return  # the tables label this set, and its folders mean something else
        if not labelled and any(table.kind for table in self.layout.tables if table.rows):
            return
        for key, label in classes.items():
            draft = drafts[key]
            draft.kinds.add("clip")
            draft.tags = [label]
            if nested:
                draft.facts.setdefault("split", paths[key][0])
        if classes:
            self.problems += [
                Problem(
                    str(folder),
                    "this class has no audio files; add some or remove the folder",
                    not visible_files(folder),
                )
                for folder in self.layout.empty_folders
            ]

    def recording(self, key: str, draft: _Draft) -> Recording:
        kind = next(kind for kind in RICHEST_FIRST if kind in draft.kinds)
        tags, rows, facts = tuple(dict.fromkeys(draft.tags)), draft.event_rows(), draft.facts
        unnamed = merge(row.event[:2] for row in rows if row.event and not row.event.label)
        marked = [row.event for row in rows if row.event and row.event.label.startswith(REJECTED)]
        rows = [row for row in rows if row.event and row.event.label[:1] not in ("", REJECTED)]
        reviewed = draft.reviewed if self.layout.reviewed and kind == "strong" else None
        if unnamed:
            spans = [Event(0.0, FOREVER, EVERY_CLASS)] if reviewed is None else reviewed
            reviewed = [Event(*part, span.label) for span in spans for part in gaps(unnamed, span.onset, span.offset)]
        split = _declared_split([facts.get("split", "")])
        if facts.get("split") and not split:
            self.problems.append(Problem(key, f"split is {facts['split']!r}; use train, validation or test"))
        return Recording(
            name=tidy(key).removeprefix("audio/") if key in self.layout.audio else key,
            kind="weak" if kind == "clip" and len(tags) > 1 else kind,
            audio=self.layout.audio.get(key),
            events=tuple(row.event for row in rows if row.event),
            tags=() if kind == "strong" else tags,
            captions=tuple(draft.captions),
            group=facts.get("group", ""),
            fold=facts.get("fold", "").removesuffix(".0"),
            split=split,
            reviewed=None if reviewed is None else tuple(reviewed),
            rejected=tuple(event._replace(label=event.label[1:].strip()) for event in marked),
            licence=facts.get("licence", self.layout.licence),
            meta={name: value for name, value in facts.items() if name not in RECORDING_ROLES},
            rows=tuple(row.where for row in rows),
        )


def read_dataset(path: Path, *, audio_required: bool = True) -> Dataset:
    """Read the labels of a folder or a label file and find its audio, without decoding any.

    Without `audio_required`, a lone label file, or a folder with no audio at all, is read for its labels alone.
    """
    if (path / store.MANIFEST).is_file():
        return Dataset(store.load(path))
    layout = find_layout(path, with_audio=audio_required)
    joiner = _Joiner(layout, audio_required or bool(layout.audio))
    drafts: dict[str, _Draft] = defaultdict(_Draft)
    for table in layout.tables:
        relative = Path(os.path.relpath(table.path, layout.root))
        split = _declared_split([*relative.parts[:-1], *([] if table.per_recording else [relative.stem])])
        for key, rows in joiner.by_recording(table).items():
            drafts[key].add(table, rows, split if path.is_dir() else "")
    if path.is_dir():
        joiner.label_by_folder(drafts)
    if layout.reviewed:
        for key, rows in joiner.by_recording(layout.reviewed).items():
            drafts[key].reviewed += [row.event for row in rows if row.event]
    recordings = [joiner.recording(key, draft) for key, draft in sorted(drafts.items()) if draft.kinds]
    problems = joiner.problems
    unlabelled = [key for key in layout.audio if key not in drafts or not drafts[key].kinds]
    if unlabelled and path.is_dir():
        what = f"{len(unlabelled)} audio files have no labels and are left out, such as {unlabelled[0]}"
        problems.append(Problem(str(path), what, fatal=False))
    if not recordings and (path.is_dir() or audio_required) and not any(problem.fatal for problem in problems):
        problems = [Problem(problem.where, problem.what) for problem in problems]
        problems.append(Problem(str(path), "no labelled audio here; expected class folders, or audio/ and events.tsv"))
    return Dataset(recordings, problems)
