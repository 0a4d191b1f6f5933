"""Every file of a folder as audio, as labels, or as not used."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from diffcrnn.corpus import card
from diffcrnn.corpus.audio import AudioFile, is_audio
from diffcrnn.corpus.formats import labels, reviewed, tut
from diffcrnn.corpus.formats.account import Reading
from diffcrnn.corpus.formats.columns import setting
from diffcrnn.corpus.formats.names import printable
from diffcrnn.corpus.formats.options import DEFAULTS, ReadOptions
from diffcrnn.corpus.formats.rows import LabelFile, NotLabels
from diffcrnn.corpus.support.errors import InputError, Problem
from diffcrnn.corpus.support.files import data_root, is_hidden, visible_files

PROSE = re.compile(
    r"(?i)(readme|licen[sc]e|credits|eula|changelog|notes|copying|requirements)[^.]*(\.txt)?$|analysis_params"
)
NEVER_LABELS = re.compile(
    r"(?i)\.(png|jpe?g|gif|svg|pdf|md|rst|html?|py|ipynb|r|sh|npy|pt|pkf?|asd|reapeaks|sfk|md5|sha\d*|m3u8?|db|ini"
    r"|dvc|zip|gz|tar)$"
)
IGNORED = "data.ignore"


@dataclass
class Layout:
    root: Path
    audio: dict[str, AudioFile]  # by path below the root
    tables: list[LabelFile] = field(default_factory=list)
    reviewed: list[LabelFile] = field(default_factory=list)
    strangers: dict[str, str] = field(default_factory=dict)  # files that may hold labels, and why they were not read
    empty_folders: list[Path] = field(default_factory=list)
    licence: str = ""
    problems: list[Problem] = field(default_factory=list)
    reading: Reading = field(default_factory=Reading)

    def key(self, path: Path) -> str:
        """Its path below the root."""
        text, root = str(path), f"{self.root}{os.sep}"
        relative = text.removeprefix(root) if text.startswith(root) else os.path.relpath(path, self.root)
        return relative.replace(os.sep, "/")

    def name(self, path: Path, sheet: str = "") -> str:
        return printable(self.key(path)) + (f"/{sheet}" if sheet else "")

    def leave_out(self, name: str, why: str) -> None:
        self.reading.label_files.pop(name, None)
        self.reading.not_used[printable(name)] = why

    def add(self, path: Path, options: ReadOptions, *, as_reviewed: bool = False) -> None:
        found, other_sheets = labels.read_sheets(path, options, as_reviewed=as_reviewed)
        for sheet in other_sheets:
            self.leave_out(self.name(path, sheet), "no label columns")
        for label_file in found:
            self.take(label_file, as_reviewed=as_reviewed)

    def take(self, label_file: LabelFile, *, as_reviewed: bool = False) -> None:
        (self.reviewed if as_reviewed else self.tables).append(label_file)
        about = {key: getattr(label_file, key) for key in ("format", "columns", "extra", "by_model")}
        self.reading.label_files[self.name(label_file.path, label_file.sheet)] = about

    def try_to_add(self, path: Path, options: ReadOptions, *, expected: bool, has_main_table: bool) -> None:
        """A file that was merely lying there may turn out to be something else."""
        name = self.name(path)
        try:
            self.add(path, options)
        except InputError as error:
            what = str(error).removeprefix(f"{path}: ")
            no_labels = isinstance(error, NotLabels)
            self.leave_out(name, "not labels" if no_labels else "unreadable")
            if expected:
                self.problems.append(Problem(str(path), what))
            elif PROSE.search(path.name):
                self.leave_out(name, "not labels")
            elif no_labels:
                self.strangers[name] = what
            else:
                remedy = "" if "--set" in what else f" (if it holds no labels, {setting('ignore', name)})"
                self.problems.append(Problem(str(path), what + remedy, fatal=not has_main_table))


def _licence(root: Path, files: list[Path]) -> str:
    """The first words of the set's licence file, to be shown on the card of a corpus made from it."""
    for path in files:
        if re.fullmatch(r"(?i)(licen[sc]e|copying|credits|eula)(\.\w+)?", path.name) and path.parent == root:
            text = "" if path.suffix == ".pdf" else " ".join(path.read_text("utf-8", "replace").split())
            return f"see {path.name} in {printable(root.resolve().name)}" + (f": {text[:200]}" if text else "")
    return ""


