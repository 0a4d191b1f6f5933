"""Excel and OpenDocument workbooks, each sheet as a table."""

import datetime
from pathlib import Path

from diffcrnn.corpus.formats.options import ReadOptions
from diffcrnn.corpus.formats.rows import NotLabels
from diffcrnn.corpus.formats.tables import SNIFFED_LINES, HeaderScore, Line, Table, clean, find_table, trimmed
from diffcrnn.corpus.support.errors import InputError

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def _text(value: object) -> str:
    """A cell as it would be typed. A workbook holds every number as a float, and 0:01.5 as a time of day."""
    if isinstance(value, float):
        return f"{value:.15g}"
    return f"{value.total_seconds():.15g}" if isinstance(value, datetime.timedelta) else clean(str(value))


def _sheets(path: Path) -> dict[str, list[Line]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
            cells = {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in sheets}
    except CalamineError as error:
        raise InputError(f"{path}: not a readable workbook ({error}); save it again, without a password") from None
    return {
        name: [(number, line) for number, row in enumerate(rows, 1) if (line := trimmed([*map(_text, row)]))]
        for name, rows in cells.items()
    }


def _table(path: Path, sheet: str, lines: list[Line], header_score: HeaderScore) -> Table:
    return find_table(path, {"": lines[:SNIFFED_LINES]}, lambda *_: lines, header_score, sheet)


def read_tables(path: Path, header_score: HeaderScore, options: ReadOptions) -> tuple[list[Table], list[str]]:
    """The sheets that are tables of labels or metadata, and the names of the others."""
    tables, others = [], []
    for sheet, lines in _sheets(path).items():
        try:
            if options.ignores(f"{path.name}/{sheet}"):
                others.append(sheet)
            elif lines:
                tables.append(_table(path, sheet, lines, header_score))
        except NotLabels:
            others.append(sheet)
        except InputError as error:
            raise InputError(f"{path}/{sheet}: {error}") from None
    if not tables:
        raise NotLabels(f"{path}: no sheet has label columns; name them filename, onset, offset and event_label")
    return tables, others
