"""TUT Sound Events, which holds its labels several times over and its folds in lists."""

import re
from pathlib import Path

from diffcrnn.corpus.formats.rows import LabelFile, Row
from diffcrnn.corpus.formats.tables import text_of

SETUP = "evaluation_setup"
FOLD_LIST = "TUT fold list"


def is_tut(files: list[Path]) -> bool:
    return any(path.parent.name == SETUP and path.suffix == ".txt" for path in files)


def label_files(root: Path, files: list[Path]) -> list[Path]:
    """meta.txt has the events that the folds are scored on. The .ann files can hold more.

    Those in meta_full/ and non_verified/ are never used.
    """
    tracks = [path for path in files if path.suffix == ".ann" and "meta" in path.relative_to(root).parts]
    return [path for path in files if path.name == "meta.txt"] or tracks


def folds(files: list[Path]) -> list[LabelFile]:
    """Each recording is in the test list of exactly one fold, even if it has no events."""
    lists = []
    for path in files:
        if path.parent.name == SETUP and (found := re.fullmatch(r".+_fold(\d+)_test\.txt", path.name)):
            with text_of(path) as text:
                names = [line.split("\t")[0] for line in text.splitlines() if line.strip()]
            rows = [Row(str(path), name, facts={"fold": found[1], "group": Path(name).stem}) for name in names]
            lists.append(LabelFile(path, FOLD_LIST, "strong", rows, per_recording=False))
    return lists
