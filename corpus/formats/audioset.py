"""Tables of clips from YouTube: AudioSet's tags, its strong labels, and AudioCaps."""

from collections.abc import Iterator

from diffcrnn.corpus.formats.columns import Columns
from diffcrnn.corpus.formats.options import ReadOptions
from diffcrnn.corpus.formats.plain import Cells, read_rows, time_in
from diffcrnn.corpus.formats.rows import LabelFile, Row
from diffcrnn.corpus.formats.tables import Table

# Their start places a clip in its video, not an event in the clip.
CLIPS = {
    "AudioSet": {"filename": "ytid", "group": "ytid", "video_start": "start", "tags": "positivelabels"},
    "AudioCaps": {"filename": "youtubeid", "group": "youtubeid", "video_start": "starttime", "caption": "caption"},
}
STRONG = {"filename": "segmentid", "onset": "starttime", "offset": "endtime", "label": "label"}
HEADERS = [frozenset(roles.values()) for roles in (*CLIPS.values(), STRONG)]


def _clip(row: Row, cells: Cells) -> Iterator[Row]:
    row.file += f"_{time_in(cells, 'video_start'):.0f}"
    yield row


def _segment(row: Row, cells: Cells) -> Iterator[Row]:
    """A segment is called ID_MILLISECONDS, and its audio more often ID_SECONDS or ID."""
    video, _, start_ms = row.file.rpartition("_")
    if not start_ms.isdecimal():
        raise ValueError(f"{row.file!r} is not a segment's name, which is ID_MILLISECONDS")
    row.alias, row.file = row.file, f"{video}_{int(start_ms) // 1000}"
    row.facts["group"] = video
    if cells.get("present") == "NOT_PRESENT":
        row.event = None
    yield row


def read(table: Table, options: ReadOptions) -> LabelFile | None:
    for name, roles in CLIPS.items():
        if columns := Columns.published(table, options, roles):
            return read_rows(columns, name, options, adapt=_clip)
    if {"filename", "file"} & set(table.names):  # someone's own table, which numbers its segments
        return None
    roles = STRONG | {"present": "present"} if "present" in table.names else STRONG
    columns = Columns.published(table, options, roles)
    return read_rows(columns, "AudioSet strong", options, adapt=_segment, unit="s") if columns else None
