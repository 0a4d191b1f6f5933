"""Generators that know more than the project's clips: from data.captioned, or trained elsewhere."""

import contextlib
import shutil
from collections import Counter

import numpy as np
import pytest
from builders import RATE, TINY, TINY_GENERATOR, call, write, write_clips

from diffcrnn.augment.captions import Wording
from diffcrnn.augment.generator.captioned import captioned_bank
from diffcrnn.augment.generator.clips import Clips
from diffcrnn.augment.generator.kinds import compact, paper
from diffcrnn.augment.generator.settings import GeneratorSettings
from diffcrnn.augment.generator.training import training_steps
from diffcrnn.augment.generator.vocoders import GriffinLim
from diffcrnn.corpus import audio, heard, store
from diffcrnn.corpus.check import read_checked
from diffcrnn.corpus.dataset import Recording, class_counts
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import read_json, write_text
from diffcrnn.pipelines.params.file import PARAMS, render_params, validate, with_overrides
from diffcrnn.pipelines.project import graph
from diffcrnn.pipelines.project.running import run_stage

BEFORE = ["prepare", "snapshot", "ingest", "bank"]
DESCRIBED = {"data.classes": ["high", "low", "whistle"], "generator.descriptions": {"whistle": "The sound of a middle"}}


def run_project(folder, train, settings, stages=("train_generator", "generate")):
    common = {"data.train": str(train), "mix.generated_share": 0.5, "generate.clips_per_class": 4}
    write_text(folder / PARAMS, render_params(validate(with_overrides({}, TINY | common | settings))))
    write_text(folder / "dvc.yaml", graph.render_dvc_yaml())
    with contextlib.chdir(folder):
        for stage in (*BEFORE, *stages):
            run_stage(stage)
    return folder


@pytest.fixture(scope="module")
def home(tmp_path_factory, text_encoder):
    """The project `first` has no clip of `whistle`, but its generator hears one under another name."""
    home = tmp_path_factory.mktemp("captioned")
    sizes = TINY_GENERATOR | {"text_encoder": text_encoder, "vae_steps": 100, "steps": 200, "learning_rate": 0.01}
    settings = {f"generator.{key}": value for key, value in sizes.items()}
    settings["data.captioned"] = str(write_clips(home / "captioned", labels=["middle"]))
    run_project(
        home / "first", write_clips(home / "clips"), settings | DESCRIBED, ["train_generator", "generate", "mix"]
    )
    return home


def median_hz(project, label):
    clips = [r for r in read_dataset(project / graph.GENERATED).recordings if r.tags == (label,)]
    return np.median([np.abs(np.fft.rfft(audio.read(clip.file, RATE), RATE)).argmax() for clip in clips])


def test_a_class_without_clips_sounds_like_the_captioned_audio_that_its_description_fits(home):
    assert 650 < median_hz(home / "first", "whistle") < 1200
    assert "whistle" in class_counts(read_dataset(home / "first" / graph.CORPUS).recordings)
    figures = read_json(home / "first" / graph.GENERATOR_METRICS)
    assert figures["knows_more"]
    assert figures["classes"]["whistle"]["agreement"] is None
    assert sorted(figures["small_detector"]["classes"]) == ["high", "low"]
    assert not any(r.meta.get("varies") for r in read_dataset(home / "first" / graph.GENERATED).recordings)


def test_it_records_all_that_it_learnt_from_and_nothing_that_is_held_out(home):
    for side, share in {"train": 1, "captioned": 1, "validation": 0, "test": 0}.items():
        recordings = store.load(home / "first" / graph.SPLITS / side)
        assert len(heard.overlap(home / "first" / graph.GENERATOR, recordings)) == share * len(recordings)


