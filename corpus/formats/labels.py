"""One label file to rows: tables of every kind, Audacity tracks, Raven selections and JAMS."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from diffcrnn.corpus.audio import is_audio
from diffcrnn.corpus.dataset import EVERY_CLASS, Event, Kind
from diffcrnn.corpus.formats.tables import Table, is_time, parse_seconds, read_table
from diffcrnn.corpus.support.errors import InputError, Problem
from diffcrnn.corpus.support.files import read_json

SUFFIXES = {".tsv", ".csv", ".txt", ".ann", ".jams"}
TIME_ROLES = ("onset", "offset", "duration", "file_offset")
RECORDING_ROLES = ("group", "fold", "split", "licence")
CONFIDENCE = re.compile(r" \(p=[01]\.\d\d\)$")  # as `diffcrnn detect` adds it to an Audacity label
BLANK_TIMES = {"", "nan", "na", "n/a", "null", "none", "-"}


@dataclass(slots=True)
class Row:
    """What one row says of one recording."""

    where: str
    file: str  # empty where the label file belongs to the recording of the same name
    event: Event | None = None
    tags: tuple[str, ...] = ()
    caption: str = ""
    facts: dict[str, str] = field(default_factory=dict)  # group, fold, split, licence, and columns of the user's own


@dataclass(frozen=True)
class LabelFile:
    path: Path
    kind: Kind | None  # None: facts about recordings, and no labels
    rows: list[Row]
    problems: list[Problem]
    per_recording: bool


def _kind(roles: dict[str, int]) -> Kind | None:
    if "onset" in roles:
        return "strong"
    if "offset" in roles:
        raise ValueError("it has an offset column but none for onsets; name one `onset`")
    kinds: dict[str, Kind] = {"label": "clip", "tags": "weak", "caption": "caption"}
    return next((kind for role, kind in kinds.items() if role in roles), None)


def _unknown_times(table: Table) -> list[str]:
    """A pair of numeric columns such as onset_ms and offset_ms, which must not be mistaken for a clip's metadata."""
    if not table.lines or "group" in table.roles:  # published tables of clips place each in its source this way
        return []
    numeric = [name for name, cell in zip(table.header, table.lines[0][1], strict=False) if is_time(cell)]
    found = [
        [name for name in numeric if re.search(words, name.lower())][:1]
        for words in ("onset|start|begin", "offset|end|stop")
    ]
    return found[0] + found[1] if all(found) else []


def _time(cells: dict[str, str], role: str) -> float:
    try:
        return parse_seconds(cells[role])
    except ValueError:
        raise ValueError(f"{role} is {cells[role]!r}, not a time in seconds") from None


def _event(cells: dict[str, str]) -> Event | None:
    label = cells.get("label") or cells.get("tags", EVERY_CLASS)
    end = "offset" if "offset" in cells else "duration"
    try:
        onset, offset = parse_seconds(cells["onset"]), parse_seconds(cells[end])
    except ValueError:
        if not {cells["onset"].lower(), cells[end].lower()} <= BLANK_TIMES:
            _time(cells, "onset"), _time(cells, end)  # one of them raises, with its name
        if label and label != cells["onset"]:
            message = f"{label!r} has no times; give them, or empty the label for a recording without events"
            raise ValueError(message) from None
        return None
    if end == "duration":
        offset += onset
    if cells.get("file_offset"):  # Raven counts its times from the start of a sequence of files
        onset, offset = _time(cells, "file_offset"), _time(cells, "file_offset") + offset - onset
    if onset < 0:
        raise ValueError(f"onset {onset:g} is negative")
    if offset < onset:
        raise ValueError(f"offset {offset:g} is before onset {onset:g}")
    return Event(onset, offset, CONFIDENCE.sub("", label) if label.endswith(")") else label)


def _mixed_decimal_marks(table: Table) -> Iterator[tuple[int, str]]:
    """Beside 2.5, a cell such as 1,234 may be a thousand or one."""
    places = [table.roles[role] for role in TIME_ROLES if role in table.roles]
    times = [(number, cells[place]) for number, cells in table.lines for place in places if place < len(cells)]
    marks = Counter("," if "," in cell else "." for _, cell in times if "," in cell or "." in cell)
    if len(marks) > 1:
        rarer = min(marks, key=lambda mark: (marks[mark], mark))
        yield from ((n, cell) for n, cell in times if re.fullmatch(rf"[1-9]\d{{0,2}}[{rarer}]\d{{3}}", cell))


