"""The one reader of delimited text: it finds the separator and the header."""

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from diffcrnn.corpus.audio import is_audio
from diffcrnn.corpus.formats.headers import plain
from diffcrnn.corpus.formats.rows import NotLabels
from diffcrnn.corpus.formats.times import is_time
from diffcrnn.corpus.support.errors import InputError

SEPARATORS = "\t;,|"
SNIFFED_LINES = 60
FREQUENCY_ROW = "\\"  # how Audacity begins the row under a label
TRACK = {"onset": 0, "offset": 1, "label": 2}
# The columns of tables without a header, by their width: Audacity and URBAN-SED; DCASE; TUT.
HEADERLESS = (
    (3, TRACK),
    (4, {"filename": 0, "onset": 1, "offset": 2, "label": 3}),
    (4, TRACK),
    *((width, {"filename": 0, "onset": 2, "offset": 3, "label": 4}) for width in (5, 6)),
    (5, {"filename": 0, "onset": 1, "offset": 2, "label": 3, "confidence": 4}),
    (7, {"filename": 0, "onset": 2, "offset": 3, "label": 4, "group": 6}),
)

Line = tuple[int, list[str]]
HeaderScore = Callable[[list[str]], int]  # how many roles a row names as a header


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]  # empty where the file has none
    lines: list[Line]  # each with its line number in the file; trailing empty cells are dropped
    places: Mapping[str, int] = field(default_factory=dict)  # of each role, where there is no header
    sheet: str = ""

    @cached_property
    def names(self) -> list[str]:
        return [plain(cell) for cell in self.header]

    @cached_property
    def source(self) -> str:
        return f"{self.path}/{self.sheet}" if self.sheet else str(self.path)

    def title(self, place: int) -> str:
        return self.header[place] if self.header else str(place + 1)

    def column(self, place: int) -> Iterator[str]:
        return (cells[place] if place < len(cells) else "" for _, cells in self.lines)

    def values(self, place: int) -> Iterator[str]:
        """The cells of a column that are not empty."""
        return filter(None, self.column(place))


def clean(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def trimmed(row: Sequence[str]) -> list[str]:
    cells = list(map(str.strip, row))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _split(text: str, separator: str, strict: bool = False) -> list[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    lines, previous = [], 0
    try:
        for row in reader:
            if cells := trimmed(row):
                lines.append((previous + 1, cells))
            previous = reader.line_num
    except csv.Error as error:
        raise InputError(f"row {previous + 1}: a quotation mark is out of place ({error})") from None
    return lines


def _split_whole(text: str, separator: str, has_header: bool) -> list[Line]:
    """Audacity and Raven quote nothing, so between tabs a quotation mark may be part of a label."""
    try:
        lines = _split(text, separator, strict=True)
        if has_header or '"' not in text or not any("\n" in cell for _, cells in lines for cell in cells):
            return lines
    except InputError:
        if separator != "\t" or (has_header and any(line.count('"') % 2 for line in text.split("\n"))):
            raise
    rows = enumerate((trimmed(line.split(separator)) for line in text.split("\n")), 1)
    return [(number, cells) for number, cells in rows if cells]


def _is_remark(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not any(is_audio(cell) or is_time(cell) for cell in cells)


def _headerless_places(lines: list[Line]) -> Mapping[str, int] | None:
    rows = [cells for _, cells in lines if len(cells) > 2 and cells[0] != FREQUENCY_ROW]
    for usual, _ in Counter(map(len, rows)).most_common(1):
        for width, places in HEADERLESS:
            onset, offset = places["onset"], places["offset"]
            if width == usual and any(len(c) == width and is_time(c[onset]) and is_time(c[offset]) for c in rows):
                return places
    return None


def find_table(
    path: Path,
    samples: Mapping[str, list[Line]],
    whole: Callable[[str, bool], list[Line]],
    header_score: HeaderScore,
    sheet: str = "",
) -> Table:
    """`samples` has the first lines as each separator splits them, and `whole` gives all lines for one of those."""
    headers = [
        (score, len(cells), -number, separator, cells)
        for separator, lines in samples.items()
        for number, cells in lines
        if not is_time(cells[0]) and not any(map(is_audio, cells)) and (score := header_score(cells))
    ]
    best = max(headers, key=lambda found: found[:3], default=None)
    if not best or best[0] < 2:
        for separator, lines in samples.items():
            if places := _headerless_places(lines):
                body = [line for line in whole(separator, False) if not _is_remark(line[1])]
                while len(body[0][1]) == 1 and not is_audio(body[0][1][0]) and not body[0][1][0][0].isdigit():
                    del body[0]  # a title
                return Table(path, [], body, places, sheet)
    if best:
        *_, negated, separator, header = best
        below = (line for line in whole(separator, True) if line[0] > -negated and line[1] != header)
        body = [line for line in below if not _is_remark(line[1]) and line[1][0] != FREQUENCY_ROW]
        return Table(path, header, body, sheet=sheet)
    separator, lines = max(samples.items(), key=lambda sample: sum(len(cells) for _, cells in sample[1]))
    if not lines:
        return Table(path, [], [], TRACK, sheet)
    if all(len(cells) == 1 and is_audio(cells[0]) for _, cells in lines):
        return Table(path, [], whole(separator, False), {"filename": 0}, sheet)
    names_audio = any(is_audio(cell) for lines in samples.values() for _, cells in lines for cell in cells)
    raise (InputError if names_audio else NotLabels)(
        "no label columns found; the header should name filename, onset, offset and event_label, "
        "or data.columns should say which is which"
    )


@contextmanager
def text_of(path: Path) -> Iterator[str]:
    """Errors in reading it get the file's name."""
    try:
        text = path.read_text("utf-8-sig")
        if "\0" in text:
            raise UnicodeError
        yield clean(text)
    except UnicodeError:
        raise InputError(f"{path}: not UTF-8 text; save it again as UTF-8") from None
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None


def read_table(path: Path, header_score: HeaderScore) -> Table:
    with text_of(path) as text:
        head = "".join(io.StringIO(text[: 1 << 17]).readlines(1 << 16)[:SNIFFED_LINES])
        # Spaces separate cells only where nothing else does: otherwise a title's words could pass for a header.
        separators = [separator for separator in SEPARATORS if separator in head]
        if not separators:
            separators = ["\t" if all(is_audio(line.strip()) for line in head.strip().split("\n")[-2:]) else " "]
        samples = {separator: _split(head, separator) for separator in separators}
        if any(not lines for lines in samples.values()):  # nothing but separators
            samples = {"\t": []}
        return find_table(path, samples, lambda *how: _split_whole(text, *how), header_score)


def read_columns(path: Path, names: Sequence[str]) -> list[list[str]]:
    """The cells under some headers, row by row, of a table that holds no labels."""
    wanted = [plain(name) for name in names]
    with text_of(path) as text:
        for separator in SEPARATORS:
            rows = (cells for _, cells in _split(text, separator))
            for cells in rows:
                if set(wanted) <= set(header := [plain(cell) for cell in cells]):
                    places = [header.index(name) for name in wanted]
                    return [[row[place] for place in places] for row in rows if len(row) > max(places)]
        raise InputError(f"no row of headers names {' and '.join(names)}")
