"""A small project through real DVC, generator included."""

import json
import re
import shutil
import signal
import subprocess
import time

import pytest
from builders import ENVIRONMENT, TINY, TINY_GENERATOR, contents, run, write_call, write_clips, write_recordings
from conftest import ROOT
from ruamel.yaml import YAML

import diffcrnn
from diffcrnn.corpus import store
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.pipelines.params.file import with_overrides

MARKUP = "<img src=x onerror=alert(1)> $x_{"


def repro(project, *targets, **environment):
    return set(
        re.findall(r"Running stage '(\w+)'", run("dvc", "repro", *targets, cwd=project, **environment).stdout)
    ) - {"prepare"}


def change(project, overrides):
    YAML().dump(with_overrides(YAML(typ="safe").load(project / "params.yaml"), overrides), project / "params.yaml")


def commit(project):
    run("git", "add", "-A", cwd=project)
    run("git", "commit", "-qm", "A run", cwd=project)


@pytest.fixture(scope="module")
def built(tmp_path_factory, text_encoder):
    folder = tmp_path_factory.mktemp("built")
    generator = TINY_GENERATOR | {"text_encoder": text_encoder, "steps": 20, "vae_steps": 20}
    settings = {f"generator.{key}": value for key, value in generator.items()}
    settings |= {
        "mix.generated_share": 0.5,
        "generate.clips_per_class": 6,
        "generate.steps": 3,
        "generate.min_accepted": 0,
    }
    data = {"train": write_clips(folder / "my clips"), "test": write_recordings(folder / "test", 3)}
    diffcrnn.init(folder / "project", **data, settings=TINY | settings | {"data.rename": {"low": MARKUP}})
    run("dvc", "remote", "add", "-d", "local", folder / "remote", cwd=folder / "project")
    assert len(repro(folder / "project")) == 11
    commit(folder / "project")
    run("dvc", "push", cwd=folder / "project")
    return folder


@pytest.fixture
def project(built, tmp_path):
    """A copy of the project. The data that it points to is put back afterwards."""
    for name in ("my clips", "test"):
        shutil.copytree(built / name, tmp_path / name)
    yield shutil.copytree(built / "project", tmp_path / "project")
    for name in ("my clips", "test"):
        shutil.rmtree(built / name, ignore_errors=True)
        shutil.move(tmp_path / name, built / name)


def test_a_run_ends_in_metrics_and_a_second_reruns_nothing(project):
    metrics = json.loads((project / "metrics/test.json").read_text())
    scored = diffcrnn.score(project / "data/eval/test", project / "data/evaluation/events.tsv")
    assert [metrics[kind] for kind in scored] == list(scored.values())
    assert sum(counts["support"] for counts in metrics["event"]["classes"].values()) == 6
    assert json.loads((project / "data/corpus/card.json").read_text())["origins"]["generated"] > 0
    assert diffcrnn.verify(project / "data/corpus") == []
    assert repro(project) == set()
    assert run("git", "status", "--porcelain", cwd=project).stdout == ""
    assert "analytics = false" in (project / ".dvc/config").read_text()
    assert "check_update = false" in (project / ".dvc/config").read_text()


