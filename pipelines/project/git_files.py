"""A project's lines in .gitignore and .gitattributes, which may hold the user's own lines too."""

import re
from collections.abc import Iterable
from pathlib import Path

from diffcrnn.corpus.support.files import replacing
from diffcrnn.pipelines.project import graph

# Only what the pipeline writes: DVC overlooks data of the user's in a folder that git ignores, and `dvc gc` deletes it.
IGNORED = (graph.CACHE, Path("dvc_plots"), graph.STAMPS, *(path for s in graph.STAGES.values() for path in s.outs))
HASHED_TEXT = ("/dvc.lock", "/inputs.lock", "/splits.json", "/metrics/**")  # a checkout with CRLF would seem changed
ALL_OF_DATA = re.compile(rb"(?m)^/\.cache/\r?\n/data/\r?\n/dvc_plots/\r?\n")  # as earlier releases wrote it


def _add_lines(path: Path, lines: Iterable[str]) -> bool:
    """Returns whether the file has changed."""
    before = path.read_bytes() if path.is_file() else b""
    kept = ALL_OF_DATA.sub(b"", before)
    missing = [line.encode() + b"\n" for line in lines if line.encode() not in kept.splitlines()]
    after = b"".join([kept, b"\n" if missing and kept and not kept.endswith(b"\n") else b"", *missing])
    if after != before:
        with replacing(path) as draft:
            draft.write_bytes(after)
    return after != before


def write_git_files(project: Path) -> list[Path]:
    """Bring both files up to date, and return those that have changed."""
    wanted = {
        project / ".gitignore": [f"/{path.as_posix()}" for path in IGNORED],
        project / ".gitattributes": [f"{pattern} text eol=lf" for pattern in HASHED_TEXT],
    }
    return [path for path, lines in wanted.items() if _add_lines(path, lines)]
