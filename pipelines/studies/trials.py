"""Running the project under other settings, without touching its workspace.

Trials run through `dvc repro` in a side project that shares the DVC cache, so that a stage which any earlier run has
done is not done again. Each trial's result is kept, so a series that was stopped resumes.
"""

import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Protocol

from diffcrnn.corpus import store
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import digest_json, read_json, write_json, write_text
from diffcrnn.corpus.support.inputs_lock import INPUTS_LOCK
from diffcrnn.corpus.support.settings import NAMES_DATA, NAMES_MODEL
from diffcrnn.pipelines.params.file import (
    PARAMS,
    keys_marked,
    load_params,
    lookup,
    render_params,
    validate,
    with_overrides,
)
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project import copies, dvc_file, graph, locations, stamps

HOME = graph.CACHE / "trials"
Part = Literal["validation", "test"]  # of the data, on which a trial is scored


def trial_params(overrides: Mapping[str, Any]) -> Params:
    """The project's settings with overrides, and with paths that hold from the side project too."""
    values = validate(with_overrides(load_params().model_dump(mode="json"), overrides)).model_dump(mode="json")

    def anchored(name: Any) -> Any:
        if isinstance(name, dict):  # a set with its options
            return name | {"path": anchored(name["path"])}
        return str(Path(name).resolve()) if name and not locations.is_named(name) and Path(name).exists() else name

    values["data"]["train"] = list(map(anchored, values["data"]["train"]))
    keys = keys_marked(NAMES_DATA) + keys_marked(NAMES_MODEL)
    return validate(with_overrides(values, {key: anchored(lookup(values, key)) for key in keys}))


def _holding_out(params: Params, on: Part) -> Params:
    """A detector that is scored on the validation data must not end its training on it."""
    if on == "test":
        return params
    return params.model_copy(update={"train": params.train.model_copy(update={"learn_validation": False})})


def _side_project(params: Params, assignments: Any) -> Path:
    from dvc.repo import Repo

    folder = HOME / "project"
    with Repo() as project:
        cache = project.cache.local_cache_dir
    (folder / ".dvc").mkdir(parents=True, exist_ok=True)
    with Repo(str(folder), uninitialized=True, config={"core": {"no_scm": True}}) as side, side.config.edit() as config:
        config["core"] = {"no_scm": "true", "analytics": "false", "check_update": "false"}
        config["cache"] = {"dir": cache}
    for file in filter(Path.is_file, (dvc_file.DVC_YAML, INPUTS_LOCK)):
        shutil.copyfile(file, folder / file)
    for copy in map(copies.set_aside, locations.absent(params.data)):
        if not (folder / copy).is_dir():
            copies.link_folder(copy, folder / copy)
    write_text(folder / PARAMS, render_params(params))
    write_json(folder / graph.ASSIGNMENTS, assignments)
    return folder


def _reproduce(folder: Path, stage: str) -> None:
    if subprocess.run([sys.executable, "-m", "dvc", "repro", stage], cwd=folder, stdout=sys.__stderr__).returncode:
        raise InputError("a trial failed, for the reason above; finished trials are kept")


def _on_test(folder: Path) -> dict[str, Any]:
    _reproduce(folder, "evaluate")
    tested = store.load(folder / graph.EVAL / "test")
    detected = read_dataset(folder / graph.EVALUATION / "events.tsv", audio_required=False)
    found = {recording.name: recording.events for recording in detected.recordings}
    return {
        "metrics": read_json(folder / graph.TEST_METRICS),
        "reference": [r.within_reviewed(r.events) for r in tested],
        "estimate": [r.within_reviewed(found.get(r.name, ())) for r in tested],
    }


def _on_validation(folder: Path) -> dict[str, Any]:
    from diffcrnn.detect.detector import Detector  # loads torch
    from diffcrnn.detect.evaluation import measure, run_detector
    from diffcrnn.detect.robustness import under_conditions

    _reproduce(folder, "eval_sets")
    if not (recordings := store.load(folder / graph.EVAL / "validation")):
        raise InputError("this project has no validation data with onsets and offsets; add some, or use --on test")
    _reproduce(folder, "train")
    detector = Detector.load(folder / graph.DETECTOR)
    return {
        "metrics": measure(run_detector(detector, recordings), detector.classes, under_conditions(detector, recordings))
    }


def run_trial(params: Params, on: Part = "test") -> dict[str, Any]:
    """The `metrics`. On the test set, also the `reference` and `estimate` events of each recording."""
    params = _holding_out(params, on)
    assignments = read_json(graph.ASSIGNMENTS) if graph.ASSIGNMENTS.is_file() else {}
    stage_stamps = [stamps.stamp(stage, params) for name, stage in graph.STAGES.items() if name != "report"]
    result = HOME / f"{digest_json([stage_stamps, assignments, on])}.json"
    if not result.is_file():
        dvc_file.refuse_outdated()
        write_json(result, (_on_test if on == "test" else _on_validation)(_side_project(params, assignments)))
    return read_json(result)


class Trial(Protocol):
    """One run of a study. Runs can be compared if their steps and split are the same."""

    steps: int
    split: str
    identity: str  # of all its settings

    def metrics(self) -> dict[str, Any]: ...


class PipelineTrial:
    def __init__(self, params: Params, on: Part) -> None:
        self.params, self.steps, self.split = params, params.train.steps, params.split.model_dump_json()
        self.identity, self.on = _holding_out(params, on).model_dump_json(), on

    def metrics(self) -> dict[str, Any]:
        return run_trial(self.params, self.on)["metrics"]
