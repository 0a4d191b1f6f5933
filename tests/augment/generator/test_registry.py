"""A kind of generator is one entry in the registry."""

from dataclasses import replace

import pytest
import soundfile
from builders import RATE, TINY_GENERATOR, tone

import diffcrnn
from diffcrnn.augment.generator import registry
from diffcrnn.augment.generator.interface import Sampler
from diffcrnn.augment.generator.kind import Pretrained
from diffcrnn.augment.generator.kinds import compact
from diffcrnn.augment.generator.opening import open_trainable
from diffcrnn.augment.generator.settings import GeneratorSettings
from diffcrnn.augment.generator.training import train_generator
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.pipelines.params.file import validate


def test_a_new_preset_is_validated_trained_saved_and_sampled(bank, text_encoder, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"generator\.preset: .*one of compact, paper"):
        validate({"generator": {"preset": "narrow"}})
    with monkeypatch.context() as patch:
        patch.setitem(registry.KINDS, "narrow", replace(compact.PRESET, rate=4000, bands=16))
        settings = GeneratorSettings(**TINY_GENERATOR, preset="narrow", text_encoder=text_encoder, steps=1, vae_steps=1)
        train_generator(bank, settings, seed=0, checkpoints=tmp_path).save(tmp_path / "model")
        (path,) = diffcrnn.generate(tmp_path / "model", "low", tmp_path / "out")
    assert soundfile.info(path).samplerate == 4000
    with pytest.raises(InputError, match="no generator preset 'narrow'"):
        open_trainable(str(tmp_path / "model"))


class Whistler(Sampler):
    rate, length, licence = RATE, RATE // 10, "CC0"

    def __call__(self, requests, settings):
        return [tone(int(request.prompt), 0.1) for request in requests]


def test_a_new_pretrained_kind_is_recognised_and_sampled(tmp_path, monkeypatch):
    kind = Pretrained(recognises=lambda model: bool(model.find("whistle.json")), sampler=lambda *_: Whistler())
    monkeypatch.setitem(registry.KINDS, "Whistler", kind)
    with pytest.raises(InputError, match=r"not a generator; .*Whistler"):
        diffcrnn.generate(tmp_path, "1000", tmp_path / "out")
    (tmp_path / "whistle.json").touch()
    (path,) = diffcrnn.generate(tmp_path, "1000", tmp_path / "out")
    assert soundfile.read(path)[0] == pytest.approx(tone(1000, 0.1, amplitude=0.9), abs=1e-4)
