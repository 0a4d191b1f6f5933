"""AudioLDM 2 and Stable Audio Open, through their diffusers pipelines."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from diffcrnn.augment.generator.generate_settings import GenerateSettings
from diffcrnn.augment.generator.interface import Request, Sampler
from diffcrnn.corpus.learning.devices import best_device
from diffcrnn.corpus.learning.pretrained import Published, loading
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import read_json
from diffcrnn.corpus.units import Samples, Seconds, to_samples

INDEX = "model_index.json"
AUDIOLDM2, STABLE_AUDIO = "AudioLDM2Pipeline", "StableAudioPipeline"
LICENCES = {AUDIOLDM2: "CC BY-NC-SA 4.0", STABLE_AUDIO: "Stability AI Community License"}
SECONDS: Seconds = 10.24


def pipeline_name(model: Published) -> str:
    name = read_json(model.file(INDEX)).get("_class_name")
    if name not in LICENCES:
        raise InputError(f"{model.name}: is a {name}; give TANGO, AudioLDM 2 or Stable Audio Open")
    return name


class PipelineSampler(Sampler):
    def __init__(self, model: Published, seconds: Seconds | None) -> None:
        import diffusers
        from transformers import GPT2LMHeadModel

        self.kind, seconds = pipeline_name(model), seconds or SECONDS
        diffusers.logging.disable_progress_bar()
        with loading(model.name, model.setting):
            parts = {}
            if self.kind == AUDIOLDM2:  # the published index names GPT2Model, which transformers 5 cannot generate with
                parts["language_model"] = model.load(GPT2LMHeadModel, subfolder="language_model")
            self.pipeline = model.load(getattr(diffusers, self.kind), **parts).to(best_device())
        self.pipeline.set_progress_bar_config(disable=True)
        if self.kind == AUDIOLDM2:
            self.rate, self.options = self.pipeline.vocoder.config.sampling_rate, {"audio_length_in_s": seconds}
        else:
            self.rate = self.pipeline.vae.config.sampling_rate
            seconds = min(
                seconds, self.pipeline.transformer.config.sample_size * self.pipeline.vae.hop_length / self.rate
            )
            self.options = {"audio_end_in_s": seconds}
        self.length, self.licence = to_samples(seconds, self.rate), model.licence(LICENCES[self.kind])

    def __call__(self, requests: Sequence[Request], settings: GenerateSettings) -> list[Samples]:
        if not settings.denoise:
            raise InputError("generate.denoise: false needs a generator that varies real events; this one cannot")
        given: dict[str, Any] = {"num_inference_steps": settings.steps, "guidance_scale": settings.guidance}
        sounds = self.pipeline(
            [request.prompt for request in requests],
            generator=[torch.Generator().manual_seed(request.seed) for request in requests],
            output_type="np",
            **self.options,
            **{key: value for key, value in given.items() if value is not None},
        ).audios
        return [np.atleast_2d(sound).mean(axis=0, dtype=np.float32) for sound in sounds]
