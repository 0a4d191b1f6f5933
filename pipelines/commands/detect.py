"""`diffcrnn detect`: events in files and folders."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import TextIO

from diffcrnn.corpus.audio import is_audio
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import replacing, visible_files, write_rows
from diffcrnn.corpus.support.progress import notice, progress
from diffcrnn.detect import outputs
from diffcrnn.detect.detector import Detector
from diffcrnn.detect.outputs import LabelFormat


def named_files(paths: Sequence[Path]) -> dict[str, Path]:
    """Files by their names in the output: as in a data set's events.tsv where that is unambiguous, else as given."""
    found: list[tuple[str, Path]] = []
    for path in dict.fromkeys(paths):
        files = [file for file in visible_files(path) if is_audio(file.name)] if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path}: holds no audio files")
        root = path if path.is_dir() else path.parent
        if (root / "events.tsv").is_file() and path.is_dir() and (root / "audio").is_dir():
            root, files = root / "audio", [file for file in files if file.is_relative_to(root / "audio")]
        found += [(file.relative_to(root).as_posix(), file) for file in files]
    if len(dict(found)) == len(found):
        return dict(found)
    common = os.path.commonpath([file.resolve().parent for _, file in found])
    return {file.resolve().relative_to(common).as_posix(): file for _, file in found}


@contextmanager
def table_output(path: Path | None, columns: Sequence[str]) -> Iterator[TextIO]:
    """A table with its header, on standard output or in a file.

    Only an earlier table of the same kind may be replaced: anything else could be someone's work.
    """
    if path and path.is_dir():
        raise InputError(f"{path}: is a folder; give a file name")
    if path and path.is_file() and path.stat().st_size:
        with path.open(encoding="utf-8", errors="replace") as file:
            if file.readline(200).split() != list(columns):
                raise InputError(f"{path}: exists, and is not a table that this command wrote; give another name")
    with ExitStack() as stack:
        table = sys.stdout
        if path:
            table = stack.enter_context(stack.enter_context(replacing(path)).open("w", encoding="utf-8", newline=""))
        write_rows(table, [columns])
        yield table


def detect_files(model: Path, paths: Sequence[Path], out: Path | None, form: LabelFormat) -> list[InputError]:
    """Write one table, or a folder with a track for each file. Returns the errors of files that could not be read."""
    files, failures = named_files(paths), []
    tracks = {}
    if form is not LabelFormat.TSV:
        if out is None:
            raise InputError(f"--format {form} writes one file for each recording; name a folder with -o")
        stems = {name: Path(name).with_suffix("").as_posix() for name in files}
        stems = stems if len(set(stems.values())) == len(stems) else {name: name for name in files}
        tracks = {name: out / (stem + outputs.TRACK_SUFFIXES[form]) for name, stem in stems.items()}
        if taken := [track for track in tracks.values() if track.exists()]:
            raise InputError(f"{taken[0]}: exists, and may hold corrected labels; give another folder")
    detector = Detector.load(model)
    with nullcontext(sys.stdout) if tracks else table_output(out, outputs.TABLE_COLUMNS) as table:
        for name, file in progress(files.items(), "Detecting"):
            try:
                found = detector.detect(file)
            except InputError as error:
                notice(f"error: {error}")
                failures.append(error)
                continue
            if tracks:
                with replacing(tracks[name]) as draft, draft.open("w", encoding="utf-8", newline="") as track:
                    outputs.write_track(track, form, found, detector.config.sample_rate / 2)
            else:
                outputs.write_table_rows(table, name, found)
    return failures
