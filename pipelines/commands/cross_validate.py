"""`diffcrnn cross-validate`: every fold of the data in turn as the test set."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.detect.metrics.summary import event_metrics
from diffcrnn.pipelines.project.sources import load_sources
from diffcrnn.pipelines.studies.trials import run_trial, trial_params


def cross_validate(*, settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Metrics of the project in the current folder, from counts pooled over folds. `folds` has each fold's.

    >>> pooled = diffcrnn.cross_validate(settings={"data.train": "folds", "train.steps": 500})
    >>> list(pooled["folds"])
    ['1', '2']
    """
    overrides = {**(settings or {}), "data.test": None}
    with tempfile.TemporaryDirectory() as scratch:
        names = {recording.fold for recording in load_sources(trial_params(overrides).data, Path(scratch)).train} - {""}
    if len(names) < 2 or not all(name.isdigit() for name in names):
        raise InputError("data.train: cross-validation needs numbered folds; add a `fold` column to metadata.csv")
    trials = {fold: run_trial(trial_params(overrides | {"split.fold": int(fold)})) for fold in sorted(names, key=int)}
    reference, estimate = (
        [[Event(*event) for event in events] for trial in trials.values() for events in trial[side]]
        for side in ("reference", "estimate")
    )
    return event_metrics(reference, estimate) | {"folds": {fold: trial["metrics"] for fold, trial in trials.items()}}
