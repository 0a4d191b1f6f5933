"""Every random choice behind one item. Rendering a recipe involves no chance. Times are in samples."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from diffcrnn.augment.levels import Measure
from diffcrnn.corpus.units import Decibels


class Placement(NamedTuple):
    source: str
    label: str
    source_start: int
    source_length: int
    onset: int
    length: int  # in the scene, after stretching
    snr_db: Decibels = 0.0
    pitch_semitones: float = 0.0
    eq_db: tuple[float, ...] = ()
    in_context: bool = False  # whether its time or level was matched to the rest of this scene


@dataclass(frozen=True)
class Background:
    source: str
    source_start: int
    level_db: Decibels


@dataclass(frozen=True)
class Room:
    source: str | None  # an impulse response in the bank; None for a synthetic one
    rt60: float = 0.0
    wet_db: Decibels = 0.0
    seed: int = 0


@dataclass(frozen=True)
class Recorder:
    response_db: tuple[Decibels, ...]  # of its microphone
    low_hz: int | None = None
    high_hz: int | None = None
    compression: float = 0.0  # the share, in decibels, of a loud moment's excess that its gain control takes away
    clipped_db: Decibels = 0.0  # cut from the peak
    dropouts: tuple[tuple[int, int], ...] = ()

    @staticmethod
    def from_json(entry: dict[str, Any]) -> "Recorder":
        sequences: dict[str, Any] = {
            "response_db": tuple(entry["response_db"]),
            "dropouts": tuple(map(tuple, entry["dropouts"])),
        }
        return Recorder(**entry | sequences)


@dataclass(frozen=True)
class Recipe:
    index: int
    kind: Literal["scene", "pair"]
    length: int
    measure: Measure
    fade: int
    events: tuple[Placement, ...]
    background: Background | None = None
    room: Room | None = None
    random_share: float | None = None  # a pair's p where it is drawn, and not given by eq. 3.5
    recorder: Recorder | None = None

    def to_json(self) -> dict[str, Any]:
        parts = {name: vars(part) for name in ("background", "room", "recorder") if (part := getattr(self, name))}
        return vars(self) | parts | {"events": [event._asdict() for event in self.events]}

    @staticmethod
    def from_json(entry: dict[str, Any]) -> "Recipe":
        parts: dict[str, Any] = {
            "events": tuple(Placement(**event | {"eq_db": tuple(event["eq_db"])}) for event in entry["events"]),
            "background": entry["background"] and Background(**entry["background"]),
            "room": entry["room"] and Room(**entry["room"]),
            "recorder": entry.get("recorder") and Recorder.from_json(entry["recorder"]),
        }
        return Recipe(**entry | parts)