def _read_folder(layout: Layout, others: list[Path], options: ReadOptions) -> None:
    """`others` are the files that are neither audio nor ignored."""
    candidates = [path for path in others if path.suffix.lower() in labels.SUFFIXES]
    if tut.is_tut(candidates):
        for fold_list in tut.folds(candidates):
            layout.take(fold_list)
        candidates = tut.label_files(layout.root, candidates)
        for path in others:
            if layout.name(path) not in layout.reading.label_files and path not in candidates:
                layout.leave_out(layout.name(path), "not what TUT's folds are scored on")
        others = candidates
    as_text = {path.with_suffix("") for path in candidates if path.suffix == ".txt"}  # URBAN-SED has each track twice
    has_main_table = any(path.stem.lower() == "events" and path.parent == layout.root for path in candidates)
    for path in others:
        suffix = path.suffix.lower()
        if suffix == ".jams" and path.with_suffix("") in as_text:
            layout.leave_out(layout.name(path), "its .txt is read")
        elif suffix in labels.SUFFIXES and not (has_main_table and path.name == "stems.tsv"):
            expected = path.stem.lower() in ("events", "metadata") and suffix != ".json"
            layout.try_to_add(path, options, expected=expected, has_main_table=has_main_table)
        else:
            layout.leave_out(layout.name(path), "not labels")
            if not NEVER_LABELS.search(path.name) and not PROSE.search(path.name):
                layout.strangers[layout.name(path)] = "its format is not one that is read"


def _empty_folders(layout: Layout, options: ReadOptions) -> list[Path]:
    """Folders without audio beside those with it."""
    holders = {layout.root / folder for folder in {key.rpartition("/")[0] for key in layout.audio}}
    filled = holders | {above for holder in holders for above in holder.parents}
    return sorted(
        folder
        for parent in {holder.parent for holder in holders if holder != layout.root}
        for folder in parent.iterdir()
        if folder not in filled
        and folder.is_dir()
        and not is_hidden(folder.name)
        and not options.ignores(layout.name(folder))
        and not (folder / "dvc.yaml").exists()
    )


def _corpus(path: Path) -> Layout:
    audio = {name: file for name, file in card.corpus_files(path).items() if is_audio(name) and ".stem" not in name}
    layout = Layout(path, audio, licence="; ".join(card.read_card(path)["licences"]))
    layout.add(path / "events.tsv", DEFAULTS)
    return layout


def find_layout(path: Path, options: ReadOptions, *, with_audio: bool = True) -> Layout:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if card.is_corpus(path):
        return _corpus(path)
    if path.is_file() and is_audio(path.name):
        raise InputError(f"{path}: this is one audio file; give the folder that holds the audio and its labels")
    root = data_root(path)
    files = visible_files(root) if path.is_dir() or with_audio else []
    layout, others = Layout(root, {}, licence=_licence(root, files)), []
    for file in files:
        if options.ignore and options.ignores(layout.name(file)):
            layout.leave_out(layout.name(file), IGNORED)
        elif is_audio(file.name):
            layout.audio[layout.key(file)] = file
        elif file.stem.lower() == reviewed.STEM and file.parent == root and file.suffix.lower() in labels.SUFFIXES:
            layout.add(file, options, as_reviewed=True)
        else:
            others.append(file)
    if path.is_dir():
        _read_folder(layout, others, options)
        layout.empty_folders = _empty_folders(layout, options)
        return layout
    for file in others:
        if file.name != path.name:
            layout.leave_out(layout.name(file), f"only {printable(path.name)} was asked for")
    layout.try_to_add(path, options, expected=True, has_main_table=False)
    return layout
