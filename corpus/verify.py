"""A corpus against its card."""

from collections.abc import Mapping
from pathlib import Path

from diffcrnn.corpus import card
from diffcrnn.corpus.support.errors import Problem
from diffcrnn.corpus.support.files import digest, digest_file, read_json_lines
from diffcrnn.corpus.support.progress import progress

CHANGED = "changed since the corpus was made"


def changed_files(folder: Path, checksums: Mapping[str, str]) -> list[Path]:
    """Those that are there, and are not what they were."""
    expected = {folder / name: checksum for name, checksum in checksums.items()}
    return [path for path, checksum in expected.items() if path.is_file() and digest_file(path) != checksum]


def verify(folder: Path | str) -> list[Problem]:
    """Everything that is missing, changed or added. The card vouches for the tables, and they for every file.

    >>> diffcrnn.verify("data/corpus")
    []
    """
    folder = Path(folder)
    described = card.read_card(folder)
    missing = [folder / name for name in described["checksums"] if not (folder / name).is_file()]
    problems = [Problem(str(path), "missing") for path in missing]
    problems += [Problem(str(path), CHANGED) for path in changed_files(folder, described["checksums"])]
    if any(problem.where == str(folder / card.RECIPES) for problem in problems):
        return problems
    stored, count = card.corpus_files(folder), 0
    for entry in progress(read_json_lines(folder / card.RECIPES), "Verifying", described["items"]):
        count += 1
        for path, checksum in entry["checksums"].items():
            if (file := stored.pop(Path(path).name, None)) is None:
                problems.append(Problem(str(folder / path), "missing"))
            elif digest(file.read_bytes()) != checksum:
                problems.append(Problem(str(file), CHANGED))
    if count != described["items"]:
        problems.append(Problem(str(folder / card.CARD), f"says {described['items']} items, and there are {count}"))
    return problems + [Problem(str(file), "not part of the corpus") for file in stored.values()]
