"""Where `detect` writes: checked before the work starts, and written once it is done."""

import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import check_replaceable, replacing, visible_files, write_rows
from diffcrnn.corpus.support.locking import take_lock
from diffcrnn.detect import outputs
from diffcrnn.detect.decoding import Detection
from diffcrnn.detect.inputs import NothingRead
from diffcrnn.detect.models.config import ModelConfig
from diffcrnn.detect.outputs import LabelFormat

Found = Iterable[tuple[str, list[Detection]]]  # each recording's name and detections


@contextmanager
def table_output(path: Path | None, columns: Sequence[str]) -> Iterator[TextIO]:
    """A table with its header, on standard output or in a file. After a failure, the file is as it was."""
    with ExitStack() as stack:
        table = sys.stdout
        if path:
            table = stack.enter_context(stack.enter_context(replacing(path)).open("w", encoding="utf-8", newline=""))
        write_rows(table, [columns])
        yield table


def _file_for_each(names: Iterable[str], folder: Path, suffix: str) -> dict[str, Path]:
    """The audio's own suffix stays in the name only where two recordings need it to differ."""
    stems = {name: Path(name).with_suffix("").as_posix() for name in names}
    distinct = len(set(stems.values())) == len(stems)
    return {name: folder / ((stem if distinct else name) + suffix) for name, stem in stems.items()}


@dataclass(frozen=True)
class Destinations:
    form: LabelFormat
    out: Path | None  # the table, or the folder of tracks
    scores: Path | None
    clips: Path | None

    @property
    def table(self) -> Path | None:
        return self.out if self.form is LabelFormat.TSV else None

    @property
    def folders(self) -> list[Path]:
        return [folder for folder in (None if self.table else self.out, self.scores, self.clips) if folder]

    def tracks(self, names: Iterable[str]) -> dict[str, Path]:
        if self.form is LabelFormat.TSV:
            return {}
        if self.out is None:
            raise InputError(f"--format {self.form} writes one file for each recording; name a folder with -o")
        return _file_for_each(names, self.out, outputs.TRACK_SUFFIXES[self.form])

    def score_tables(self, names: Iterable[str]) -> dict[str, Path]:
        return _file_for_each(names, self.scores, ".tsv") if self.scores else {}

    def check(self, files: Mapping[str, Path], model_files: Sequence[Path], *, overwrite: bool) -> None:
        for folder in self.folders:
            if folder.is_file():
                raise InputError(f"{folder}: this is a file; give the name of a folder")
            if any(folder.resolve().is_relative_to(file.resolve()) for file in model_files):
                raise InputError(f"{folder}: is part of the detector; give another folder")
        in_folders = [*self.tracks(files).values(), *self.score_tables(files).values()]
        if self.table:
            check_replaceable(self.table, overwrite=overwrite, inputs=[*model_files, *files.values()])
            if self.table.absolute() in map(Path.absolute, [*in_folders, *self.folders]):
                raise InputError(f"{self.table}: another output of this command has that name; give another")
        for path in [*in_folders, *(visible_files(self.clips) if self.clips else [])]:
            check_replaceable(path, overwrite=overwrite)
            if path.exists() and not overwrite:  # an empty track is a label too: it says that nothing sounds
                raise InputError(f"{path}: exists; give another folder, or --overwrite to replace it")

    @contextmanager
    def progress_folder(self) -> Iterator[Path]:
        """Where finished files wait for the rest. A run that is stopped leaves it for the next."""
        if not (output := self.table or next(iter(self.folders), None)):
            with tempfile.TemporaryDirectory() as scratch:
                yield Path(scratch)
            return
        folder = output.with_name(f".{output.name}.progress") if self.table else output / ".progress"
        folder.mkdir(parents=True, exist_ok=True)
        lock, worth_keeping = take_lock(folder / "lock", output), True
        try:
            yield folder
            worth_keeping = False
        except NothingRead:
            worth_keeping = False
            raise
        finally:
            lock.release()
            if not worth_keeping:
                shutil.rmtree(folder)

    def write_events(self, names: Iterable[str], found: Found, config: ModelConfig) -> None:
        """`names` are those of all the audio, and `found` may lack some."""
        if tracks := self.tracks(names):
            bands = {label: (low, high) for label, (low, high) in config.class_bands.items()}
            for name, in_file in found:
                with replacing(tracks[name]) as draft, draft.open("w", encoding="utf-8", newline="") as track:
                    outputs.write_track(track, self.form, in_file, config.sample_rate / 2, bands)
            return
        with table_output(self.table, outputs.TABLE_COLUMNS) as table:
            for name, in_file in found:
                outputs.write_table_rows(table, name, in_file)
