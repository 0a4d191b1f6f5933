"""Running the project under other settings, without touching its workspace.

Trials run through `dvc repro` in a side project that shares the DVC cache, so that a stage which any earlier run has
done is not done again. Each trial's result is kept, so a series that was stopped resumes.
"""

import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from diffcrnn.corpus import store
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import digest_json, read_json, write_json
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
from diffcrnn.pipelines.project import graph, locations, stamps

HOME = graph.CACHE / "trials"


def trial_params(overrides: Mapping[str, Any]) -> Params:
    """The project's settings with overrides, and with paths that hold from the side project too."""
    values = validate(with_overrides(load_params().model_dump(mode="json"), overrides)).model_dump(mode="json")

    def anchored(name: str | None) -> str | None:
        return str(Path(name).resolve()) if name and not locations.is_named(name) and Path(name).exists() else name

    for entry in values["data"]["train"]:
        entry["path"] = anchored(entry["path"])
    keys = keys_marked(NAMES_DATA) + keys_marked(NAMES_MODEL)
    return validate(with_overrides(values, {key: anchored(lookup(values, key)) for key in keys}))


def _side_project() -> Path:
    from dvc.repo import Repo

    folder = HOME / "project"
    with Repo() as own:
        cache = own.cache.local_cache_dir
    (folder / ".dvc").mkdir(parents=True, exist_ok=True)
    with Repo(str(folder), uninitialized=True, config={"core": {"no_scm": True}}) as side, side.config.edit() as config:
        config["core"] = {"no_scm": "true", "analytics": "false", "check_update": "false"}
        config["cache"] = {"dir": cache}
    shutil.copyfile("dvc.yaml", folder / "dvc.yaml")
    return folder


def run_trial(params: Params) -> dict[str, Any]:
    """The test `metrics`, and the `reference` and `estimate` events of each test recording."""
    assignments = read_json(graph.ASSIGNMENTS) if graph.ASSIGNMENTS.is_file() else {}
    own = [stamps.stamp(stage, params) for name, stage in graph.STAGES.items() if name not in ("snapshot", "report")]
    result = HOME / f"{digest_json([stamps.source_stamp(params), own, assignments])}.json"
    if not result.is_file():
        folder = _side_project()
        (folder / PARAMS).write_text(render_params(params), "utf-8")
        write_json(folder / graph.ASSIGNMENTS, assignments)
        if subprocess.run(
            [sys.executable, "-m", "dvc", "repro", "evaluate"], cwd=folder, stdout=sys.__stderr__
        ).returncode:
            raise InputError("a trial failed, for the reason above; finished trials are kept")
        tested = store.load(folder / graph.EVAL / "test")
        detected = read_dataset(folder / graph.EVALUATION / "events.tsv", audio_required=False)
        found = {recording.name: recording.events for recording in detected.recordings}
        events = {
            "reference": [r.within_reviewed(r.events) for r in tested],
            "estimate": [r.within_reviewed(found[r.name]) for r in tested],
        }
        write_json(result, {"metrics": read_json(folder / graph.TEST_METRICS), **events})
    return read_json(result)


class Trial(Protocol):
    """One run of a study. Runs can be compared if their steps and split are the same."""

    steps: int
    split: str
    identity: str  # of all its settings

    def metrics(self) -> dict[str, Any]: ...


class PipelineTrial:
    def __init__(self, params: Params) -> None:
        self.params, self.steps, self.split = params, params.train.steps, params.split.model_dump_json()
        self.identity = params.model_dump_json()

    def metrics(self) -> dict[str, Any]:
        return run_trial(self.params)["metrics"]