def test_the_report_keeps_names_as_text_and_needs_no_other_file(built):
    page = (built / "project/report.html").read_text()
    assert MARKUP not in page
    assert "&lt;img src=x" in page
    assert {address[:5] for address in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:"}


def test_other_test_audio_changes_neither_corpus_nor_model(project, built):
    before = {name: contents(project / "data" / name) for name in ("corpus", "models")}
    write_recordings(built / "test", 4, seed=70)
    assert repro(project, "evaluate") == {"snapshot", "ingest", "eval_sets", "evaluate"}
    run("dvc", "repro", "--force", "--single-item", "bank", "train_generator", "generate", "mix", "train", cwd=project)
    assert {name: contents(project / "data" / name) for name in before} == before
    assert "another test set" in run("diffcrnn", "gate", cwd=project, code=2).stderr
    assert "No regression" in run("diffcrnn", "gate", "--rescore", cwd=project).stdout
    store.save(store.load(project / "data/splits/train"), project / "data/splits/test-of-another-split")
    shutil.rmtree(project / "data/splits/test")
    (project / "data/splits/test-of-another-split").rename(project / "data/splits/test")
    assert "has heard" in run("diffcrnn", "gate", "--rescore", cwd=project, code=2).stderr


def test_test_audio_among_the_training_data_is_left_out_and_old_splits_stay(project, built):
    before = json.loads((project / "splits.json").read_text())["sources"]
    shutil.copy(built / "test/audio/1.wav", built / "my clips/high/innocent.wav")
    for number in range(5, 20):
        write_call(built / f"my clips/high/{number}.wav", "high")
    assert "high/innocent.wav has the same audio as 1.wav" in run("dvc", "repro", "ingest", cwd=project).stderr
    names = [r.name for side in ("train", "validation") for r in store.load(project / "data/splits" / side)]
    assert (len(names), "high/innocent.wav" in names) == (25, False)
    assert before.items() <= json.loads((project / "splits.json").read_text())["sources"].items()


def test_a_clone_pulls_regenerates_and_goes_back_without_the_original_data(project, built, tmp_path):
    shutil.rmtree(built / "my clips")
    clone = tmp_path / "clone"
    run("git", "clone", project, clone)
    assert "No regression" in run("diffcrnn", "gate", cwd=clone).stdout
    assert "dvc pull" in run("dvc", "repro", cwd=clone, code=255).stderr
    run("dvc", "pull", cwd=clone)
    for name in ("data/corpus", "data/models"):
        assert contents(clone / name) == contents(project / name)
    change(clone, {"mix.generated_share": 0.3})
    assert "out of date" in run("diffcrnn", "gate", cwd=clone, code=2).stderr
    assert repro(clone, "mix") == {"mix"}
    assert contents(clone / "data/corpus") != contents(project / "data/corpus")
    commit(clone)
    run("git", "checkout", "HEAD~", cwd=clone)
    run("dvc", "checkout", cwd=clone)
    assert contents(clone / "data/corpus") == contents(project / "data/corpus")


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("../test/events.tsv", "low", "high", "snapshot stage"),
        ("splits.json", '"validation"', '"train"', "splits.json is not"),
        ("metrics/test.json", '"recordings": 3', '"recordings": 4', "test.json is not"),
        ("dvc.yaml", "    - data/corpus\n", "", "diffcrnn update"),
        ("dvc.lock", "path: data/eval/validation", "path: other", "has changed since"),
    ],
)
def test_the_gate_sees_edits_with_some_data_absent_and_windows_line_ends(
    project, built, monkeypatch, file, old, new, message
):
    monkeypatch.chdir(project)
    shutil.rmtree(built / "my clips")
    for name in [*run("git", "ls-files").stdout.splitlines(), built / "test/events.tsv"]:
        (project / name).write_bytes((project / name).read_bytes().replace(b"\n", b"\r\n"))
    assert diffcrnn.gate().passed
    edited = built / file.removeprefix("../") if file.startswith("../") else project / file
    edited.write_text(edited.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        diffcrnn.gate()


def test_an_experiment_reads_exponents_as_numbers(project):
    assert "Running stage 'train'" in run("dvc", "exp", "run", "-S", "train.learning_rate=1e-5", cwd=project).stdout
    assert "learning_rate" in run("dvc", "params", "diff", cwd=project).stdout
    differences = run("dvc", "metrics", "diff", "--all", cwd=project).stdout
    assert ("segment.f1" in differences, "counts" in differences) == (True, False)
    assert "loss.csv" in run("dvc", "plots", "diff", "--json", cwd=project).stdout


def test_upgraded_code_reruns_the_stages_that_use_it(project, tmp_path):
    shutil.copytree(ROOT / "diffcrnn", tmp_path / "upgrade/diffcrnn")
    path = tmp_path / "upgrade/diffcrnn/detect/training/batches.py"
    path.write_text(path.read_text().replace("\nBALANCE = ", "\nBALANCE = 0.1 + "))
    assert repro(project, "train", PYTHONPATH=str(tmp_path / "upgrade")) == {"train"}


def test_a_killed_training_resumes(project):
    change(project, {"train.steps": 150})
    running = "from diffcrnn.pipelines.project import running as r"
    quick = f"{running}; from diffcrnn.corpus.learning import fit; fit.CHECKPOINT_SECONDS = 0.2; r.run_stage('train')"
    process = subprocess.Popen(["python", "-c", quick], cwd=project, env=ENVIRONMENT)
    while not list(project.glob(".cache/stages/train/*/detector.pt")):
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(signal.SIGKILL)
    process.wait()
    spy = f"{running}; import torch; load = torch.load; "
    spy += "torch.load = lambda *a, **k: print('resumed') or load(*a, **k)"
    assert "resumed" in run("python", "-c", f"{spy}; r.run_stage('train')", cwd=project).stdout
    resumed = contents(project / "data/models/detector")
    assert repro(project, "train") == {"train"}
    assert contents(project / "data/models/detector") == resumed


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"train.stpes": 5}, "did you mean train.steps"),
        ({"mix.stretch": "fast"}, "mix.stretch"),
        ({"mix.classes": {"hihg": {"weight": 2}}, "generator.steps": 21}, "mix.classes.hihg"),
        ({"mix.count": 10**8, "generator.steps": 21}, "GB free"),
        ({"data.train": ["data/corpus"]}, "which the pipeline rewrites"),
    ],
)
def test_mistakes_stop_the_run_before_any_long_stage(project, overrides, message):
    before, generator = contents(project / "data/corpus"), contents(project / "data/models/generator")
    change(project, overrides)
    done = run("dvc", "repro", cwd=project, code=255)
    assert message in done.stderr
    assert "exited with 2" in done.stderr
    assert "Running stage 'generate'" not in done.stdout  # which follows a generator that was trained
    assert contents(project / "data/models/generator") in ({}, generator)  # DVC clears it before the stage runs
    assert contents(project / "data/corpus") == before
