"""Settings, stamps, `init` and what importing costs."""

import sys

import pytest
from builders import contents, run, write_clips, write_text
from conftest import ROOT

import diffcrnn
from diffcrnn.corpus.dataset import Event, Recording
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.pipelines.commands.init import _steps_for, default_params
from diffcrnn.pipelines.params import manual
from diffcrnn.pipelines.params.file import load_params, render_params, validate, with_overrides
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project import graph, stamps


def test_this_repository_is_the_demo_that_init_makes():
    assert (ROOT / "dvc.yaml").read_text() == graph.render_dvc_yaml()
    assert load_params(ROOT / "params.yaml") == default_params({})


def test_the_settings_page_is_current():
    assert (ROOT / "docs/settings.md").read_text() == manual.render()


def test_written_settings_read_back_the_same(tmp_path):
    odd = {"data.train": ["a: b # c", {"path": "é\\x", "rename": {"007": "no"}}], "train.learning_rate": 1e-5}
    params = default_params(odd | {"mix.classes": {"NA": {"snr_db": {"normal": [9, 2]}}}})
    assert load_params(write_text(tmp_path / "params.yaml", render_params(params))) == params


@pytest.mark.parametrize(
    ("key", "value", "stages"),
    [
        ("seed", 1, "train_generator generate mix train"),
        ("sample_rate", 8000, "eval_sets bank train"),
        ("workers", 3, ""),
        ("split.seed", 1, "ingest eval_sets"),
        ("split.test_share", 0.3, "ingest"),
        ("split.scenes", 3, "eval_sets"),
        ("generator.steps", 3, "train_generator"),
        ("generator.templates", ["{}"], "train_generator generate"),
        ("generate.guidance", 3, "generate"),
        ("mix.stretch", [1, 1], "mix"),
        ("mix.generated_share", 0.9, "mix"),
        ("mix.generated_share", 0, "train_generator mix"),
        ("detector.rnn", "lstm", "train"),
        ("decode.precision", 0.9, "train"),
        ("gate.class_tolerance", 0.1, ""),
    ],
)
def test_a_setting_touches_exactly_the_stages_that_use_it(key, value, stages):
    changed = validate(with_overrides({}, {key: value}))
    everything = graph.STAGES.values()
    assert [
        stage.name for stage in everything if stamps.stamp(stage, changed) != stamps.stamp(stage, Params())
    ] == stages.split()


def test_every_setting_that_can_change_a_result_belongs_to_a_stage():
    tracked = {key for stage in graph.STAGES.values() for key in stage.params}
    keys = {f"split.{name}" for name in Params().split.model_dump()} | set(Params().model_dump())
    assert keys - tracked == {"split", "workers", "ray_address", "gate"}


@pytest.mark.parametrize("existing", ["params.yaml", "data/corpus/mine.wav", "metrics/test.json"])
def test_init_replaces_nothing(tmp_path, existing):
    write_text(tmp_path / existing, "mine")
    with pytest.raises(InputError, match="exists"):
        diffcrnn.init(tmp_path)
    assert contents(tmp_path) == {existing: b"mine"}


def test_data_inside_a_project_is_named_relative_to_it_and_analytics_are_staged_off(clips, tmp_path):
    diffcrnn.init(tmp_path, train=clips)
    assert load_params(tmp_path / "params.yaml").data.train[0].path == "./clips"
    assert "analytics = false" in run("git", "show", ":.dvc/config", cwd=tmp_path).stdout


@pytest.mark.parametrize(("settings", "count"), [({}, 620), ({"mix.count": 50}, 50)])
def test_many_clips_get_a_larger_corpus_unless_its_size_is_given(tmp_path, settings, count):
    diffcrnn.init(tmp_path, train=write_clips(tmp_path / "clips", 310), settings=settings)
    assert load_params(tmp_path / "params.yaml").mix.count == count


@pytest.mark.parametrize(
    ("count", "classes", "timed", "steps"),
    [
        (240, 3, False, 3000),
        (240, 10, False, 6000),
        (2000, 3, False, 4000),
        (500, 50, False, 10_000),
        (9, 2, True, 1200),
        (40, 20, True, 6000),
    ],
)
def test_training_is_longer_for_more_classes_or_audio(count, classes, timed, steps):
    labels = [str(number % classes) for number in range(count)]
    clips = [Recording("", "clip", duration=10, tags=(label,)) for label in labels]
    recordings = [Recording("", "strong", duration=10, events=(Event(0, 1, label),)) for label in labels]
    assert _steps_for(recordings if timed else clips) == {"train.steps": steps}


def test_light_commands_load_no_torch_and_a_users_modules_shadow_nothing(clips, tmp_path):
    for name in ("detect.py", "corpus/__init__.py", "augment/notes.txt", "pipelines.py"):
        write_text(tmp_path / name, "raise SystemExit('shadowed')")
    script = """
import sys, diffcrnn
diffcrnn.check("clips"), diffcrnn.mix("clips", "out", count=2), diffcrnn.score("out/events.tsv", "out"), diffcrnn.gate
import diffcrnn.pipelines.cli.main, diffcrnn.pipelines.project.running
print("torch" in sys.modules)
"""
    assert run(sys.executable, "-c", script, cwd=tmp_path).stdout == "False\n"


def test_a_set_that_is_named_by_an_argument_keeps_its_options(clips, tmp_path):
    test = write_clips(tmp_path / "held out", 3)
    diffcrnn.init(tmp_path / "project", train=clips, test=test, settings={"data.test.time_unit": "ms"})
    entry = load_params(tmp_path / "project/params.yaml").data.test
    assert (entry.path, entry.time_unit) == (str(test), "ms")
    with pytest.raises(InputError, match=r"set data\.time_unit"):
        diffcrnn.init(tmp_path / "other", train=clips, settings={"data.train.time_unit": "ms"})
