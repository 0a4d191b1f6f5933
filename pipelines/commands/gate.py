"""`diffcrnn gate`: find the baseline, make sure that the metrics are current, and compare the two."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import read_json
from diffcrnn.pipelines.gate.compare import Verdict, compare
from diffcrnn.pipelines.gate.freshness import refuse_stale
from diffcrnn.pipelines.params.file import PARAMS, load_params
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project.graph import DETECTOR, EVAL, TEST_METRICS


def _metrics_at(revision: str) -> Any:
    command = ["git", "show", "--end-of-options", f"{revision}:./{TEST_METRICS.as_posix()}"]
    shown = subprocess.run(command, capture_output=True, check=False)
    if shown.returncode:
        raise InputError(
            f"no baseline: {revision} is neither a file nor a git revision that has {TEST_METRICS}; "
            "commit a run's metrics first, and in CI fetch the history"
        )
    try:
        return json.loads(shown.stdout)
    except ValueError as error:
        raise InputError(f"{TEST_METRICS} at {revision}: not valid JSON ({error})") from None


def _rescored(revision: str) -> dict[str, Any]:
    """The metrics of a revision's detector, from DVC's cache or remote, on today's test set."""
    from dvc.api import DVCFileSystem
    from dvc.exceptions import DvcException

    from diffcrnn.detect.evaluation import evaluate

    with tempfile.TemporaryDirectory() as scratch:
        try:
            DVCFileSystem(rev=revision).get(DETECTOR.as_posix(), f"{scratch}/detector", recursive=True)
        except (DvcException, OSError) as error:
            raise InputError(
                f"cannot fetch the detector of {revision} ({error}); was it pushed with `dvc push`?"
            ) from None
        return evaluate(f"{scratch}/detector", EVAL / "test")


def gate(baseline: Path | str = "HEAD", metrics: Path | str = TEST_METRICS, *, rescore: bool = False) -> Verdict:
    """Compare metrics with those of a git revision or a file. Raises InputError where it cannot tell."""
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
    before = _metrics_at(str(baseline))
    if (
        rescore
        and isinstance(before, dict)
        and isinstance(current, dict)
        and before.get("test_set") != current.get("test_set")
    ):
        before = _rescored(str(baseline))
    return compare(before, current, params.gate)
