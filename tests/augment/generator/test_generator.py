import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from builders import RATE, TINY_GENERATOR, call, noise, run, tone, write_text_encoder
from conftest import ROOT
from typer.testing import CliRunner

import diffcrnn
from diffcrnn.augment.captions import Wording
from diffcrnn.augment.generator import job as jobs
from diffcrnn.augment.generator import spectrogram
from diffcrnn.augment.generator.generate_settings import GenerateSettings
from diffcrnn.augment.generator.interface import Request
from diffcrnn.augment.generator.latent_sampler import LatentSampler
from diffcrnn.augment.generator.opening import open_sampler, open_trainable
from diffcrnn.augment.generator.settings import GeneratorSettings
from diffcrnn.augment.generator.text import Captions
from diffcrnn.augment.generator.training import train_generator
from diffcrnn.corpus import audio
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.mel import Mel
from diffcrnn.corpus.support.chunks import run_here
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.pipelines.cli.main import app

PROMPTS = ["The sound of low", "The sound of high"]
WORDING = Wording(["The sound of {}"], {})


@pytest.fixture(scope="module")
def model(bank, text_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("generator")
    settings = GeneratorSettings(
        **TINY_GENERATOR, text_encoder=text_encoder, vae_steps=150, steps=250, learning_rate=0.01
    )
    train_generator(bank, settings, seed=0, checkpoints=folder / "checkpoints").save(folder / "model")
    return folder / "model"


@pytest.fixture
def sampler(model):
    opened = open_sampler(str(model))
    opened.expect(PROMPTS)
    return opened


def loudest_hz(samples):
    return np.abs(np.fft.rfft(samples, RATE)).argmax()


def test_the_prompt_decides_the_sound(model, tmp_path):
    paths = diffcrnn.generate(model, PROMPTS, tmp_path / "out", count=4)
    pitches = [loudest_hz(audio.read(path, RATE)) for path in paths]
    assert np.median(pitches[:4]) < 500
    assert np.median(pitches[4:]) > 1800
    assert len({path.read_bytes() for path in paths}) == 8
    assert diffcrnn.check(tmp_path / "out")["captions"] == 8


def test_the_command_repeats_for_a_seed_and_keeps_prompts_out_of_paths(model, tmp_path):
    (path,) = diffcrnn.generate(model, "../../a: b", tmp_path / "first", seed=3)
    run("diffcrnn", "generate", model, "../../a: b", "-o", tmp_path / "second", "--seed", 3)
    assert (tmp_path / "second/0000-a-b.wav").read_bytes() == path.read_bytes()


def test_files_that_are_there_are_replaced_only_when_asked(model, tmp_path):
    (path,) = diffcrnn.generate(model, "low", tmp_path)
    path.write_bytes(b"edited")
    with pytest.raises(InputError, match=r"captions\.tsv: .*--overwrite"):
        diffcrnn.generate(model, "high", tmp_path)
    (tmp_path / "captions.tsv").unlink()
    with pytest.raises(InputError, match=r"0000-low\.wav: .*--overwrite"):
        diffcrnn.generate(model, "low", tmp_path)
    assert path.read_bytes() == b"edited"
    assert CliRunner().invoke(app, ["generate", str(model), "low", "-o", str(tmp_path), "--overwrite"]).exit_code == 0
    assert path.read_bytes().startswith(b"RIFF")


def test_an_unknown_prompt_is_read_as_the_closest_caption_and_a_pair_as_it_is(sampler, capsys):
    pair = "The sound of low and the sound of high"
    sampler.expect(["The sound of a high", pair, *PROMPTS])
    assert 'Reading "The sound of a high" as "The sound of high"' in capsys.readouterr().err
    assert sampler.reading(pair) == pair
    (unknown,), (known,) = (sampler([Request(p, 0)], GenerateSettings()) for p in ("The sound of a high", PROMPTS[1]))
    assert np.array_equal(unknown, known)


def test_a_gpu_gets_large_batches(sampler, monkeypatch):
    monkeypatch.setattr("diffcrnn.augment.generator.latent_sampler.best_device", lambda: torch.device("meta"))
    assert (sampler.light, sampler.batch) == (True, 16)
    elsewhere = LatentSampler(sampler.generator)
    assert (elsewhere.light, elsewhere.batch) == (False, 128)


def test_guidance_of_zero_ignores_the_prompt(sampler):
    requests = [Request(prompt, 1) for prompt in PROMPTS]
    low, high = sampler(requests, GenerateSettings(guidance=0, vocoder_iterations=0))
    assert low == pytest.approx(high, abs=1e-4 * audio.peak(low))


@pytest.mark.parametrize("noising", ["gaussian", "shuffle"])
def test_a_variation_changes_a_real_event_and_keeps_its_fine_structure(sampler, noising):
    original = call("low", 5, 0.4)
    (varied,) = sampler([Request(PROMPTS[0], 0, original)], GenerateSettings(noising=noising))
    assert 0.5 < np.corrcoef(original, varied)[0, 1] < 0.9999


def test_the_vocoder_keeps_pitch_and_timing():
    mel = Mel.usual(RATE, 128)
    log_mel = torch.from_numpy(spectrogram.to_log_mel(mel(np.pad(tone(1000, 0.512), (8192, 0)))))
    rebuilt = spectrogram.griffin_lim(mel, log_mel, 16, torch.Generator().manual_seed(0))
    assert loudest_hz(rebuilt) == pytest.approx(1000, abs=35)
    assert np.argmax(abs(rebuilt) > 0.3 * audio.peak(rebuilt)) == pytest.approx(8192, abs=mel.hop)


def test_no_change_to_a_spectrogram_leaves_the_sound_as_it_is():
    mel, samples = Mel.usual(RATE, 128), noise(0.5)
    same = spectrogram.reshape_sound(mel, samples, torch.zeros(mel.bands, 32))
    assert same[mel.hop :] == pytest.approx(samples[mel.hop :], abs=1e-5)


def test_silence_nan_and_dc_are_rejected_and_counted(sampler, bank, tmp_path, monkeypatch):
    sounds = [np.full(8000, value, np.float32) for value in (0, np.nan, 0.4)] + [call("low", 77, 0.5)]
    monkeypatch.setattr(LatentSampler, "__call__", lambda *_: sounds)
    settings = GenerateSettings(clips_per_class=4, variation_share=0, min_accepted=0.1)
    figures = jobs.write_pairs(jobs.GenerateJob(sampler, bank, WORDING, settings, 0), tmp_path / "a", run_here, bank)
    assert figures["verdicts"] == {"accepted": 1, "not_finite": 2, "silent": 4, "wrong_class": 1}
    assert [r.tags for r in read_dataset(tmp_path / "a").recordings] == [("low",)]
    strict = settings.model_copy(update={"min_accepted": 0.5})
    with pytest.raises(InputError, match="only 1 of 8"):
        jobs.write_pairs(jobs.GenerateJob(sampler, bank, WORDING, strict, 0), tmp_path / "b", run_here, bank)


def test_wrong_shapes_fail_only_a_generator_that_is_relied_on(sampler, bank, tmp_path, monkeypatch):
    click = call("low", 77, 0.5) * np.exp(-np.arange(8000) / 400, dtype=np.float32)
    monkeypatch.setattr(LatentSampler, "__call__", lambda *_: [call("low", 77, 0.5), click, click, click])
    settings = GenerateSettings(clips_per_class=4, variation_share=0)
    brief, relied_on = (jobs.GenerateJob(sampler, bank, WORDING, settings, 0, knows_more=k) for k in (False, True))
    assert jobs.write_pairs(brief, tmp_path / "a", run_here, bank)["verdicts"]["accepted"] == 1
    with pytest.raises(InputError, match="only 1 of 8"):
        jobs.write_pairs(relied_on, tmp_path / "b", run_here, bank)


def test_fine_tuning_starts_from_a_saved_generator(model, bank, tmp_path):
    settings = GeneratorSettings(start_from=str(model), vae_steps=0, steps=2, learning_rate=1e-5)
    tuned, earlier = train_generator(bank, settings, seed=1, checkpoints=tmp_path), open_trainable(str(model))
    assert 0 < (tuned.denoiser.output.weight - earlier.denoiser.output.weight).abs().max() < 1e-3
    assert train_generator(replace(bank, rate=8000), settings, seed=1, checkpoints=tmp_path / "b").vocoder.rate == RATE


def test_the_control_never_runs_the_denoiser(sampler, bank, tmp_path):
    sampler.generator.denoiser = None
    job = jobs.GenerateJob(sampler, bank, WORDING, GenerateSettings(clips_per_class=4, denoise=False), 0)
    assert jobs.write_pairs(job, tmp_path / "pairs", run_here, bank)["verdicts"] == {"accepted": 8}


def test_prompts_come_from_templates_and_descriptions(sampler, bank, tmp_path):
    wording = Wording(["A {} {sound}"], GeneratorSettings(descriptions={"low": "a hum"}).descriptions)
    sampler.generator.config = replace(sampler.generator.config, captions=())  # it takes any words as they are
    job = jobs.GenerateJob(sampler, bank, wording, GenerateSettings(clips_per_class=12, steps=2), 0)
    prompts = {entry["caption"] for chunk in range(len(job.chunks)) for entry, _ in job(chunk)}
    assert prompts == {"A low {sound}", "a hum", "A high {sound}"}
    with pytest.raises(InputError, match=r"descriptions\.lwo: no such class"):
        Wording([], {"lwo": ["a hum"]}).check(["low", "high"])


def test_the_critic_changes_the_vae(bank, text_encoder, tmp_path):
    def weights(adversarial_weight):
        own = {"vae_steps": 4, "steps": 1, "adversarial_weight": adversarial_weight}
        settings = GeneratorSettings(**TINY_GENERATOR, **own, text_encoder=text_encoder)
        return (
            train_generator(bank, settings, seed=0, checkpoints=tmp_path / str(adversarial_weight))
            .vae.decoder[0]
            .weight
        )

    assert not torch.equal(weights(0), weights(1))


def test_a_text_encoder_that_cannot_be_had_is_named():
    with pytest.raises(InputError, match=r"generator\.text_encoder: cannot load nobody/nothing"):
        Captions("nobody/nothing", [])


def test_a_newer_format_is_refused(model, tmp_path):
    (tmp_path / "config.json").write_text(
        json.dumps(json.loads((model / "config.json").read_text()) | {"format_version": 9})
    )
    with pytest.raises(InputError, match="format version 9"):
        open_sampler(str(tmp_path))


def test_a_stored_generator_of_format_3_gives_what_it_gave(tmp_path, monkeypatch):
    stored = ROOT / "tests/stored/version3"
    monkeypatch.chdir(tmp_path)
    write_text_encoder("t5")
    (path,) = diffcrnn.generate(stored / "generator", "a low", "out", settings={"generate.vocoder_iterations": 0})
    samples = json.loads((stored / "generator_samples.json").read_text())
    assert audio.read(path, 8000)[500:516] == pytest.approx(samples, abs=2e-3)
