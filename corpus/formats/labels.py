"""One label file to rows, by the format that it is in."""

from functools import partial
from pathlib import Path

from diffcrnn.corpus.formats import plain, reviewed, tables, workbook
from diffcrnn.corpus.formats.headers import ROLE_OF
from diffcrnn.corpus.formats.headers import plain as plain_name
from diffcrnn.corpus.formats.options import DEFAULTS, ReadOptions
from diffcrnn.corpus.formats.registry import DOCUMENT_FORMATS, HEADERS, TABLE_FORMATS
from diffcrnn.corpus.formats.rows import LabelFile
from diffcrnn.corpus.formats.tables import Table
from diffcrnn.corpus.support.errors import InputError

SUFFIXES = {".tsv", ".csv", ".txt", ".ann", ".lab", *workbook.SUFFIXES, *DOCUMENT_FORMATS}


def _header_score(cells: list[str], options: ReadOptions) -> int:
    names = set(map(plain_name, cells))
    if any(headers <= names for headers in HEADERS):
        return len(ROLE_OF)
    roles = {ROLE_OF[name] for name in names if name in ROLE_OF}
    roles |= {role for role, header in options.columns.items() if header and plain_name(header) in names}
    return len(roles) if "filename" in roles or ("onset" in roles and len(roles) > 1) else 0


def _tables(path: Path, options: ReadOptions) -> tuple[list[Table], list[str]]:
    header_score = partial(_header_score, options=options)
    if path.suffix.lower() in workbook.SUFFIXES:
        return workbook.read_tables(path, header_score, options)
    return [tables.read_table(path, header_score)], []


def _read_table(table: Table, options: ReadOptions) -> LabelFile:
    return next(filter(None, (read(table, options) for read in TABLE_FORMATS)), None) or plain.read(table, options)


def read_sheets(path: Path, options: ReadOptions, *, as_reviewed: bool = False) -> tuple[list[LabelFile], list[str]]:
    """A label file, or each sheet of a workbook, and the names of sheets that hold something else.

    Bad rows become problems. A file that cannot be read at all raises InputError.
    """
    try:
        if read_document := DOCUMENT_FORMATS.get(path.suffix.lower()):
            return [read_document(path, options)], []
        found, other_sheets = _tables(path, options)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from None
    return [(reviewed.read if as_reviewed else _read_table)(table, options) for table in found], other_sheets


def read_labels(path: Path) -> LabelFile:
    """A label file, or a workbook's first table, by itself."""
    return read_sheets(path, DEFAULTS)[0][0]
