"""Ablations and cross-validation."""

import json

import numpy as np
import pytest
from builders import TINY, lines, run, write_recordings, write_text
from scipy.sparse import csr_array

import diffcrnn
from diffcrnn.corpus.learning.spill import Spill
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.detect.tagging.audioset import FRAMES, WIDTH, Embeddings
from diffcrnn.pipelines.commands.ablate import load_studies, paired
from diffcrnn.pipelines.params.file import load_params
from diffcrnn.pipelines.studies.trials import HOME, trial_params


@pytest.fixture
def project(tmp_path):
    folder = write_recordings(tmp_path / "recordings", 8)
    write_text(
        folder / "metadata.csv", "filename,fold,group\n" + lines(((f"{n}.wav", 1 + n % 2, n) for n in range(8)), ",")
    )
    diffcrnn.init(tmp_path, train=folder, settings=TINY)
    return tmp_path


def test_paired_differences():
    found = paired([0.52, 0.63, 0.74], [0.5, 0.6, 0.7])
    assert (found["mean"], found["sd"], found["difference"], found["margin"]) == pytest.approx(
        (0.63, 0.11, 0.03, 0.02484), abs=1e-5
    )


def test_a_users_study_shares_stages_and_is_not_run_twice(project):
    write_text(
        project / "studies.yaml",
        "mine:\n  arms:\n    usual: {}\n    same: {workers: 2}\n    lstm: {detector.rnn: lstm}\n",
    )
    first = run("diffcrnn", "ablate", "mine", "--seeds", 2, "--json", cwd=project)
    assert [first.stderr.count(f"Running stage '{name}'") for name in ("bank", "mix", "train")] == [1, 2, 4]
    assert json.loads(first.stdout)["mine"]["arms"]["same"]["segment.f1"]["difference"] == 0
    second = run("diffcrnn", "ablate", "mine", "--seeds", 2, cwd=project)
    assert "Running stage" not in second.stderr
    assert "between same and usual is within noise" in second.stdout
    assert "thresholds were fitted on this validation data" in second.stdout
    assert "Running stage 'evaluate'" not in first.stderr  # the only stage that scores the test set
    assert not load_params(project / HOME / "project/params.yaml").train.learn_validation
    assert not (project / "data").exists()


def test_studies_are_checked_before_any_runs(project, monkeypatch):
    monkeypatch.chdir(project)
    studies = [study for study in load_studies().values() if study.task == "detect"]
    assert all(trial_params(study.settings | arm) for study in studies for arm in study.arms.values())
    with_options = trial_params({"data.test": {"path": "recordings", "rename": {"low": "high"}}})
    assert with_options.data.entry("test").path == str(project / "recordings")
    for arm, message in (
        ("{train.steps: 5}", "same train.steps"),
        ("{trian.steps: 5}", "no such setting"),
        ("{mix.generated_share: 0}", "all the same"),
        ("{train.learn_validation: false}", "all the same"),
    ):
        write_text(project / "studies.yaml", f"mine: {{arms: {{a: {{}}, b: {arm}}}}}")
        with pytest.raises(InputError, match=message):
            diffcrnn.ablate("mine")


def test_cross_validation_pools_counts_over_folds(project):
    pooled = json.loads(run("diffcrnn", "cross-validate", "--json", cwd=project).stdout)
    folds = [metrics["segment"] for metrics in pooled["folds"].values()]
    support = [sum(figures["support"] for figures in fold["classes"].values()) for fold in folds]
    assert [metrics["recordings"] for metrics in pooled["folds"].values()] == [4, 4]
    expected = sum(fold["error_rate"] * count for fold, count in zip(folds, support, strict=True)) / sum(support)
    assert pooled["segment"]["error_rate"] == pytest.approx(expected)


def test_the_taggers_validation_clips_are_kept_out_of_training_with_their_tags():
    from diffcrnn.pipelines.studies.tag_trials import hold_out

    numbers = np.arange(50)
    rows = Spill(FRAMES * WIDTH, np.uint8).add([np.repeat(numbers[:, None], FRAMES * WIDTH, axis=1)])
    parts = hold_out(Embeddings(rows, csr_array(np.eye(50, dtype=bool)), list(map(str, numbers))))
    training, validation = clips = [part.read(0, 50)[:, 0, 0].tolist() for part in parts]
    assert (len(validation), sorted(training + validation)) == (5, numbers.tolist())
    assert [part.tags.toarray().argmax(axis=1).tolist() for part in parts] == clips
