"""Telling a regression from noise."""

import math
from collections.abc import Iterator
from typing import Any

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.detect.metrics.registry import METRICS, value_at
from diffcrnn.pipelines.gate.runs import Check, Run
from diffcrnn.pipelines.gate.settings import GateSettings
from diffcrnn.pipelines.gate.tolerances import Noise
from diffcrnn.pipelines.gate.verdict import Comparison, Verdict

CONDITIONS = "conditions.mean_f1"


def _comparison(noise: Noise, chosen: float | None) -> Comparison:
    """A tolerance that the user has `chosen` takes the place of the noise."""
    check = noise.check
    before, now = noise.baseline.value(check), noise.current.value(check)
    if chosen is None:
        sampling = noise.sampling()
        tolerance, at_zero = noise.tolerance(sampling), noise.tolerance(noise.sampling(collapsed=True))
        explained = noise.by_chance(sampling) if noise.seed_spread is None else tolerance
    else:
        tolerance = at_zero = explained = chosen
    can_fail = math.isfinite(tolerance) if check.metric.lower_is_better else before > max(tolerance, at_zero)
    return Comparison(check.name, check.metric, before, now, tolerance, explained, can_fail)


def _refuse_other_test_set(baseline: Run, current: Run) -> None:
    if (baseline.test_set is None) != (current.test_set is None):
        raise InputError(
            "only one side names its test set, so the other may be of another test set; "
            "make both with `diffcrnn evaluate --json`, or both with `diffcrnn score --json`"
        )
    if baseline.test_set != current.test_set:
        raise InputError(
            "the baseline was scored on another test set; use --rescore, or commit these metrics as the baseline"
        )
    if baseline.test_set is None and baseline.events and current.events and baseline.events != current.events:
        raise InputError("the baseline was scored on another test set; score both against the same reference")
    if baseline.tally and current.tally and len(baseline.tally) != len(current.tally):
        raise InputError("the two sides have `counts` for different recordings; score both again")


def _same_conditions(baseline: Run, current: Run) -> bool:
    before, now = (value_at(run.metrics, "conditions", "f1") for run in (baseline, current))
    both_named = isinstance(before, dict) and isinstance(now, dict)
    return "conditions" in current.metrics and (not both_named or before.keys() == now.keys())


def _notes(noises: list[Noise], baseline: Run, current: Run, settings: GateSettings) -> Iterator[str]:
    if settings.calibration is None:
        yield "Not calibrated, so only large changes fail. `diffcrnn gate --calibrate` measures this project's noise."
    elif settings.calibration.test_set != current.test_set or any(noise.seed_spread is None for noise in noises):
        yield "The calibration is of another test set, or lacks some checks. Run `diffcrnn gate --calibrate` again."
    for run in (baseline, current):
        if not run.tally:
            yield f"There are no counts for each recording in {run.title}, so the noise is unpaired, and wider."
            break
    if "conditions" in baseline.metrics and not _same_conditions(baseline, current):
        yield f"{CONDITIONS} is not checked: the two runs were not scored under the same conditions."


def compare(baseline_metrics: Any, current_metrics: Any, settings: GateSettings) -> Verdict:
    baseline, current = Run(baseline_metrics, "the baseline"), Run(current_metrics, "the metrics")
    checked = [name for name, metric in METRICS.items() if metric.allowance]
    if unknown := sorted(settings.tolerance.keys() - set(checked)):
        raise InputError(f"gate.tolerance.{unknown[0]}: no such metric; the metrics are {', '.join(checked)}")
    checks = [check for check in baseline.checks() if check.name != CONDITIONS or _same_conditions(baseline, current)]
    if baseline.test_set == current.test_set:
        for check in checks:  # a missing value is the plainest thing to be told
            baseline.value(check), current.value(check)
    _refuse_other_test_set(baseline, current)

    def chosen(check: Check) -> float | None:
        return settings.tolerance.get(check.name) if check.label is None else settings.class_tolerance

    overall = sum(check.label is None for check in checks)
    noises = [
        Noise(check, baseline, current, settings.calibration, overall if check.label is None else len(checks) - overall)
        for check in checks
    ]
    comparisons = [_comparison(noise, chosen(noise.check)) for noise in noises]
    return Verdict(comparisons, list(_notes(noises, baseline, current, settings)))
