"""The audio files that a command was pointed at, and the names that its output gives them."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from diffcrnn.corpus.audio import is_audio
from diffcrnn.corpus.formats import labels
from diffcrnn.corpus.formats.names import printable
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import visible_files
from diffcrnn.corpus.support.progress import notice

NAMES_SHOWN = 5  # of the skipped files with one suffix

Paths = Path | str | Sequence[Path | str]


class NothingRead(InputError):
    def __str__(self) -> str:
        return "none of the audio could be read, so nothing was written"


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]


def _name_skipped(folder: Path, files: Iterable[Path]) -> None:
    """A line for each suffix, so that a thousand pictures cannot hide one recording. Label files are not named."""
    by_suffix = defaultdict(list)
    for file in files:
        if file.suffix.lower() not in labels.SUFFIXES:
            by_suffix[file.suffix.lower()].append(printable(file.relative_to(folder).as_posix()))
    for names in by_suffix.values():
        reason = "outside the data set's audio/" if is_audio(names[0]) else "not a known audio format"
        more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
        notice(f"Skipped in {folder} ({reason}): {', '.join(names[:NAMES_SHOWN])}{more}")


def _in_folder(folder: Path, outputs: Sequence[Path]) -> list[tuple[str, Path]]:
    here = folder.resolve()
    written = [folder / path.relative_to(here) for path in map(Path.resolve, outputs) if here in path.parents]
    files = [file for file in visible_files(folder) if not any(file.is_relative_to(path) for path in written)]
    is_data_set = (folder / "events.tsv").is_file() and (folder / "audio").is_dir()
    root = folder / "audio" if is_data_set else folder
    sounds = {file for file in files if is_audio(file.name) and file.is_relative_to(root)}
    _name_skipped(folder, (file for file in files if file not in sounds))
    if not sounds:
        raise InputError(f"{folder}: holds no audio files")
    return [(file.relative_to(root).as_posix(), file) for file in sorted(sounds)]


def named_files(paths: Paths, output_folders: Sequence[Path] = ()) -> dict[str, Path]:
    """Files by their names in the output: as in a data set's events.tsv where that is unambiguous, else as given.

    What the command itself writes to `output_folders` is not taken for input.
    """
    found: list[tuple[str, Path]] = []
    for path in dict.fromkeys(as_paths(paths)):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        found += _in_folder(path, output_folders) if path.is_dir() else [(path.name, path)]
    if not found:
        raise InputError("no audio was given; name some files or folders")
    if len(dict(found)) < len(found):
        common = os.path.commonpath([file.resolve().parent for _, file in found])
        found = [(file.resolve().relative_to(common).as_posix(), file) for _, file in found]
    return {printable(name): file for name, file in found}
