"""What every format makes of a label file."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from diffcrnn.corpus.dataset import Event, Kind
from diffcrnn.corpus.support.errors import InputError, Problem
from diffcrnn.corpus.units import Seconds

LONGEST_EVENT: Seconds = 1e6
LATEST_TIME: Seconds = 1e10

Band = tuple[float, float]  # low and high, in Hz
Scored = tuple[Seconds, Seconds, str, float]  # what writers take: onset, offset, label and confidence


class NotLabels(InputError):
    """The file is in no label format, and names no audio."""


@dataclass(slots=True)
class Row:
    """What one row says of one recording."""

    where: str
    file: str  # empty where the label file belongs to the recording of the same name
    event: Event | None = None  # without a label: nobody knows what sounds there
    tags: tuple[str, ...] = ()
    caption: str = ""
    facts: dict[str, str] = field(default_factory=dict)  # group, fold, split and licence
    extra: dict[str, str] = field(default_factory=dict)  # columns of the user's own
    band: Band | None = None
    unconfirmed: bool = False  # it still has a model's confidence
    reviewed: Event | None = None  # a span known for its class, whatever other rows leave unknown
    alias: str = ""  # the name to look for where `file` is a path on another machine
    end_file: str = ""  # the next recording, where the event runs on into it
    annotation: str = ""  # tells apart two people's labels of one recording


@dataclass(eq=False)
class LabelFile:
    path: Path
    format: str
    kind: Kind | None  # None: facts about recordings, and no labels
    rows: list[Row]
    per_recording: bool
    problems: list[Problem] = field(default_factory=list)
    sheet: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # the header of each role
    extra: list[str] = field(default_factory=list)  # the headers without a role
    by_model: bool = False  # so the time between its rows is not reviewed
    in_samples: bool = False  # its times have yet to be divided by their recording's rate
    guessed_label: str = ""  # the header, where the classes come from a column that is not called `label`
    possible_times: tuple[str, ...] = ()  # two extra columns that are times if they fit within the recordings

    @property
    def source(self) -> str:
        return f"{self.path}/{self.sheet}" if self.sheet else str(self.path)


def checked_event(onset: float, offset: float, label: str) -> Event:
    """Raises ValueError for times that no recording has."""
    if 0 <= onset <= offset <= LATEST_TIME:
        return Event(onset, offset, label)
    if math.isnan(onset + offset):
        raise ValueError("a time is not a number")
    if onset < 0:
        raise ValueError(f"onset {onset:g} is negative")
    if offset < onset:
        raise ValueError(f"offset {offset:g} is before onset {onset:g}")
    raise ValueError(f"offset {offset:g} is over the limit of {LATEST_TIME:g} s; set data.time_unit")


def unnamed_events(rows: list[Row]) -> list[Problem]:
    what = "the event has no label, so its span counts as not reviewed; name its class"
    return [Problem(row.where, what, fatal=False) for row in rows if row.event and not row.event.label]