def _from_table(path: Path, label_required: bool) -> LabelFile:
    table = read_table(path)
    roles, header = table.roles, table.header
    try:
        kind = _kind(roles)
        if kind in ("clip", "weak") and (unknown := _unknown_times(table)):
            raise ValueError(f"are {' and '.join(unknown)} times of events? Name them onset and offset, in seconds")
        if kind == "strong" and not roles.keys() & {"offset", "duration"}:
            raise ValueError("it has an onset column but none for offsets; name one `offset`")
        if kind == "strong" and label_required and table.lines and not roles.keys() & {"label", "tags"}:
            raise ValueError("it has no column for the class; name one `event_label`")
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    facts = {name: place for place, name in enumerate(header) if name and place not in roles.values()}
    facts |= {role: roles[role] for role in RECORDING_ROLES if role in roles}
    width = len(header) or max(roles.values()) + 1
    problems = [
        Problem(f"{path}, row {number}", f"{cell!r} is ambiguous: the table uses both decimal points and commas")
        for number, cell in _mixed_decimal_marks(table)
    ]
    rows, selections, source = [], set(), str(path)
    for number, values in table.lines:
        where = f"{source}, row {number}"
        try:
            if len(values) > width:
                raise ValueError(f"{len(values)} cells under {width} columns; quote cells that hold the separator")
            values += [""] * (width - len(values))
            cells = {role: values[place] for role, place in roles.items()}
            row = Row(where, cells.get("file", ""), caption=cells.get("caption", ""))
            if "file" in cells and not row.file:
                raise ValueError("the file name is empty; give it on every row")
            if "video_start" in cells:
                row.file += f"_{_time(cells, 'video_start'):.0f}"
            if kind == "strong":
                row.event = _event(cells)
            elif kind == "clip":
                if not cells["label"]:
                    raise ValueError("the clip has no label; name its class or delete the row")
                row.tags = (cells["label"],)
            elif kind == "weak":
                row.tags = tuple(tag.strip() for tag in re.split("[,;]", cells["tags"]) if tag.strip())
        except ValueError as error:
            problems.append(Problem(where, str(error)))
            continue
        if cells.get("selection"):  # Raven writes a selection once for each view
            if (selection := (row.file, cells["selection"], row.event)) in selections:
                continue
            selections.add(selection)
        if label_required and row.event and not row.event.label:
            problems.append(Problem(where, "the event has no label, so its span counts as not reviewed", fatal=False))
        if facts:
            row.facts = {name: values[place] for name, place in facts.items() if values[place]}
        rows.append(row)
    if rows and is_audio(rows[0].file):  # a total or a note below the table is not an empty recording
        strays = [
            row for row in rows if kind == "strong" and not (row.event and row.event.label) and not is_audio(row.file)
        ]
        problems += [Problem(row.where, f"{row.file!r} is not an audio file's name; delete the row") for row in strays]
    return LabelFile(path, kind, rows, problems, per_recording="file" not in roles)


def _from_jams(path: Path) -> LabelFile:
    rows = []
    try:
        for annotation in read_json(path)["annotations"]:
            for number, seen in enumerate(annotation["data"], 1):
                value, onset = seen["value"], float(seen["time"])
                if isinstance(value, dict):  # Scaper's namespace, where the background is listed too
                    if value.get("role") == "background":
                        continue
                    value = value["label"]
                if not (onset >= 0 and 0 <= float(seen["duration"]) < float("inf")):
                    raise ValueError(f"observation {number} has a negative or missing time")
                event = Event(onset, onset + float(seen["duration"]), str(value))
                rows.append(Row(f"{path}, observation {number}", "", event))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a JAMS file of labelled events ({error!r})") from None
    return LabelFile(path, "strong", rows, [], per_recording=True)


def read_labels(path: Path, *, label_required: bool = True) -> LabelFile:
    """Read a label file. Bad rows become problems; a file that cannot be read at all raises InputError."""
    return _from_jams(path) if path.suffix.lower() == ".jams" else _from_table(path, label_required)
