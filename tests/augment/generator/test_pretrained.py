"""The paper's generator and pretrained ones, all with random weights."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from builders import TINY, call, run, tone
from checkpoints import write_audioldm2, write_stable_audio, write_tango

import diffcrnn
from diffcrnn.augment.generator.generate_settings import GenerateSettings
from diffcrnn.augment.generator.interface import Request
from diffcrnn.augment.generator.kinds import paper
from diffcrnn.augment.generator.model import Generator
from diffcrnn.augment.generator.opening import open_sampler, open_trainable
from diffcrnn.augment.generator.settings import GeneratorSettings
from diffcrnn.augment.generator.training import configure, train_generator
from diffcrnn.augment.generator.vocoders import HifiGan
from diffcrnn.corpus.support.errors import InputError


def test_the_paper_preset_has_the_papers_sizes():
    config = configure(GeneratorSettings(preset="paper"), 32000, 1024)
    with torch.device("meta"):
        generator = Generator(config, paper.PRESET)
    assert (config.text_encoder, generator.latent_shape[0]) == ("google/flan-t5-large", 8)
    assert sum(weight.numel() for weight in generator.denoiser.parameters()) == 865_933_768
    assert sum(weight.numel() for weight in generator.vae.parameters()) == pytest.approx(55.4e6, rel=0.001)


def test_the_same_code_trains_a_small_paper_preset(bank, text_encoder, tmp_path):
    sizes = {
        "width": 32,
        "layers": 1,
        "vae_width": 8,
        "clip_seconds": 0.25,
        "batch_size": 1,
        "vae_steps": 2,
        "steps": 2,
    }
    settings = GeneratorSettings(preset="paper", text_encoder=text_encoder, **sizes)
    train_generator(bank, settings, seed=0, checkpoints=tmp_path).save(tmp_path / "model")
    (path,) = diffcrnn.generate(tmp_path / "model", "low", tmp_path / "out", settings={"generate.steps": 2})
    assert soundfile.info(path).duration == pytest.approx(0.256)


@torch.no_grad()
def test_tango_loads_as_the_parts_that_were_saved(text_encoder, tmp_path):
    parts, sampler = write_tango(tmp_path, text_encoder), open_sampler(str(tmp_path))
    generator, log_mel = sampler.generator, torch.randn(1, 64, 16)
    latents = generator.vae.encode(log_mel)
    assert generator.latent_shape == (8, 256, 16)
    assert torch.allclose(latents, 0.9 * parts["vae"].encode(log_mel.mT[:, None]).latent_dist.mean, atol=1e-5)
    assert torch.allclose(generator.vae.decode(latents), parts["vae"].decode(latents / 0.9).sample[:, 0].mT, atol=1e-5)
    assert np.array_equal(generator.vocoder.render(log_mel[0], 0, None), parts["vocoder"](log_mel[0].T)[:2560])
    sampler.expect([])
    states, mask = sampler.text([""], "cpu")
    assert torch.allclose(states, parts["text_encoder"](torch.tensor([[1]])).last_hidden_state, atol=1e-2)
    times = torch.tensor([5])
    assert torch.allclose(
        generator.denoiser(latents, times, states, mask), parts["unet"](latents, times, states).sample
    )
    assert generator.noise_schedule().alphas_cumprod[-1] == pytest.approx(0.0047, abs=1e-4)
    assert "CC BY-NC-SA 4.0" in sampler.licence


def test_tangos_spectrogram_of_a_tone():
    vocoder = HifiGan(32)
    log_mel = vocoder.log_mel(vocoder.power(tone(1000, 1.0, amplitude=0.1)))
    # At a peak of 0.5, the window spreads a magnitude of 256 over three bins, under a Slaney band about 97 Hz wide.
    assert log_mel.shape == (64, 100)
    assert log_mel[:, 50].argmax() == 21
    assert np.exp(log_mel[:, 50]).sum() == pytest.approx(256 * 2 / 97, rel=0.05)
    assert log_mel.min() == pytest.approx(np.log(1e-5))


def test_a_fine_tuned_tango_keeps_its_vae_and_needs_its_checkpoint_no_more(bank, text_encoder, tmp_path):
    parts = write_tango(tmp_path / "tango", text_encoder)
    settings = GeneratorSettings(start_from=str(tmp_path / "tango"), steps=1, batch_size=1)
    train_generator(bank, settings, seed=0, checkpoints=tmp_path).save(tmp_path / "model")
    (tmp_path / "tango").rename(tmp_path / "gone")
    sampler = open_sampler(str(tmp_path / "model"))
    tuned = sampler.generator
    assert 0 < (tuned.denoiser.network.conv_out.weight - parts["unet"].conv_out.weight).abs().max() < 1e-4
    assert torch.equal(tuned.vae.network.quant_conv.weight, parts["vae"].quant_conv.weight)
    assert torch.equal(tuned.text_weights["shared.weight"], parts["text_encoder"].shared.weight)
    sampler.expect(["low"])
    (varied,) = sampler([Request("low", 0, call("low", 0))], GenerateSettings(steps=1, noising="shuffle"))
    assert varied.shape == (12800,)
    assert "CC BY-NC-SA 4.0" in sampler.licence


def test_a_step_of_fine_tuning_holds_few_clips_and_activations_at_once(bank, text_encoder, tmp_path, monkeypatch):
    write_tango(tmp_path / "tango", text_encoder)
    tango, batches = open_trainable(str(tmp_path / "tango")), []
    tango.frames = 16
    monkeypatch.setattr("diffcrnn.augment.generator.training.open_trainable", lambda _: tango)
    block = tango.denoiser.network.down_blocks[0].resnets[0]
    block.register_forward_pre_hook(lambda _, inputs: batches.append(len(inputs[0])))
    for checkpointing, passes in ((False, 1), (True, 2)):  # the second pass is the one that recomputes
        settings = GeneratorSettings(start_from="tango", steps=1, batch_size=6, gradient_checkpointing=checkpointing)
        batches.clear()
        train_generator(bank, settings, seed=0, checkpoints=tmp_path / str(checkpointing))
        assert batches == [2] * 3 * passes


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_checkpoint_cannot_run_code(text_encoder, tmp_path):
    write_tango(tmp_path, text_encoder)
    torch.save({"unet.x": Touch(tmp_path / "ran")}, tmp_path / "pytorch_model_main.bin")
    with pytest.raises(InputError, match="more than tensors"):
        open_sampler(str(tmp_path))
    assert not (tmp_path / "ran").exists()


@pytest.mark.filterwarnings("error:Should have t[ab]")  # torchsde, asked about noise levels outside its interval
@pytest.mark.parametrize(
    ("write", "rate", "licence"),
    [(write_audioldm2, 16000, "cc-by-nc-sa-4.0"), (write_stable_audio, 44100, "stable-audio-community")],
)
def test_a_diffusers_pipeline_follows_its_prompts_and_seeds(text_encoder, tmp_path, write, rate, licence):
    write(tmp_path, text_encoder)
    sampler, settings = open_sampler(str(tmp_path), 0.25), GenerateSettings(steps=3)
    first, other_seed, other_prompt = sampler([Request("low", 0), Request("low", 1), Request("hid", 0)], settings)
    assert (sampler.rate, first.shape, sampler.licence.split(": ")[1]) == (rate, (rate // 4,), licence)
    assert sampler([Request("low", 0)], settings)[0] == pytest.approx(first, abs=1e-3 * float(abs(first).max()))
    assert not np.array_equal(first, other_seed)
    assert not np.array_equal(first, other_prompt)
    with pytest.raises(InputError, match="cannot be fine-tuned"):
        open_trainable(str(tmp_path))


def test_a_named_generators_licence_is_shown_and_goes_on_the_card(clips, text_encoder, tmp_path):
    write_audioldm2(tmp_path / "model", text_encoder)
    settings = {"generator.pretrained": str(tmp_path / "model"), "generator.clip_seconds": 0.5, "generate.steps": 2}
    settings |= {"generate.clips_per_class": 4, "generate.filter": False, "mix.generated_share": 0.5}
    diffcrnn.init(tmp_path / "project", train=clips, settings=TINY | settings)
    assert "licence: model: cc-by-nc-sa-4.0" in run("dvc", "repro", "mix", cwd=tmp_path / "project").stderr
    card = json.loads((tmp_path / "project/data/corpus/card.json").read_text())
    assert card["generator_licences"] == ["model: cc-by-nc-sa-4.0"]


def test_what_is_no_generator_or_cannot_be_had_is_named(tmp_path):
    with pytest.raises(InputError, match="not a generator"):
        open_sampler(str(tmp_path))
    with pytest.raises(InputError, match="cannot load nobody/nothing"):
        open_sampler("nobody/nothing")
