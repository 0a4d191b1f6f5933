"""Telling a regression from noise. docs/gate.md gives the method."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.pipelines.gate.settings import GateSettings
from diffcrnn.pipelines.tables import markdown

# The standard deviation of each metric between seeds: the larger of the demo's and ESC-10's, rounded up.
SEED_SPREAD = {
    "segment.f1": 0.006,
    "segment.macro_f1": 0.006,
    "segment.error_rate": 0.012,
    "event.f1": 0.026,
    "event.macro_f1": 0.024,
    "event.error_rate": 0.079,
    "psds1": 0.02,
    "psds2": 0.017,
}
CLASS_SEED_SPREAD = 0.032  # of the least steady class
DEVIATIONS = 3.0
CLASS_DEVIATIONS = 3.5  # more, since many classes are tested at once
SAMPLING_WEIGHT = 0.5  # both runs hear the same recordings, so much of the sampling error is common to them
COLLAPSE = 0.5  # a class may never lose this share of its F1 by default, however noisy it is
INTERVAL_DEVIATIONS = 3.92  # in a 95 % interval


@dataclass(frozen=True)
class Comparison:
    name: str
    baseline: float
    current: float
    tolerance: float
    lower_is_better: bool = False

    @property
    def gain(self) -> float:
        return (self.current - self.baseline) * (-1 if self.lower_is_better else 1)

    @property
    def result(self) -> str:
        return "REGRESSION" if self.gain < -self.tolerance else "better" if self.gain > self.tolerance else "ok"


@dataclass(frozen=True)
class Verdict:
    comparisons: list[Comparison]

    @property
    def regressions(self) -> list[Comparison]:
        return [comparison for comparison in self.comparisons if comparison.result == "REGRESSION"]

    @property
    def passed(self) -> bool:
        return not self.regressions

    def markdown(self) -> str:
        rows = (
            (
                c.name,
                f"{c.baseline:.3f}",
                f"{c.current:.3f}",
                f"{c.current - c.baseline:+.3f}",
                f"{c.tolerance:.3f}",
                c.result,
            )
            for c in self.comparisons
        )
        last = (
            "No regression."
            if self.passed
            else f"Regression in {len(self.regressions)} of {len(self.comparisons)} metrics."
        )
        return f"{markdown(('metric', 'baseline', 'current', 'change', 'tolerance', 'result'), rows)}\n\n{last}"


def _at(values: Any, *keys: str) -> Any:
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values


def _number(values: Any, keys: list[str], side: str) -> float:
    value = _at(values, *keys)
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(
            f"{side}: {'.'.join(keys)} is {'missing' if value is None else repr(value)}, so it cannot be compared"
        )
    return float(value)


def _noise(seed_spread: float, interval: Any) -> float:
    """The standard deviation of the difference between two runs."""
    low, high = (_at(interval, end) or 0.0 for end in ("low", "high"))
    sampling = (high - low) / INTERVAL_DEVIATIONS
    return math.sqrt(2) * max(seed_spread, SAMPLING_WEIGHT * sampling)


def _comparisons(baseline: Any, current: Any, settings: GateSettings) -> Iterator[Comparison]:
    for name, spread in SEED_SPREAD.items():
        keys = name.split(".")
        if len(keys) == 2 or name in baseline:  # PSDS exists only where there were scores
            before, now = _number(baseline, keys, "the baseline"), _number(current, keys, "the metrics")
            usual = DEVIATIONS * _noise(spread, _at(baseline, keys[0], "intervals", keys[-1]))
            yield Comparison(name, before, now, settings.tolerance.get(name, usual), name.endswith("error_rate"))
    for label, own in (_at(baseline, "segment", "classes") or {}).items():
        if _at(own, "support"):
            keys = ["segment", "classes", label, "f1"]
            before, now = _number(baseline, keys, "the baseline"), _number(current, keys, "the metrics")
            noise = CLASS_DEVIATIONS * _noise(CLASS_SEED_SPREAD, own.get("f1_interval"))
            usual = min(noise, max(COLLAPSE * before, CLASS_DEVIATIONS * _noise(CLASS_SEED_SPREAD, None)))
            tolerance = usual if settings.class_tolerance is None else settings.class_tolerance
            yield Comparison(f"segment.f1 of {label}", before, now, tolerance)


def compare(baseline: Any, current: Any, settings: GateSettings) -> Verdict:
    if not isinstance(baseline, dict) or not isinstance(current, dict):
        raise InputError("the baseline or the metrics are not in the form of metrics/test.json")
    if unknown := sorted(settings.tolerance.keys() - SEED_SPREAD.keys()):
        raise InputError(f"gate.tolerance.{unknown[0]}: no such metric; the metrics are {', '.join(SEED_SPREAD)}")
    if baseline.get("test_set") != current.get("test_set"):
        raise InputError(
            "the baseline was scored on another test set; use --rescore, or commit these metrics as the baseline"
        )
    return Verdict(list(_comparisons(baseline, current, settings)))
