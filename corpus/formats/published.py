"""The clip tables of ESC-50 and UrbanSound8K, whose `start` and `end` place a clip in its source."""

from diffcrnn.corpus.formats.columns import Columns
from diffcrnn.corpus.formats.options import ReadOptions
from diffcrnn.corpus.formats.plain import read_rows
from diffcrnn.corpus.formats.rows import LabelFile
from diffcrnn.corpus.formats.tables import Table

TABLES = {
    "UrbanSound8K": {"filename": "slicefilename", "label": "class", "group": "fsid", "fold": "fold"},
    "ESC-50": {"filename": "filename", "label": "category", "group": "srcfile", "fold": "fold"},
}
HEADERS = [frozenset(roles.values()) for roles in TABLES.values()]


def read(table: Table, options: ReadOptions) -> LabelFile | None:
    for name, roles in TABLES.items():
        if columns := Columns.published(table, options, roles):
            return read_rows(columns, name, options)
    return None
