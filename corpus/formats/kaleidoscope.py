"""Kaleidoscope's id.csv and cluster.csv: a model's detections, some with a person's MANUAL ID."""

from collections.abc import Iterator
from dataclasses import replace

from diffcrnn.corpus.dataset import REJECTED
from diffcrnn.corpus.formats.columns import Columns
from diffcrnn.corpus.formats.options import ReadOptions
from diffcrnn.corpus.formats.plain import Cells, read_rows
from diffcrnn.corpus.formats.rows import LabelFile, Row
from diffcrnn.corpus.formats.tables import Table

HEADERS = frozenset({"infile", "offset", "duration"})
ROLES = {
    "infile": "filename",
    "folder": "folder",
    "offset": "onset",
    "duration": "duration",
    "manualid": "label",
    **dict.fromkeys(("commonname", "top1match", "autoid"), "automatic"),
}
NOISE, UNIDENTIFIED = "noise", "noid"


def _detections(row: Row, cells: Cells) -> Iterator[Row]:
    row.alias, row.file = row.file, f"{cells.get('folder', '')}/{row.file}".lstrip("/")
    manual, automatic = cells.get("label", ""), cells.get("automatic", "")
    automatic = "" if automatic.lower() in (NOISE, UNIDENTIFIED) else automatic
    if manual.lower() == NOISE:
        labels = [REJECTED + automatic] if automatic else []
    elif manual and manual.lower() != UNIDENTIFIED:
        labels = [label.strip() for label in manual.split(",") if label.strip()]
    else:
        labels, row.unconfirmed = [automatic] if automatic else [], True
    if row.event and labels:
        yield from (replace(row, event=row.event._replace(label=label)) for label in labels)
    else:
        yield replace(row, event=None)


def read(table: Table, options: ReadOptions) -> LabelFile | None:
    if not set(table.names) >= HEADERS:
        return None
    fixed = {role: table.names.index(name) for name, role in ROLES.items() if name in table.names}
    columns = Columns(table, options, fixed, open_roles=("group", "fold", "split"))
    results = read_rows(columns, "Kaleidoscope", options, adapt=_detections, unit="s", label_required=False)
    results.by_model = True
    return results
