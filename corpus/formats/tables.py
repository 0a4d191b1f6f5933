"""The one reader of delimited text: it finds the separator, the header and the columns."""

import csv
import io
import math
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from diffcrnn.corpus.audio import is_audio
from diffcrnn.corpus.formats import columns
from diffcrnn.corpus.support.errors import InputError

SEPARATORS = "\t;,|"
SNIFFED_LINES = 60
AUDACITY_FREQUENCY_ROW = "\\"

Line = tuple[int, list[str]]


class NotATable(InputError):
    """The file has no known header, is not shaped like a label track, and names no audio."""


@dataclass(frozen=True)
class Table:
    header: list[str]  # empty where the file has none
    roles: dict[str, int]
    lines: list[Line]  # each with its line number in the file; trailing empty cells are dropped


def parse_seconds(cell: str) -> float:
    """'1.5', '1,5' and '0:01.5' are the same time. Raises ValueError for anything else."""
    try:
        value = float(cell)
    except ValueError:
        parts = cell.removesuffix("s").replace(",", ".").split(":")
        if len(parts) > 3 or (len(parts) > 1 and "-" in cell):
            raise
        value = sum(float(part) * 60**place for place, part in enumerate(reversed(parts)))
    if not math.isfinite(value) or "_" in cell:
        raise ValueError(cell)
    return value


def is_time(cell: str) -> bool:
    try:
        parse_seconds(cell)
    except ValueError:
        return False
    return True


def _split(text: str, separator: str, strict: bool = False) -> list[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    lines, previous = [], 0
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells and cells[0] != AUDACITY_FREQUENCY_ROW:
                lines.append((previous + 1, cells))
            previous = reader.line_num
    except csv.Error as error:
        raise InputError(f"row {previous + 1}: a quotation mark is out of place ({error})") from None
    return lines


def _is_header(cells: list[str], known: int) -> bool:
    found = columns.roles(cells)
    return ("file" in found or "onset" in found) and len(found) >= known and not any(map(is_audio, cells))


def _headerless_roles(lines: list[Line]) -> dict[str, int] | None:
    widths = Counter(len(cells) for _, cells in lines if len(cells) > 2)
    for width, _ in widths.most_common(1):
        found = columns.BY_WIDTH.get(width)
        timed = [cells for _, cells in lines if len(cells) == width]
        if found and any(is_time(cells[found["onset"]]) and is_time(cells[found["offset"]]) for cells in timed):
            return found
    return None


def _is_remark(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not any(is_audio(cell) or is_time(cell) for cell in cells)


def _under_header(text: str, samples: dict[str, list[Line]], known: int) -> Table | None:
    """The table below the row that names the most columns, if it names at least `known`."""
    headers = [
        (len(columns.roles(cells)), len(cells), -number, separator, cells)
        for separator, lines in samples.items()
        for number, cells in lines
        if _is_header(cells, known)
    ]
    if not headers:
        return None
    *_, negated, separator, header = max(headers, key=lambda found: found[:3])
    body = [line for line in _split(text, separator, True) if line[0] > -negated and line[1] != header]
    return Table(header, columns.roles(header), [line for line in body if not _is_remark(line[1])])


def _parse(text: str) -> Table:
    head = "".join(io.StringIO(text).readlines(1 << 16)[:SNIFFED_LINES])
    # Spaces separate cells only where nothing else does: otherwise a title's words could pass for a header.
    separators = [separator for separator in SEPARATORS if separator in head] or [" "]
    samples = {separator: _split(head, separator) for separator in separators}
    if table := _under_header(text, samples, known=2):
        return table
    for separator, lines in samples.items():
        if found := _headerless_roles(lines):
            body = [line for line in _split(text, separator, True) if not _is_remark(line[1])]
            while len(body[0][1]) == 1 and not is_audio(body[0][1][0]) and not body[0][1][0][0].isdigit():
                del body[0]  # a title
            return Table([], found, body)
    if table := _under_header(text, samples, known=1):  # file names, and columns of the user's own
        return table
    if not text.strip(SEPARATORS + " \n"):
        return Table([], columns.BY_WIDTH[3], [])
    names_audio = any(is_audio(cell) for lines in samples.values() for _, cells in lines for cell in cells)
    raise (InputError if names_audio else NotATable)(
        "no label columns found; the header should name filename, onset, offset and event_label"
    )


@contextmanager
def _text_of(path: Path) -> Iterator[str]:
    """Errors in reading it get the file's name."""
    try:
        text = path.read_text("utf-8-sig")
        if "\0" in text:
            raise UnicodeError
        yield unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")
    except UnicodeError:
        raise InputError(f"{path}: not UTF-8 text; save it again as UTF-8") from None
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None


def read_table(path: Path) -> Table:
    with _text_of(path) as text:
        return _parse(text)


def read_columns(path: Path, names: Sequence[str]) -> list[list[str]]:
    """The cells under some headers, row by row, of a table that holds no labels."""
    wanted = [columns.plain(name) for name in names]
    with _text_of(path) as text:
        for separator in SEPARATORS:
            rows = (cells for _, cells in _split(text, separator))
            for cells in rows:
                if set(wanted) <= set(header := [columns.plain(cell) for cell in cells]):
                    places = [header.index(name) for name in wanted]
                    return [[row[place] for place in places] for row in rows if len(row) > max(places)]
        raise InputError(f"no row of headers names {' and '.join(names)}")
