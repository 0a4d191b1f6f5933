"""A corpus against its card."""

from pathlib import Path

from diffcrnn.corpus import card
from diffcrnn.corpus.support.errors import Problem
from diffcrnn.corpus.support.files import digest, digest_file, read_json_lines
from diffcrnn.corpus.support.progress import progress


def verify(folder: Path | str) -> list[Problem]:
    """Everything that is missing, changed or added. The card vouches for the tables, and they for every file."""
    folder = Path(folder)
    described = card.read_card(folder)
    problems = [
        Problem(str(folder / name), "changed since the corpus was made" if (folder / name).is_file() else "missing")
        for name, checksum in described["checksums"].items()
        if not (folder / name).is_file() or digest_file(folder / name) != checksum
    ]
    if any(problem.where == str(folder / card.RECIPES) for problem in problems):
        return problems
    stored, count = card.corpus_files(folder), 0
    for entry in progress(read_json_lines(folder / card.RECIPES), "Verifying", described["items"]):
        count += 1
        for path, checksum in entry["checksums"].items():
            if (file := stored.pop(Path(path).name, None)) is None:
                problems.append(Problem(str(folder / path), "missing"))
            elif digest(file.read_bytes()) != checksum:
                problems.append(Problem(str(file), "changed since the corpus was made"))
    if count != described["items"]:
        problems.append(Problem(str(folder / card.CARD), f"says {described['items']} items, and there are {count}"))
    return problems + [Problem(str(file), "not part of the corpus") for file in stored.values()]
