"""A project's spread between seeds, from the metrics of runs that differ in nothing else."""

import statistics
from collections.abc import Sequence
from typing import Any

from diffcrnn.pipelines.gate.runs import Run
from diffcrnn.pipelines.gate.settings import Calibration

DIGITS = 3


def calibration_from(metrics: Sequence[Any]) -> Calibration:
    runs = [Run(of_run, f"calibration run {number}") for number, of_run in enumerate(metrics, 1)]
    spread = {check.name: statistics.stdev(run.value(check) for run in runs) for check in runs[0].checks()}
    rounded = {name: float(f"{deviation:.{DIGITS}g}") for name, deviation in spread.items()}
    return Calibration(runs=len(runs), test_set=runs[0].test_set, spread=rounded)
