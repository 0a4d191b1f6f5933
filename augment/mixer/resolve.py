"""Settings left open are filled from the profile of the user's recordings, or else with defaults."""

from collections.abc import Collection
from typing import Any

from diffcrnn.augment.bank.profile import DEFAULT_GAP
from diffcrnn.augment.mixer.settings import ClassOverride, MixSettings
from diffcrnn.corpus.support.errors import InputError


def resolve(settings: MixSettings, profile: dict[str, Any], classes: Collection[str]) -> MixSettings:
    """Settings in which events, duration, snr_db and gap_seconds are all given."""
    if not classes:
        raise InputError("no class is ever heard alone, so there is nothing to mix; add isolated clips")
    for label in settings.classes:
        if label not in classes:
            raise InputError(f"mix.classes.{label}: no such class to mix; the classes are {', '.join(classes)}")
    if not any(settings.classes.get(label, ClassOverride()).weight for label in classes):
        raise InputError("mix.classes: every class has weight 0; give at least one a weight")
    if settings.onset and settings.onset.low >= settings.scene_seconds:
        raise InputError(f"mix.onset: every onset is past the end of a {settings.scene_seconds:g} s scene")
    seconds, values = settings.scene_seconds, settings.model_dump()
    density, ratios = profile.get("events_a_second"), profile.get("snr_db", {}).get(settings.level)
    fitted = {
        "events": {"choice": [min(10_000, round(rate * seconds, 3)) for rate in density]}
        if density
        else [max(1, round(seconds / 10)), max(2, round(0.9 * seconds))],
        "duration": [0.5, 4],
        "snr_db": {"choice": [min(80, ratio) for ratio in ratios]} if ratios else [6, 30],
        "gap_seconds": profile.get("gap_seconds", DEFAULT_GAP),
    }
    if settings.duration is None:
        for label, durations in profile.get("duration", {}).items():
            if label in classes and values["classes"].setdefault(label, {}).get("duration") is None:
                values["classes"][label]["duration"] = {"choice": [min(max(d, 0.01), seconds) for d in durations]}
    return MixSettings(**values | {key: value for key, value in fitted.items() if values[key] is None})
