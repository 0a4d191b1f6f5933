"""BirdNET's result tables, and the class folders that it trains from."""

from collections.abc import Collection

from diffcrnn.corpus.formats import plain, raven
from diffcrnn.corpus.formats.names import base_name
from diffcrnn.corpus.formats.options import ReadOptions
from diffcrnn.corpus.formats.rows import LabelFile
from diffcrnn.corpus.formats.tables import Table

NO_DETECTION = "nocall"
ABSENT = "-"  # before a folder's class, it holds sounds that are not of that class


def read(table: Table, options: ReadOptions) -> LabelFile | None:
    if "commonname" not in table.names or not {"speciescode", "confidence"} & set(table.names):
        return None
    results = raven.read(table, options) or plain.read(table, options)
    results.format = "BirdNET"
    for row in results.rows:
        row.alias = base_name(row.file)
        if row.event and row.event.label == NO_DETECTION:
            row.event = None
    return results


def folder_classes(name: str, folders: Collection[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The classes heard in a folder such as `wren,owl`, and those absent from one such as `-wren`.

    `Chirp, tweet` is one class, unless both its parts have folders of their own, and so is `-6 dB`.
    """
    parts = [part.strip() for part in name.split(",")]
    if not all(parts) or (", " in name and not all(part.removeprefix(ABSENT) in folders for part in parts)):
        parts = [name]
    absent = [part for part in parts if part.startswith(ABSENT) and part[1:2].isalpha()]
    return tuple(part for part in parts if part not in absent), tuple(part[1:] for part in absent)
