"""Every label format. A new one is a module with a `read` function, and a line here."""

from collections.abc import Callable
from pathlib import Path

from diffcrnn.corpus.formats import (
    audacity,
    audioset,
    birdnet,
    few_shot,
    jams,
    kaleidoscope,
    label_studio,
    published,
    raven,
    textgrid,
)
from diffcrnn.corpus.formats.options import ReadOptions
from diffcrnn.corpus.formats.rows import LabelFile
from diffcrnn.corpus.formats.tables import Table

# Each is offered a table in turn, from text or from a workbook, and returns None if it is not its own.
TABLE_FORMATS: tuple[Callable[[Table, ReadOptions], LabelFile | None], ...] = (
    audacity.read,
    published.read,
    audioset.read,
    kaleidoscope.read,
    birdnet.read,
    raven.read,
    few_shot.read,
    label_studio.read,
)
# Sets of headers that mark a row as a header, though they are no usual names for a file or an onset.
HEADERS = (*published.HEADERS, *audioset.HEADERS, kaleidoscope.HEADERS, label_studio.HEADERS)
# Formats that are not tables, by suffix.
DOCUMENT_FORMATS: dict[str, Callable[[Path, ReadOptions], LabelFile]] = {
    ".jams": jams.read,
    ".textgrid": textgrid.read,
    ".json": label_studio.read_document,
}
