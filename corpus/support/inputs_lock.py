"""inputs.lock: what a project takes from outside itself. The `prepare` stage writes it, and it is committed.

Under "data" it has a hash of each of the user's data sets, and under "models" the commit of each hub model.
"""

from pathlib import Path
from typing import Literal

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import read_json, write_json

INPUTS_LOCK = Path("inputs.lock")
Section = Literal["data", "models"]


def _read() -> dict[str, dict[str, str]]:
    content = read_json(INPUTS_LOCK) if INPUTS_LOCK.is_file() else {}
    well_formed = isinstance(content, dict) and all(
        isinstance(section, dict) and all(isinstance(value, str) and value.isalnum() for value in section.values())
        for section in content.values()
    )
    if not well_formed:
        raise InputError(f"{INPUTS_LOCK}: expected a hash for each name; restore it with `git checkout {INPUTS_LOCK}`")
    return content


def locked(section: Section) -> dict[str, str]:
    """Of the project in the current folder. Outside a project there is nothing."""
    return _read().get(section, {})


def lock(section: Section, hashes: dict[str, str]) -> None:
    before = _read()
    after: dict[str, dict[str, str]] = {"data": {}, "models": {}} | before | {section: dict(sorted(hashes.items()))}
    if after != before:
        write_json(INPUTS_LOCK, after)
