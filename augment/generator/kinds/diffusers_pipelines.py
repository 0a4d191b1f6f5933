"""AudioLDM 2 and Stable Audio Open, through their diffusers pipelines."""

from collections.abc import Sequence
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import torch
from torch import Tensor

from diffcrnn.augment.generator.generate_settings import GenerateSettings
from diffcrnn.augment.generator.interface import Request, Sampler
from diffcrnn.augment.generator.kind import Pretrained
from diffcrnn.corpus.learning.devices import best_device
from diffcrnn.corpus.learning.pretrained import Published, loading
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import read_json
from diffcrnn.corpus.units import Samples, Seconds, to_samples

INDEX = "model_index.json"
CLIP_SECONDS: Seconds = 10.24


def is_pipeline(class_name: str, model: Published) -> bool:
    index = model.find(INDEX)
    return index is not None and read_json(index).get("_class_name") == class_name


def load_pipeline(class_name: str, model: Published, **parts: Any) -> Any:
    import diffusers

    diffusers.logging.disable_progress_bar()
    with loading(model.name, model.setting):
        pipeline = model.load(getattr(diffusers, class_name), **parts).to(best_device())
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


class PipelineSampler(Sampler):
    def __init__(self, pipeline: Any, rate: int, seconds: Seconds, length_option: str, licence: str) -> None:
        """`length_option` is the pipeline's argument for the seconds of a clip."""
        self.pipeline, self.options = pipeline, {length_option: seconds}
        self.rate, self.length, self.licence = rate, to_samples(seconds, rate), licence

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


def _audioldm2(model: Published, seconds: Seconds | None) -> Sampler:
    from transformers import GPT2LMHeadModel

    with loading(model.name, model.setting):
        # The published index names GPT2Model, which transformers 5 cannot generate with.
        language_model = model.load(GPT2LMHeadModel, subfolder="language_model")
    pipeline = load_pipeline("AudioLDM2Pipeline", model, language_model=language_model)
    rate, licence = pipeline.vocoder.config.sampling_rate, model.licence("CC BY-NC-SA 4.0")
    return PipelineSampler(pipeline, rate, seconds or CLIP_SECONDS, "audio_length_in_s", licence)


def keep_noise_within_bounds(scheduler: Any) -> None:
    """Give Stable Audio's scheduler a Brownian noise source that spans every noise level that it will ask about.

    Left alone, it makes one from sigma_min to sigma_max, and then asks about 0 and about levels that have been rounded
    past those ends. On that, torchsde can recurse without end (diffusers issue 13274).
    """
    from diffusers.schedulers.scheduling_dpmsolver_sde import BrownianTreeNoiseSampler

    step = scheduler.step

    def bounded_step(
        model_output: Tensor, timestep: Tensor, sample: Tensor, generator: list[torch.Generator], **options: Any
    ) -> Any:
        if scheduler.noise_sampler is None:  # as it is at the start of each batch
            highest = ceil(scheduler.sigmas.max()) + 1  # torchsde rounds the ends of its interval
            seeds = [rng.initial_seed() for rng in generator]
            scheduler.noise_sampler = BrownianTreeNoiseSampler(sample, 0.0, float(highest), seeds)
        return step(model_output, timestep, sample, generator, **options)

    scheduler.step = bounded_step


def _stable_audio(model: Published, seconds: Seconds | None) -> Sampler:
    pipeline = load_pipeline("StableAudioPipeline", model)
    if type(pipeline.scheduler).__name__ == "CosineDPMSolverMultistepScheduler":
        keep_noise_within_bounds(pipeline.scheduler)
    rate, licence = pipeline.vae.config.sampling_rate, model.licence("Stability AI Community License")
    longest = pipeline.transformer.config.sample_size * pipeline.vae.hop_length / rate
    return PipelineSampler(pipeline, rate, min(seconds or CLIP_SECONDS, longest), "audio_end_in_s", licence)


AUDIOLDM2 = Pretrained(recognises=partial(is_pipeline, "AudioLDM2Pipeline"), sampler=_audioldm2)
STABLE_AUDIO = Pretrained(recognises=partial(is_pipeline, "StableAudioPipeline"), sampler=_stable_audio)