def test_another_project_names_it_as_a_hub_model(home, tmp_path, monkeypatch):
    repository = tmp_path / "hub/models--someone--birds"
    shutil.copytree(home / "first" / graph.GENERATOR, repository / "snapshots" / ("a" * 40))
    write_text(repository / "refs/main", "a" * 40)
    for absent in ("model_index.json", "main_config.json"):
        write_text(repository / ".no_exist" / ("a" * 40) / absent, "")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    project = run_project(tmp_path / "second", home / "clips", {"generator.pretrained": "someone/birds"} | DESCRIBED)
    assert 650 < median_hz(project, "whistle") < 1200
    assert len(heard.overlap(project / graph.GENERATOR, read_checked(home / "captioned"))) == 5


def test_a_fine_tuned_one_has_heard_what_its_start_had(home, tmp_path):
    clips = write_clips(tmp_path / "clips", labels=["other"])
    settings = {"generator.start_from": str(home / "first" / graph.GENERATOR), "generator.steps": 1}
    tuned = run_project(tmp_path / "second", clips, settings, ["train_generator"]) / graph.GENERATOR
    assert heard.overlap(tuned, read_checked(home / "captioned"))
    assert heard.overlap(tuned, read_checked(clips))
    assert {"The sound of middle", "The sound of other"} < set(read_json(tuned / "config.json")["model"]["captions"])


@pytest.mark.parametrize("key", ["pretrained", "start_from"])
def test_a_project_whose_held_out_audio_it_has_heard_is_refused(home, tmp_path, key):
    settings = {f"generator.{key}": str(home / "first" / graph.GENERATOR)}
    with pytest.raises(InputError, match=rf"generator\.{key}: .* has learnt from 1 of the test recordings"):
        run_project(tmp_path, home / "captioned", settings)


def test_what_cannot_work_is_refused(home, tmp_path):
    with pytest.raises(InputError, match=r"descriptions\.whistle: this class has no clips"):
        run_project(tmp_path / "nothing to learn it from", home / "clips", DESCRIBED)
    named = {"generator.pretrained": str(home / "first" / graph.GENERATOR)}
    with pytest.raises(InputError, match=r"data\.captioned: nothing would learn from it"):
        run_project(tmp_path / "unused", home / "clips", named | {"data.captioned": str(home / "captioned")})
    mistakable = DESCRIBED | {"generator.descriptions": {"whistle": "The sound of a high"}}
    with pytest.raises(InputError, match=r"class 'whistle': .* for \"The sound of high\", as it does for class 'high'"):
        run_project(tmp_path / "mistaken", home / "clips", named | mistakable)


def test_tags_become_a_caption_and_many_other_sounds_do_not_crowd_out_the_classes(bank, tmp_path):
    file = write(tmp_path / "a.wav", call("middle", 0, 0.2))
    tagged = [Recording(f"{number}.wav", "weak", file, 0.2, tags=("dog_bark", "rain")) for number in range(100)]
    banks = [bank, captioned_bank(tagged, tmp_path / "bank", RATE)]
    clips = Clips(banks, GriffinLim(RATE, 16), Wording(["{}"], {}), 0)
    drawn = Counter(clips.batch(1000, 2, 0, np.random.default_rng(0))[1])
    expected = {"The sound of dog bark and the sound of rain": 800, "low": 100, "high": 100}
    assert dict(drawn) == pytest.approx(expected, abs=35)
    with pytest.raises(InputError, match="none of its audio has a caption"):
        captioned_bank([Recording("a.wav", "unlabelled", file, 0.2)], tmp_path / "empty", RATE)


def test_training_is_short_unless_there_is_something_new_to_learn():
    def steps(preset=compact.PRESET, seconds=2000, captioned=True, **settings):
        return training_steps(GeneratorSettings(**settings), preset, seconds, captioned=captioned)

    assert steps(captioned=False) == (200, 250)
    assert steps() == steps(paper.PRESET, captioned=False) == (700, 5000)
    assert [steps(seconds=seconds)[1] for seconds in (1, 1e9)] == [1000, 20_000]
    assert steps(start_from="earlier") == (0, 5000)
    assert steps(vae_steps=0, steps=7) == (0, 7)
