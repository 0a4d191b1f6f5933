"""Audacity's label tracks, and whatever else is onset, offset and label without a header."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TextIO

from diffcrnn.corpus.formats.columns import Columns, is_confidence
from diffcrnn.corpus.formats.options import ReadOptions
from diffcrnn.corpus.formats.plain import Cells, band_of, read_rows
from diffcrnn.corpus.formats.rows import LabelFile, Row, Scored
from diffcrnn.corpus.formats.tables import FREQUENCY_ROW, TRACK, Table
from diffcrnn.corpus.support.files import write_rows

SUFFIX = ".txt"
# A track has no header and no column for a confidence, so a model's track says both in its labels.
NOT_REVIEWED = "(not reviewed)"
CONFIDENCE = re.compile(r" ?\(p=[01][.,]\d+\)$")


def _without_marks(row: Row, cells: Cells) -> Iterator[Row]:
    if row.event and row.event.label == NOT_REVIEWED:
        row.event, row.unconfirmed = None, True
    elif row.event and (mark := CONFIDENCE.search(row.event.label)):
        row.event, row.unconfirmed = row.event._replace(label=row.event.label[: mark.start()]), True
    yield row


def read(table: Table, options: ReadOptions) -> LabelFile | None:
    if table.places != TRACK:
        return None
    labels = replace(table, lines=[line for line in table.lines if line[1][0] != FREQUENCY_ROW])
    scored = any(map(is_confidence, labels.values(3)))  # as BirdNET writes them
    columns = Columns(labels, options, {"confidence": 3} if scored else {}, open_roles=())
    track = read_rows(columns, "Audacity", options, adapt=_without_marks)
    bands = {
        f"{table.source}, row {number}": band_of(*below[1:])
        for (number, _), (_, below) in pairwise(table.lines)
        if below[0] == FREQUENCY_ROW and len(below) == 3
    }
    for row in track.rows if bands else ():
        row.band = bands.get(row.where)
    track.by_model |= any(row.unconfirmed for row in track.rows)
    return track


def write(file: TextIO, found: Sequence[Scored]) -> None:
    marked = ((onset, offset, f"{label} (p={confidence:.2f})") for onset, offset, label, confidence in found)
    write_rows(file, ((f"{start:.6f}", f"{end:.6f}", text) for start, end, text in ((0, 0, NOT_REVIEWED), *marked)))
