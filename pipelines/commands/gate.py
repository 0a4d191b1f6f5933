"""`diffcrnn gate`: find the baseline, make sure that the metrics are current, and compare the two."""

from pathlib import Path
from typing import Any

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import read_json
from diffcrnn.corpus.support.progress import notice
from diffcrnn.detect.metrics.registry import value_at
from diffcrnn.pipelines.gate import baselines
from diffcrnn.pipelines.gate.calibration import calibration_from
from diffcrnn.pipelines.gate.compare import compare
from diffcrnn.pipelines.gate.freshness import refuse_stale
from diffcrnn.pipelines.gate.verdict import Verdict
from diffcrnn.pipelines.params.editing import write_setting
from diffcrnn.pipelines.params.file import PARAMS, load_params
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project.graph import TEST_METRICS

FEWEST_SEEDS = 3  # from two, the spread is so uncertain that next to nothing could fail


def gate(baseline: Path | str = "HEAD", metrics: Path | str = TEST_METRICS, *, rescore: bool = False) -> Verdict:
    """Compare metrics with those of a git revision or a file. Raises InputError where it cannot tell.

    With `rescore`, a revision that was scored on another test set is scored again on today's.

    >>> import shutil
    >>> copy = shutil.copy("metrics/test.json", "copy.json")
    >>> diffcrnn.gate(baseline="metrics/test.json", metrics=copy).passed
    True
    """
    metrics, params = Path(metrics), load_params() if PARAMS.is_file() else Params()
    if not metrics.is_file():
        raise InputError(f"{metrics}: no such file; run `dvc repro` first")
    current = read_json(metrics)
    if PARAMS.is_file() and metrics.resolve() == TEST_METRICS.resolve():
        refuse_stale(params)
    if Path(baseline).is_file():
        if rescore:
            raise InputError("--rescore needs a git revision as the baseline, to find its model")
        return compare(read_json(Path(baseline)), current, params.gate)
    before = baselines.metrics_at(str(baseline))
    if rescore and value_at(before, "test_set") != value_at(current, "test_set"):
        before = baselines.rescored(str(baseline))
    return compare(before, current, params.gate)


def calibrate(seeds: int = 5) -> dict[str, Any]:
    """Run the project in the current folder with several seeds, and write their spread into its params.yaml.

    The runs take place beside the project, as a study's do, and its own seed is the first.

    >>> "segment.f1" in diffcrnn.calibrate(seeds=5)["spread"]
    True
    """
    from diffcrnn.pipelines.studies import trials

    if seeds < FEWEST_SEEDS:
        raise InputError(f"calibrating needs at least {FEWEST_SEEDS} seeds")
    first, runs = load_params().seed, []
    for number in range(seeds):
        notice(f"Calibrating: run {number + 1} of {seeds}")
        runs.append(trials.run_trial(trials.trial_params({"seed": first + number}), "test")["metrics"])
    calibration = calibration_from(runs).model_dump()
    write_setting("gate", "calibration", calibration)
    return calibration
