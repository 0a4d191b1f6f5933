"""From a folder or a label file, as it is distributed, to the files that hold its audio and labels."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from diffcrnn.corpus import card
from diffcrnn.corpus.audio import AudioFile, is_audio
from diffcrnn.corpus.formats import labels
from diffcrnn.corpus.formats.labels import LabelFile, Row, read_labels
from diffcrnn.corpus.formats.tables import NotATable
from diffcrnn.corpus.support.errors import InputError, Problem
from diffcrnn.corpus.support.files import data_root, is_hidden, visible_files

PROSE = re.compile(r"(?i).*(readme|licen[sc]e|credits|eula|changelog|notes|copying|requirements).*")


@dataclass
class Layout:
    root: Path
    audio: dict[str, AudioFile]  # by path below the root
    tables: list[LabelFile] = field(default_factory=list)
    reviewed: LabelFile | None = None
    empty_folders: list[Path] = field(default_factory=list)
    licence: str = ""
    problems: list[Problem] = field(default_factory=list)

    def add(self, path: Path, *, expected: bool) -> None:
        """Read a label file. One that was merely lying there may turn out to be something else."""
        try:
            self.tables.append(read_labels(path))
        except InputError as error:
            if expected or not PROSE.fullmatch(path.name):
                what = str(error).removeprefix(f"{path}: ")
                self.problems.append(Problem(str(path), what, expected or not isinstance(error, NotATable)))


def _tut_folds(files: list[Path]) -> list[LabelFile]:
    """TUT names each recording in the test list of exactly one fold, even if it has no events."""
    tables = []
    for path in files:
        if path.parent.name == "evaluation_setup" and (found := re.fullmatch(r".+_fold(\d+)_test\.txt", path.name)):
            names = [line.split("\t")[0] for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
            rows = [Row(str(path), name, facts={"fold": found[1], "group": Path(name).stem}) for name in names]
            tables.append(LabelFile(path, "strong", rows, [], per_recording=False))
    return tables


def _label_files(root: Path, files: list[Path]) -> list[Path]:
    found = [path for path in files if path.suffix.lower() in labels.SUFFIXES and path.stem.lower() != "reviewed"]
    if any(path.parent.name == "evaluation_setup" for path in found):
        # TUT: meta.txt has the events that the folds are scored on. The .ann files can hold more, and those in
        # meta_full/ and non_verified/ are never used.
        tracks = [path for path in found if path.suffix == ".ann" and "meta" in path.relative_to(root).parts]
        return [path for path in found if path.name == "meta.txt"] or tracks
    if any(path.parent == root and path.stem.lower() == "events" for path in found):
        return [path for path in found if path.parent == root and path.stem.lower() in ("events", "metadata")]
    as_text = {path.with_suffix("") for path in found if path.suffix == ".txt"}  # URBAN-SED has each track twice
    return [path for path in found if path.suffix != ".jams" or path.with_suffix("") not in as_text]


def _licence(root: Path, files: list[Path]) -> str:
    """The first words of the set's licence file, to be shown on the card of a corpus made from it."""
    for path in files:
        if path.parent == root and re.fullmatch(r"(?i)(licen[sc]e|copying|credits|eula)(\.\w+)?", path.name):
            text = "" if path.suffix == ".pdf" else " ".join(path.read_text("utf-8", "replace").split())
            return f"see {path.name} in {root.resolve().name}" + (f": {text[:200]}" if text else "")
    return ""


def find_layout(path: Path, *, with_audio: bool = True) -> Layout:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if card.is_corpus(path):
        licences = card.read_card(path)["licences"]
        audio = {name: file for name, file in card.corpus_files(path).items() if is_audio(name) and ".stem" not in name}
        return Layout(path, audio, [read_labels(path / "events.tsv")], licence="; ".join(licences))
    if path.is_file() and is_audio(path.name):
        raise InputError(f"{path}: this is one audio file; give the folder that holds the audio and its labels")
    root = data_root(path)
    files = visible_files(root) if path.is_dir() or with_audio else []
    audio = {file.relative_to(root).as_posix(): file for file in files if is_audio(file.name)}
    layout = Layout(root, audio, licence=_licence(root, files))
    if path.is_file():
        layout.add(path, expected=True)
    else:
        layout.tables += _tut_folds(files)
        for file in _label_files(root, files):
            layout.add(file, expected=file.stem.lower() in ("events", "metadata"))
        holders = {file.parent for file in files if is_audio(file.name)}
        filled = holders | {above for holder in holders for above in holder.parents}
        layout.empty_folders = sorted(
            folder
            for parent in {holder.parent for holder in holders if holder != root}
            for folder in parent.iterdir()
            if folder.is_dir()
            and not is_hidden(folder.name)
            and folder not in filled
            and not (folder / "dvc.yaml").exists()
        )
    for file in files:
        if file.parent == root and file.stem.lower() == "reviewed" and file.suffix.lower() in labels.SUFFIXES:
            layout.reviewed = read_labels(file, label_required=False)
    return layout
