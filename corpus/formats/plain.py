"""Any table whose headers say what its columns are. The other table formats build on its reading of rows."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TextIO

from diffcrnn.corpus.audio import is_audio
from diffcrnn.corpus.dataset import EVENT_COLUMNS, Event, Kind, event_rows
from diffcrnn.corpus.formats.columns import TIME_ROLES, Columns, is_confidence, setting
from diffcrnn.corpus.formats.headers import name_and_unit
from diffcrnn.corpus.formats.names import printable
from diffcrnn.corpus.formats.options import ReadOptions
from diffcrnn.corpus.formats.rows import Band, LabelFile, NotLabels, Row, Scored, checked_event, unnamed_events
from diffcrnn.corpus.formats.tables import Table
from diffcrnn.corpus.formats.times import BLANK, SECONDS_IN, is_time, parse_seconds
from diffcrnn.corpus.support.errors import InputError, Problem
from diffcrnn.corpus.support.files import write_rows

DETECTION_COLUMNS = (*EVENT_COLUMNS, "confidence")
FACTS = ("group", "fold", "split", "licence")
QUOTED = re.compile(r"'([^']*)'|\"([^\"]*)\"")
LIST = re.compile(rf"[\[({{]\s*(?:(?:{QUOTED.pattern})[\s,]*)*[\])}}]")

Cells = dict[str, str]  # of one row, by role
Adapter = Callable[[Row, Cells], Iterable[Row]]


def listed(cell: str) -> tuple[str, ...] | None:
    """The names in a list as Python or JSON writes one, or None if the cell is no such list."""
    if not cell.startswith(("[", "(", "{")) or not LIST.fullmatch(cell):
        return None
    return tuple(name for found in QUOTED.findall(cell) if (name := "".join(found).strip()))


def time_in(cells: Cells, role: str) -> float:
    try:
        return parse_seconds(cells[role])
    except ValueError:
        raise ValueError(f"{role} is {cells[role]!r}, not a time in seconds") from None


def band_of(low: str, high: str) -> Band | None:
    """Audacity writes -1 for a bound that was not drawn."""
    if is_time(low) and is_time(high) and 0 <= parse_seconds(low) < parse_seconds(high):
        return parse_seconds(low), parse_seconds(high)
    return None


def _unreadable_bounds(cells: Cells, where: str) -> Iterator[Problem]:
    for cell in (cells["low_hz"], cells["high_hz"]):
        if cell.lower() not in BLANK and not is_time(cell):
            yield Problem(where, f"{cell!r} is not a frequency, so the bounds are not used; write Hz plainly", False)


def _kind(columns: Columns, label_required: bool) -> Kind | None:
    places, table = columns.places, columns.table
    labelled, ends = bool(places.keys() & {"label", "tags"}), bool(places.keys() & {"offset", "duration"})
    if ("onset" in places) != ("offset" in places) and not (labelled or ends) and "filename" in places:
        del places["onset"]  # in metadata, a start alone says when the recording began
    no_times = f"or, if it holds no times of events, {setting('columns.onset', 'null')}"
    if "onset" in places and not ends:
        raise ValueError(f"it has an onset column but none for offsets; name one `offset`, {no_times}")
    if "offset" in places and "onset" not in places:
        raise ValueError(f"it has an offset column but none for onsets; name one `onset`, {no_times}")
    if "onset" in places and label_required and table.lines and not labelled:
        raise ValueError(f"it has no column for the class; name one `event_label` or in data.columns.label, {no_times}")
    kinds: dict[str, Kind] = {"onset": "strong", "label": "clip", "tags": "weak", "caption": "caption"}
    return next((kind for role, kind in kinds.items() if role in places), None)


def _units(columns: Columns, usual: str) -> dict[str, str]:
    """A unit that one header names holds for the others too."""
    table = columns.table
    named = {role: name_and_unit(table.title(columns.places[role]))[1] for role in TIME_ROLES if role in columns.places}
    units = {role: unit or max(named.values()) or usual for role, unit in named.items()}
    if not set(units.values()) <= SECONDS_IN.keys() or len({unit == "samples" for unit in units.values()}) > 1:
        raise ValueError(f"its times are in {' and '.join(units.values())}; give them all in one unit of time")
    return units


def _ambiguous_times(columns: Columns, units: dict[str, str]) -> Iterator[Problem]:
    """Beside 2.5, or in milliseconds, a cell such as 1,234 may be a thousand or one."""
    places = [place for role, place in columns.places.items() if role in (*TIME_ROLES, "file_offset")]
    whole_numbers = units["onset"] not in ("s", "min")
    if not whole_numbers and not any("," in "".join(columns.table.column(place)) for place in places):
        return
    times = [(number, cells[place]) for number, cells in columns.table.lines for place in places if place < len(cells)]
    marks = Counter("," if "," in cell else "." for _, cell in times if "," in cell or "." in cell)
    if len(marks) > 1:
        mark, why = min(marks, key=lambda mark: (marks[mark], mark)), "the table uses both decimal points and commas"
    elif marks and whole_numbers and all(re.search(r"^\d+$|[.,]\d{3}$", c) for _, c in times if c):
        mark, why = next(iter(marks)), "write whole numbers, without separators for thousands"
    else:
        return
    for number, cell in times:
        if re.fullmatch(rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}", cell):
            yield Problem(f"{columns.table.source}, row {number}", f"{cell!r} is ambiguous: {why}")


def _event(cells: Cells, scales: dict[str, float]) -> Event | None:
    label = cells.get("label") or cells.get("tags", "")
    end = "offset" if "offset" in cells else "duration"
    try:
        onset, offset = parse_seconds(cells["onset"]) * scales["onset"], parse_seconds(cells[end]) * scales[end]
    except ValueError:
        if not {cells["onset"].lower(), cells[end].lower()} <= BLANK:
            time_in(cells, "onset"), time_in(cells, end)  # one of them raises, with its name
        if label and label != cells["onset"]:
            message = f"{label!r} has no times; give them, or empty the label for a recording without events"
            raise ValueError(message) from None
        return None
    return checked_event(onset, offset if end == "offset" else onset + offset, label)


def _tags(cells: Cells) -> tuple[str, ...]:
    if (names := listed(cells.get("label") or cells.get("tags", ""))) is not None:
        return names
    if "label" not in cells:
        return tuple(tag.strip() for tag in re.split("[,;]", cells["tags"]) if tag.strip())
    if not cells["label"]:
        raise ValueError("the clip has no label; name its class or delete the row")
    return (cells["label"],)


def _unconfirmed(cell: str) -> bool:
    if cell.lower() not in BLANK and not is_confidence(cell):
        raise ValueError(f"confidence is {cell!r}; empty it to confirm the row, or put ! before the label to reject it")
    return cell.lower() not in BLANK


def _one_for_each_label(row: Row) -> list[Row]:
    if row.event and (names := listed(row.event.label)) is not None:
        return [replace(row, event=row.event._replace(label=name)) for name in names or ("",)]
    return [row]


def _totals(rows: list[Row]) -> Iterator[Problem]:
    """A total or a note below a table is not an empty recording."""
    if rows and is_audio(rows[0].file):
        for row in rows:
            if not (row.tags or (row.event and row.event.label)) and not is_audio(row.file):
                yield Problem(row.where, f"{row.file!r} is not an audio file's name; delete the row")


def read_rows(
    columns: Columns,
    name: str,
    options: ReadOptions,
    *,
    adapt: Adapter | None = None,
    unit: str | None = None,
    label_required: bool = True,
) -> LabelFile:
    """A table's rows. A format may fix the `unit` of time, and `adapt` each row by cells that only it knows."""
    table, places = columns.table, columns.places
    try:
        kind = _kind(columns, label_required and not options.name_gives_label)
        units = _units(columns, unit or options.time_unit or "s") if kind == "strong" else {}
    except ValueError as error:
        raise InputError(f"{table.source}: {error}") from None
    scales = {role: SECONDS_IN[unit] for role, unit in units.items()}
    possible_times = () if kind == "strong" or "onset" in columns.decided else columns.possible_times()
    for role in () if kind == "strong" else ("duration", "low_hz", "high_hz"):
        places.pop(role, None)  # of a whole recording, these are columns like any other
    facts = {role: places[role] for role in FACTS if role in places}
    extra = {table.header[place]: place for place in columns.extra}
    width = len(table.header) or max([*places.values(), *table.places.values(), 0]) + 1
    problems = [*columns.problems, *(_ambiguous_times(columns, units) if units else ())]
    rows: list[Row] = []
    source, has_band = table.source, "low_hz" in places and "high_hz" in places
    role_places = list(places.items())
    for number, values in table.lines:
        where = f"{source}, row {number}"
        try:
            if len(values) > width:
                raise ValueError(f"{len(values)} cells under {width} columns; quote cells that hold the separator")
            values += [""] * (width - len(values))
            cells = {role: values[place] for role, place in role_places}
            row = Row(where, cells.get("filename", ""), caption=cells.get("caption", ""))
            if not row.file and "filename" in cells:
                raise ValueError("the file name is empty; give it on every row")
            if kind == "strong":
                row.event = _event(cells, scales)
                row.unconfirmed = "confidence" in cells and _unconfirmed(cells["confidence"])
                if has_band:
                    row.band = band_of(cells["low_hz"], cells["high_hz"])
                    problems += () if row.band else _unreadable_bounds(cells, where)
            elif kind in ("clip", "weak"):
                row.tags = _tags(cells) if label_required else ()
            if facts:
                row.facts = {role: values[place] for role, place in facts.items() if values[place]}
            if extra:
                row.extra = {header: values[place] for header, place in extra.items() if values[place]}
            if adapt:
                rows += adapt(row, cells)
            elif row.event and row.event.label[:1] in "[({":
                rows += _one_for_each_label(row)
            else:
                rows.append(row)
        except ValueError as error:
            problems.append(Problem(where, str(error)))
    if kind in ("strong", "weak"):
        problems += _totals(rows)
    if label_required and not options.name_gives_label:
        problems += unnamed_events(rows)
    return LabelFile(
        table.path,
        name,
        kind,
        rows,
        per_recording="filename" not in places,
        problems=problems,
        sheet=table.sheet,
        columns={role: table.title(place) for role, place in sorted(places.items(), key=lambda item: item[1])},
        extra=list(extra),
        by_model=kind == "strong" and "confidence" in places,
        in_samples="samples" in units.values(),
        guessed_label=columns.guessed_label,
        possible_times=possible_times,
    )


def read(table: Table, options: ReadOptions) -> LabelFile:
    if tuple(table.header) == DETECTION_COLUMNS:
        return read_rows(Columns(table, options), "detections", options, unit="s")
    columns = Columns(table, options)
    if not columns.places.keys() & {"filename", "onset"}:
        raise NotLabels(f"{table.source}: it has no column of file names, and none of onsets")
    return read_rows(columns, "table", options)


def write(file: TextIO, name: str, found: Sequence[Scored]) -> None:
    """One recording's rows under DETECTION_COLUMNS."""
    confidences = [f"{confidence:.3f}" for *_, confidence in found] or [""]
    rows = event_rows(printable(name), (Event(*detection[:3]) for detection in found))
    write_rows(file, ((*row, confidence) for row, confidence in zip(rows, confidences, strict=True)))
