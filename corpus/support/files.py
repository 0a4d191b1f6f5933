"""Hashes, format versions, and writes that are never seen half done."""

import csv
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import xxhash

from diffcrnn.corpus.support.errors import InputError

FORMULA = re.compile(r"=|[-+@].*[(|!]")


def digest(data: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def digest_json(value: Any) -> str:
    return digest(json.dumps(value, sort_keys=True, default=str).encode())


def digest_file(path: Path) -> str:
    state = xxhash.xxh3_128()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            state.update(block)
    return state.hexdigest()


def digest_folder(folder: Path) -> str:
    return digest_json({path.relative_to(folder).as_posix(): digest_file(path) for path in visible_files(folder)})


def data_root(path: Path) -> Path:
    """The folder whose audio a data set's path refers to. ESC-50 and UrbanSound8K keep their table one level down."""
    if path.is_dir():
        return path
    return path.parent / ".." if path.resolve().parent.name in ("meta", "metadata") else path.parent


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "__pycache__")


def visible_files(folder: Path) -> list[Path]:
    """Every file below a folder, in name order, less hidden ones and DVC projects that lie within it.

    Links are followed, unless they lead back up.
    """
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        if here != folder and "dvc.yaml" in names:
            folders.clear()
            continue
        above = here.resolve()
        folders[:] = [n for n in folders if not is_hidden(n) and not above.is_relative_to((here / n).resolve())]
        found += [here / name for name in names if not is_hidden(name)]
    return sorted(found)


def check_replaceable(path: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """The rule for every command's output: what a person may have written or edited is replaced only with `overwrite`.

    That is any file that is not empty. The command's `inputs`, files or folders of them, are never replaced.
    Call this before the work starts, and write through `replacing`, so that a failure leaves the old file whole.
    """
    if path.is_dir():
        raise InputError(f"{path}: this is a folder; give the name of a file")
    if not path.is_file():
        return
    for source in inputs:
        if source.exists() and (path.samefile(source) or path.resolve().is_relative_to(source.resolve())):
            raise InputError(f"{path}: is part of this command's input; give another output")
    if path.stat().st_size and not overwrite:
        raise InputError(f"{path}: exists, and may have been edited; give another name, or --overwrite to replace it")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """UTF-8 with LF line ends on every platform, so that a file's hash does not depend on where it was written."""
    with replacing(path) as draft:
        draft.write_bytes(text.encode())


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path}: not valid JSON ({error})") from None


def json_line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False) + "\n"


def read_json_lines(path: Path) -> Iterator[Any]:
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield json.loads(line)
            except ValueError as error:
                raise InputError(f"{path}, line {number}: not valid JSON ({error})") from None


def write_rows(file: TextIO, rows: Iterable[Sequence[object]], separator: str = "\t") -> None:
    """Text that a spreadsheet would run as a formula gets a space before it, which our readers drop again."""
    safe = ([f" {cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell for cell in row] for row in rows)
    csv.writer(file, delimiter=separator, lineterminator="\n").writerows(safe)


@contextmanager
def table_writer(path: Path, header: Sequence[str]) -> Iterator[Callable[[Iterable[Sequence[object]]], None]]:
    """A function that adds rows to a new table: with commas if it is a .csv, and otherwise with tabs."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        add = partial(write_rows, file, separator="," if path.suffix == ".csv" else "\t")
        add([header])
        yield add


def read_versioned(path: Path, kind: str, version: int) -> dict[str, Any]:
    """The JSON file that describes a corpus or a model, refused if a later release wrote it."""
    if not path.is_file():
        raise InputError(f"{path.parent}: not a {kind} (it has no {path.name})")
    content = read_json(path)
    if not isinstance(content, dict) or content.get("kind") != kind or type(content.get("format_version")) is not int:
        raise InputError(f"{path.parent}: not a {kind} ({path.name} describes something else)")
    if content["format_version"] > version:
        raise InputError(
            f"{path.parent}: this {kind} has format version {content['format_version']}, and this release reads "
            f"up to version {version}; upgrade diffcrnn"
        )
    return content
