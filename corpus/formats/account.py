"""How a set was read: what became of every file and every column."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from diffcrnn.corpus.formats.headers import plain
from diffcrnn.corpus.formats.options import ReadOptions
from diffcrnn.corpus.support.errors import InputError, Problem

MOST_LINES = 6  # for label files, and again for the files that were not used
MOST_COLUMNS = 8
PARTICULARS = re.compile(r"'[^']*'|\"[^\"]*\"|\S*[\d/]\S*|\S+\.\w+")


@dataclass
class Reading:
    audio_files: int = 0
    label_files: dict[str, dict[str, Any]] = field(default_factory=dict)  # each one's format, columns and extra
    not_used: dict[str, str] = field(default_factory=dict)  # with the reason
    notes: list[str] = field(default_factory=list)  # on what comes from folders and names
    pattern_matched: bool = False

    def as_json(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("audio_files", "label_files", "not_used", "notes")}


def _and_more(names: Sequence[str]) -> str:
    return names[0] + (f" and {len(names) - 1} more" if len(names) > 1 else "")


def _grouped(descriptions: Mapping[str, str], verb: str) -> Iterator[str]:
    files = defaultdict(list)
    for name, description in descriptions.items():
        files[description].append(name)
    lines = [f"{verb} {_and_more(names)}{description}" for description, names in files.items()]
    yield from lines[:MOST_LINES]
    if len(lines) > MOST_LINES:
        yield f"{verb} other files, in {len(lines) - MOST_LINES} more ways; `diffcrnn check --json` lists them"


def _described(label_file: Mapping[str, Any]) -> str:
    roles = [role if header == role else f"{role}={header}" for role, header in label_file["columns"].items()]
    extra = label_file["extra"]
    more = f" and {len(extra) - MOST_COLUMNS} more" if len(extra) > MOST_COLUMNS else ""
    text = f" as {label_file['format']}" + (f": {', '.join(roles)}" if roles else "")
    return text + (f"; extra: {', '.join(extra[:MOST_COLUMNS])}{more}" if extra else "")


def describe_reading(reading: Mapping[str, Any]) -> Iterator[str]:
    """A few lines, however many files there are."""
    yield from _grouped({name: _described(about) for name, about in reading["label_files"].items()}, "Read")
    yield from reading["notes"]
    yield from _grouped({name: f" ({why})" for name, why in reading["not_used"].items()}, "Not used:")


def counted(warnings: Iterable[Problem | str]) -> list[str]:
    """One line for all warnings that differ only in their place, names and numbers."""
    alike = defaultdict(list)
    for line in map(str, warnings):
        alike[PARTICULARS.sub("", line.partition(": ")[2])].append(line)
    shown = []
    for lines in alike.values():
        count = f"(and {len(lines) - 1} more like it; `diffcrnn check --json` lists them)"
        shown += lines if len(lines) < 3 else [f"{lines[0]} {count}"]  # a second is as short as its count
    return shown


def refuse_idle_options(options: ReadOptions, readings: Sequence[Reading], where: str = "data") -> None:
    """A header or pattern that fits nothing is a slip, and the data would be read as if it had not been given."""
    files = [about for reading in readings for about in reading.label_files.values()]
    for role, header in options.columns.items():
        used = (plain(name) for about in files for name in about["columns"].values())
        if header is not None and plain(header) not in used:
            headers = dict.fromkeys(name for about in files for name in (*about["columns"].values(), *about["extra"]))
            found = ", ".join(list(headers)[:30]) or "none"
            raise InputError(f"{where}.columns.{role}: no label file has a column {header!r}; they have {found}")
    if options.name_pattern and not any(reading.pattern_matched for reading in readings):
        raise InputError(f"{where}.name_pattern: {options.name_pattern} matches the name of no audio file")
