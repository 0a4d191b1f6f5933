"""Where the user's data is: a path, a public set's name, or the demo."""

import os
from pathlib import Path

from diffcrnn.corpus.audio import is_audio
from diffcrnn.corpus.download import PUBLIC, download
from diffcrnn.corpus.formats.names import printable
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import (
    data_root,
    digest,
    digest_file,
    digest_json,
    read_json,
    visible_files,
    write_json,
)
from diffcrnn.corpus.support.inputs_lock import locked
from diffcrnn.pipelines.params.data import DataSettings
from diffcrnn.pipelines.project import graph

DEMO = "demo"
TEXT_PROBE_BYTES = 8000  # git takes a file for text if it has no NUL among these
MOST_TEXT_BYTES = 100 * 2**20  # GitHub takes no larger file


def downloads() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "diffcrnn"


def is_named(name: str) -> bool:
    return name == DEMO or name in PUBLIC


def _place(name: str) -> Path:
    return downloads() / name if name in PUBLIC else Path(name).expanduser()


def as_setting(name: Path | str, project: Path) -> str:
    """A path as the project should know it: relative if it lies within, so that clones find it too."""
    if isinstance(name, str) and is_named(name) and not Path(name).exists():
        return name
    path, project = Path(name).expanduser().resolve(), project.resolve()
    return f"./{path.relative_to(project).as_posix()}" if path.is_relative_to(project) else str(path)


def is_here(name: str) -> bool:
    return _place(name).exists()


def absent(data: DataSettings) -> list[str]:
    """The user's sets that are not on this machine."""
    return [name for name in data.paths() if not is_named(name) and not is_here(name)]


def locate(name: str) -> Path:
    """The folder or file, downloaded first if it is a public set. The demo has no place until it is made."""
    if name in PUBLIC:
        return download(name, downloads())
    if not is_here(name):
        raise InputError(f"{name}: no such file or folder; correct the path")
    return _place(name)


def refuse_overlap(data: DataSettings, project: Path) -> None:
    """DVC deletes a stage's outputs before running it, so none of the user's data may be among them."""
    outputs = [(project / path).resolve() for path in (*graph.OUTPUTS, graph.CACHE)]
    for name in data.paths():
        place = (project / _place(name)).resolve()
        root = data_root(place).resolve() if place.exists() else place
        for output in [] if is_named(name) else outputs:
            if root.is_relative_to(output) or (root.is_relative_to(project.resolve()) and output.is_relative_to(root)):
                raise InputError(
                    f"{name}: overlaps {output}, which the pipeline rewrites; give the data a folder of its own"
                )


def _digest(file: Path) -> str:
    """Of text, whatever its line ends, since git changes them on Windows."""
    with file.open("rb") as opened:
        start = opened.read(TEXT_PROBE_BYTES)
        if is_audio(file.name) or b"\0" in start or file.stat().st_size > MOST_TEXT_BYTES:
            return digest_file(file)
        return digest((start + opened.read()).replace(b"\r\n", b"\n"))


def hashes(data: DataSettings) -> dict[str, str]:
    """A hash of each of the user's sets. That of a set which is not on this machine comes from inputs.lock.

    A file is read again only when its size or times have changed.
    """
    memory = graph.CACHE / "digests.json"
    known, seen = read_json(memory) if memory.is_file() else {}, {}
    by_set = {name: locked("data").get(name, "") for name in data.paths() if not is_named(name)}
    for name in filter(is_here, by_set):
        root, by_file = data_root(_place(name)), {}
        for file in filter(Path.exists, visible_files(root)):
            stat = file.stat()
            key = printable(f"{file} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}")
            seen[key] = by_file[file.relative_to(root).as_posix()] = known.get(key) or _digest(file)
        by_set[name] = digest_json([name, by_file])
    if seen != known:
        write_json(memory, seen)
    return by_set
