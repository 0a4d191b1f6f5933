"""The `mix` section of params.yaml."""

from typing import Annotated, Literal

from pydantic import Field, PlainSerializer, PlainValidator

from diffcrnn.augment.mixer.distributions import Distribution
from diffcrnn.corpus.support.settings import Settings

MAX_SCENE_SECONDS = 3600
MAX_ITEMS = 100_000_000


def _within(lowest: float, highest: float) -> PlainValidator:
    return PlainValidator(lambda spec: Distribution.parse(spec, lowest, highest))


_AS_WRITTEN = PlainSerializer(lambda distribution: distribution.spec)
Count = Annotated[Distribution, _within(0, 10_000), _AS_WRITTEN]
Onset = Annotated[Distribution, _within(0, MAX_SCENE_SECONDS), _AS_WRITTEN]
Duration = Annotated[Distribution, _within(0.001, MAX_SCENE_SECONDS), _AS_WRITTEN]
Ratio = Annotated[Distribution, _within(-40, 80), _AS_WRITTEN]
Level = Annotated[Distribution, _within(-80, 0), _AS_WRITTEN]
Semitones = Annotated[Distribution, _within(-24, 24), _AS_WRITTEN]
Stretch = Annotated[Distribution, _within(0.25, 4), _AS_WRITTEN]
Decay = Annotated[Distribution, _within(0.02, 20), _AS_WRITTEN]


class ClassOverride(Settings):
    """What differs for one class. Anything left out follows the section."""

    weight: float = Field(1.0, ge=0)
    generated_share: float | None = Field(None, ge=0, le=1)
    onset: Onset | None = None
    duration: Duration | None = None
    snr_db: Ratio | None = None
    pitch_semitones: Semitones | None = None
    stretch: Stretch | None = None


class ReverbSettings(Settings):
    share: float = Field(0.0, ge=0, le=1, description="Share of scenes whose events sound in a room.")
    rt60: Decay = Field(
        Distribution.parse([0.2, 0.8]), description="Decay time in seconds, where there are no data.impulse_responses."
    )
    wet_db: Ratio = Field(Distribution.parse([-12, 0]), description="Energy of a synthetic tail over the direct sound.")


class MixSettings(Settings):
    count: int = Field(600, ge=0, le=MAX_ITEMS, description="Items in the corpus. At 0 there is none.")
    scene_seconds: float = Field(10.0, ge=0.05, le=MAX_SCENE_SECONDS, description="Length of every item.")
    generated_share: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Share of generated events. Null: the fewer a class's recordings, the more. 0: no generator.",
    )
    pair_share: float = Field(0.1, ge=0, le=1, description="Share of items that are pairs of events, not scenes.")
    pair_mixing: Literal["pressure", "random"] = Field(
        "pressure", description="Weights of a pair: `pressure` (eq. 3.5), or `random` as a control."
    )
    level: Literal["pressure", "lufs"] = Field("pressure", description="How levels are measured: `pressure` or `lufs`.")
    events: Count | None = Field(None, description="Events in a scene. Null: fitted, or 1 to 9 in ten seconds.")
    onset: Onset | None = Field(None, description="Onset in seconds. Null: anywhere that the event fits.")
    duration: Duration | None = Field(
        None, description="Seconds cut from a source, before stretching. Null: fitted, or 0.5 to 4."
    )
    snr_db: Ratio | None = Field(None, description="Level of an event over the background. Null: fitted, or 6 to 30.")
    bouts: bool | None = Field(
        None,
        description="Whether events cut from recordings come in their original runs, which `events` then counts. "
        "Null: unless you set their number, times or overlap.",
    )
    recorded_levels: bool | None = Field(
        None,
        description="Whether those events stand as far over the background, in their own bands, as they did when "
        "recorded. Null: unless you set `snr_db` or `level`.",
    )
    background_db: Level = Field(Distribution.parse(-50), description="Level of the background; LUFS for `lufs`.")
    pitch_semitones: Semitones | None = Field(None, description="Pitch shift. [0, 0] is off. Null: fitted, or [-3, 3].")
    stretch: Stretch = Field(Distribution.parse([0.8, 1.2]), description="Factor on the length. [1, 1] is off.")
    eq_db: float = Field(0.0, ge=0, le=30, description="Largest boost or cut of an event's random equaliser.")
    fade_seconds: float = Field(0.002, ge=0, description="Fade at each end of an event, at most half its length.")
    reverb: ReverbSettings = ReverbSettings()
    recorder_share: float = Field(
        0.0,
        ge=0,
        le=1,
        description="Share of scenes through a poor recorder: its filters, gain and dropouts.",
    )
    gap_seconds: float | None = Field(
        None, ge=0, description="The longest pause that still belongs to one event. Null: fitted, or 1."
    )
    max_polyphony: int | None = Field(None, ge=1, description="Most events at one time. Null: no limit.")
    same_class_overlap: bool = Field(True, description="Whether events of one class may overlap.")
    balance: Literal["classes", "sources"] = Field(
        "classes", description="What is equally likely: all `classes`, or all `sources`."
    )
    classes: dict[str, ClassOverride] = Field(
        {}, description="By class: weight, generated_share, onset, duration, snr_db, pitch_semitones, stretch."
    )
    stems: Literal["none", "trimmed", "full"] = Field(
        "none", description="Each sound as a file too: `none`, `trimmed` to its span, or `full` length."
    )
    jams: bool = Field(False, description="Also write each item's labels as JAMS.")
    audio_format: Literal["wav", "flac"] = Field("wav", description="`wav` or `flac`, both 16-bit.")
    storage: Literal["files", "shards"] = Field("files", description="`files`, or WebDataset `shards`.")
