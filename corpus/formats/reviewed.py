"""reviewed.tsv: the spans in which a set's labels are complete."""

from collections.abc import Iterator

from diffcrnn.corpus.dataset import EVERY_CLASS, FOREVER, Event
from diffcrnn.corpus.formats.columns import Columns
from diffcrnn.corpus.formats.options import ReadOptions
from diffcrnn.corpus.formats.plain import Cells, read_rows
from diffcrnn.corpus.formats.rows import LabelFile, Row
from diffcrnn.corpus.formats.tables import Table

STEM = "reviewed"
END = "end"  # as an offset: the end of the recording


def read(table: Table, options: ReadOptions) -> LabelFile:
    """A list of names stands for whole recordings. Where there are times, a row without any says nothing."""
    columns = Columns(table, options, open_roles=("filename", "onset", "offset", "duration", "label", "tags"))
    onset, offset = columns.places.get("onset"), columns.places.get("offset")
    to_the_end = set()
    for number, cells in table.lines:
        if onset is not None and offset is not None and max(onset, offset) < len(cells) and cells[offset] == END:
            cells[offset] = cells[onset]
            to_the_end.add(f"{table.source}, row {number}")

    def span(row: Row, cells: Cells) -> Iterator[Row]:
        if onset is None:
            row.event = Event(0.0, FOREVER, cells.get("label", EVERY_CLASS))
        elif row.event and row.where in to_the_end:
            row.event = row.event._replace(offset=FOREVER)
        yield row

    return read_rows(columns, "reviewed spans", options, adapt=span, label_required=False)
