"""Raven's selection tables, of one recording or of a sequence of them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TextIO

from diffcrnn.corpus.formats.columns import Columns
from diffcrnn.corpus.formats.names import base_name
from diffcrnn.corpus.formats.options import ReadOptions
from diffcrnn.corpus.formats.plain import Cells, read_rows, time_in
from diffcrnn.corpus.formats.rows import Band, LabelFile, Row, Scored, checked_event
from diffcrnn.corpus.formats.tables import Table
from diffcrnn.corpus.support.files import write_rows

SUFFIX = ".Table.1.selections.txt"
COLUMNS = ("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)")
# The role of each of Raven's own columns. Of two with one role, the later is used.
ROLES = {
    "selection": "selection",
    "begintime": "onset",
    "endtime": "offset",
    "fileoffset": "file_offset",
    "beginfile": "filename",
    "beginpath": "filename",
    "endfile": "end_file",
    "endpath": "end_file",
}


def read(table: Table, options: ReadOptions) -> LabelFile | None:
    if "begintime" not in table.names or not {"selection", "fileoffset", "beginfile", "beginpath"} & set(table.names):
        return None
    places = {name: table.names.index(name) for name in ROLES if name in table.names}
    filled = {name: place for name, place in places.items() if not table.lines or any(table.column(place))}
    fixed = {ROLES[name]: place for name, place in filled.items()}
    seen = set()

    def selection(row: Row, cells: Cells) -> Iterator[Row]:
        if row.event and cells.get("file_offset"):  # its other times count from the start of the sequence
            onset = time_in(cells, "file_offset")
            row.event = checked_event(onset, onset + row.event.offset - row.event.onset, row.event.label)
        row.alias = base_name(row.file)
        if row.file and base_name(cells.get("end_file") or row.file) != row.alias:
            row.end_file = cells["end_file"]
        identity = row.file, cells.get("selection") or row.where, row.event
        if identity not in seen:  # a selection is written once for each view
            seen.add(identity)
            yield row

    return read_rows(Columns(table, options, fixed), "Raven", options, adapt=selection, unit="s")


def write(file: TextIO, found: Sequence[Scored], bands: Mapping[str, Band], whole_band: Band) -> None:
    """Each selection gets the band of its class."""
    write_rows(file, [(*COLUMNS, "Annotation", "Confidence")])
    for number, (onset, offset, label, confidence) in enumerate(found, 1):
        low_hz, high_hz = bands.get(label, whole_band)
        write_rows(file, [(number, "Spectrogram 1", 1, onset, offset, low_hz, high_hz, label, f"{confidence:.3f}")])
