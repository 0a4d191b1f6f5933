"""Finding a baseline, knowing stale metrics, and writing a calibration."""

import json
from pathlib import Path

import pytest
import simulated
from builders import run, write_clips, write_text
from typer.testing import CliRunner

import diffcrnn
from diffcrnn.corpus import heard, store
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.pipelines.cli.gate import app
from diffcrnn.pipelines.commands.gate import calibrate
from diffcrnn.pipelines.gate import baselines
from diffcrnn.pipelines.params.editing import write_setting
from diffcrnn.pipelines.params.file import PARAMS, load_params, parse_yaml, render_params
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project import graph
from diffcrnn.pipelines.studies import trials


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_branch_that_only_the_remote_has_is_a_baseline_from_a_subfolder_too(monkeypatch):
    write_text(Path("origin/sound/metrics/test.json"), json.dumps(simulated.Project().run(0)))
    for command in ("init -qb main", "add .", "commit -qm run", "checkout -qb feature", "clone -q . ../clone"):
        run("git", *command.split(), cwd="origin")
    monkeypatch.chdir("clone/sound")
    assert diffcrnn.gate("main").passed
    with pytest.raises(InputError, match="no baseline"):
        diffcrnn.gate("mian")


def test_a_baseline_that_has_heard_the_test_audio_or_cannot_say_is_not_rescored():
    clips, model = read_dataset(write_clips(Path("clips"), 2)).recordings, Path("model")
    store.save(clips[:2], graph.SPLITS / "test")
    with pytest.raises(InputError, match="no record"):
        baselines.refuse_if_heard(model, "main")
    heard.record(model, clips[2:])
    baselines.refuse_if_heard(model, "main")
    heard.record(model, clips[1:])
    with pytest.raises(InputError, match="has heard 1 of"):
        baselines.refuse_if_heard(model, "main")


def test_calibrating_runs_seeds_and_keeps_every_other_line(monkeypatch):
    project, seeds = simulated.Project(20), []
    monkeypatch.setattr(trials, "run_trial", lambda p, _: seeds.append(p.seed) or {"metrics": project.run(p.seed)})
    before = write_text(PARAMS, "# Mine\n" + render_params(Params(seed=7))).read_text().splitlines()
    assert (
        "segment.f1" in CliRunner().invoke(app, ["gate", "--calibrate", "--seeds", "3"], catch_exceptions=False).stdout
    )
    assert load_params().gate.calibration.runs == 3
    written = calibrate(4)  # which replaces the first
    assert load_params().gate.calibration.model_dump() == written
    assert (seeds[-4:], written["runs"]) == ([7, 8, 9, 10], 4)
    (changed,) = set(before) - set(PARAMS.read_text().splitlines())
    assert changed.partition("#")[2] in PARAMS.read_text()


@pytest.mark.parametrize(
    "text",
    [
        "seed: 1 # é, kept",
        "gate: {} # kept\nseed: 1\n",
        "gate: {class_tolerance: 0.1} # kept\n",
        "gate: # kept\r\n    class_tolerance: 0.1\r\n",
        "gate:\n  calibration:\n    runs: 2\n    spread:\n      a: 1\n  # kept\n  tolerance: {}\n",
        "gate:\n  calibration:\n# kept\nseed: 1\n",
    ],
)
def test_a_setting_is_written_into_any_layout(text):
    value = {"runs": 3, "spread": {"segment.f1 of a: b # c": 1e-05}}
    write_setting("gate", "calibration", value, write_text(PARAMS, text))
    after = PARAMS.read_bytes().decode()
    assert parse_yaml(after, PARAMS)["gate"]["calibration"] == value
    assert "kept" in after
    assert after.count("\r") == after.count("\n") * ("\r" in text)
