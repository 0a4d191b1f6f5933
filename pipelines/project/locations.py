"""Where the user's data is: a path, a public set's name, or the demo."""

import os
from pathlib import Path

from diffcrnn.corpus.download import PUBLIC, download
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import data_root, digest_file, digest_json, read_json, visible_files, write_json
from diffcrnn.corpus.support.settings import NAMES_DATA
from diffcrnn.pipelines.params.data import DataSettings
from diffcrnn.pipelines.params.file import keys_marked
from diffcrnn.pipelines.project import graph

DEMO = "demo"


def downloads() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "diffcrnn"


def names(data: DataSettings) -> list[str]:
    others = (getattr(data, key) for key in keys_marked(NAMES_DATA, DataSettings))
    return [*(entry.path for entry in data.train), *(name for name in others if name)]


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


def all_here(data: DataSettings) -> bool:
    return all(name == DEMO or _place(name).exists() for name in names(data))


def locate(name: str) -> Path:
    """The folder or file, downloaded first if it is a public set. The demo has no place until it is made."""
    if name in PUBLIC:
        return download(name, downloads())
    if not _place(name).exists():
        raise InputError(
            f"{name}: no such file or folder; correct the path, or in a project `dvc pull` its versioned copy"
        )
    return _place(name)


def refuse_overlap(data: DataSettings, project: Path) -> None:
    """DVC deletes a stage's outputs before running it, so none of the user's data may be among them."""
    outputs = [(project / path).resolve() for path in (*graph.OUTPUTS, graph.CACHE)]
    for name in names(data):
        place = (project / _place(name)).resolve()
        root = data_root(place).resolve() if place.exists() else place
        for output in [] if is_named(name) else outputs:
            if root.is_relative_to(output) or (root.is_relative_to(project.resolve()) and output.is_relative_to(root)):
                raise InputError(
                    f"{name}: overlaps {output}, which the pipeline rewrites; give the data a folder of its own"
                )


def contents(data: DataSettings) -> str:
    """A hash of all the data's files. A file is read again only when its size or times have changed."""
    memory = graph.CACHE / "hashes.json"
    known, seen, hashes = read_json(memory) if memory.is_file() else {}, {}, {}
    for name in names(data):
        if not is_named(name):
            root = data_root(_place(name))
            for file in visible_files(root):
                if file.exists():
                    stat = file.stat()
                    key = f"{file} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
                    seen[key] = hashes[f"{name} {file.relative_to(root)}"] = known.get(key) or digest_file(file)
    if seen != known:
        write_json(memory, seen)
    return digest_json(hashes)
