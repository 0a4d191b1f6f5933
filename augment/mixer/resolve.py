"""Settings left open are filled from the profile of the user's recordings, or else with defaults."""

from collections.abc import Mapping
from typing import Any

from diffcrnn.augment.bank.profile import DEFAULT_GAP
from diffcrnn.augment.mixer.settings import ClassOverride, MixSettings
from diffcrnn.corpus.support.errors import InputError

# A generator is taken to be worth this many recordings of a class. So a class with 3 gets 57 % of its events from it.
GENERATOR_WORTH = 4


def resolve(settings: MixSettings, profile: dict[str, Any], classes: Mapping[str, int]) -> MixSettings:
    """Settings with nothing left open but onsets. `classes` has the number of real recordings of each."""
    if not classes:
        raise InputError("no class is ever heard alone, so there is nothing to mix; add isolated clips")
    for label in settings.classes:
        if label not in classes:
            raise InputError(f"mix.classes.{label}: no such class to mix; the classes are {', '.join(classes)}")
    if not any(settings.classes.get(label, ClassOverride()).weight for label in classes):
        raise InputError("mix.classes: every class has weight 0; give at least one a weight")
    if settings.onset and settings.onset.low >= settings.scene_seconds:
        raise InputError(f"mix.onset: every onset is past the end of a {settings.scene_seconds:g} s scene")
    if settings.bouts and (settings.onset or settings.max_polyphony or not settings.same_class_overlap):
        raise InputError("mix.bouts: a run keeps its own times; set it to false, or leave onsets and overlap free")
    if settings.recorded_levels and settings.level != "pressure":
        raise InputError("mix.recorded_levels: needs mix.level: pressure")
    seconds, values = settings.scene_seconds, settings.model_dump()
    lifted = "bouts_a_second" in profile
    timing = (settings.events, settings.onset, settings.duration, settings.max_polyphony)
    bouts = lifted and settings.same_class_overlap and all(value is None for value in timing)
    bouts = bouts if settings.bouts is None else settings.bouts
    density = profile.get("bouts_a_second" if bouts else "events_a_second")
    ratios = profile.get("snr_db", {}).get(settings.level)
    fitted = {
        "events": {"choice": [min(10_000, round(rate * seconds, 3)) for rate in density]}
        if density
        else [max(1, round(seconds / 10)), max(2, round(0.9 * seconds))],
        "duration": [0.5, 4],
        "snr_db": {"choice": [min(80, ratio) for ratio in ratios]} if ratios else [6, 30],
        "gap_seconds": profile.get("gap_seconds", DEFAULT_GAP),
        "pitch_semitones": [-3, 3],
        "bouts": bouts,
        "recorded_levels": lifted and settings.snr_db is None and settings.level == "pressure",
    }
    by_class: dict[str, dict[str, Any]] = {
        "duration": {
            label: {"choice": [min(max(duration, 0.01), seconds) for duration in durations]}
            for label, durations in profile.get("duration", {}).items()
        },
        "pitch_semitones": {label: [-most, most] for label, most in profile.get("pitch_semitones", {}).items()},
        "generated_share": {
            label: round(GENERATOR_WORTH / (GENERATOR_WORTH + recordings), 3) for label, recordings in classes.items()
        },
    }
    for key, fitted_by_class in by_class.items():
        for label, value in fitted_by_class.items() if values[key] is None else ():
            if label in classes and values["classes"].setdefault(label, {}).get(key) is None:
                values["classes"][label][key] = value
    return MixSettings(**values | {key: value for key, value in fitted.items() if values[key] is None})
