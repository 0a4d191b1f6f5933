"""From captions, and perhaps real events to vary, to waveforms."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from diffcrnn.augment.captions import is_joined
from diffcrnn.augment.generator.generate_settings import GenerateSettings
from diffcrnn.augment.generator.interface import Request, Sampler
from diffcrnn.augment.generator.model import Generator
from diffcrnn.augment.generator.solvers import SOLVERS
from diffcrnn.augment.generator.text import NO_CAPTION, Captions
from diffcrnn.corpus.learning.devices import best_device
from diffcrnn.corpus.support.progress import notice
from diffcrnn.corpus.units import Samples

SMALL_MODEL_BATCH = {"cpu": 16, "gpu": 128}
READINGS_SHOWN = 20


class LatentSampler(Sampler):
    varies = True
    text: Captions

    def __init__(self, generator: Generator) -> None:
        self.device = best_device()
        self.generator = generator.to(self.device)
        self.rate, self.licence = generator.config.sample_rate, generator.config.licence
        self.length = generator.frames * generator.vocoder.hop
        self.readings: dict[str, str] = {}
        if generator.preset.small:
            self.light = self.device.type == "cpu"
            self.batch = SMALL_MODEL_BATCH["cpu" if self.light else "gpu"]

    def expect(self, prompts: Iterable[str]) -> None:
        """A generator that has seen few captions has learnt no language, so others are read as the closest of those."""
        prompts, known = set(prompts), self.generator.config.captions
        unknown = sorted(p for p in prompts.difference(known) if not is_joined(p, known)) if known else []
        encoder, weights = self.generator.config.text_encoder, self.generator.text_weights
        self.text = Captions(encoder, [*prompts, *(known if unknown else ())], weights)
        self.readings = self.text.closest(unknown, known) if unknown else {}
        for prompt in unknown[:READINGS_SHOWN]:
            notice(f'Reading "{prompt}" as "{self.readings[prompt]}", the closest caption that the generator knows')
        if len(unknown) > READINGS_SHOWN:
            notice(f"and {len(unknown) - READINGS_SHOWN} more prompts likewise")

    def reading(self, prompt: str) -> str:
        return self.readings.get(prompt, prompt)

    def _denoise(self, prompts: list[str], start: Tensor | None, noise: Tensor, settings: GenerateSettings) -> Tensor:
        """From `noise` alone, or from the latents of real events, `start`, to which part of it is added."""
        generator, config = self.generator, self.generator.config
        steps = settings.steps or generator.preset.sampling_steps
        guidance = config.guidance if settings.guidance is None else settings.guidance
        passes = 1 if guidance == 1 else 2  # with the caption, and without it
        captions = [self.reading(prompt) for prompt in prompts] + [NO_CAPTION] * len(prompts)
        states = self.text(captions[: passes * len(prompts)], self.device)

        def velocity(latents: Tensor, timestep: Tensor) -> Tensor:
            timesteps = timestep.expand(passes * len(latents)).to(self.device)
            estimates = generator.denoiser(torch.cat([latents] * passes), timesteps, *states).chunk(passes)
            return guidance * estimates[0] + (1 - guidance) * estimates[-1]  # eq. 3.7

        return SOLVERS[config.solver](velocity, generator.noise_schedule(), steps, noise, start, settings.noise_scale)

    def _encode(self, originals: list[Samples]) -> Tensor:
        vocoder = self.generator.vocoder
        padded = [np.pad(original, (0, self.length - len(original))) for original in originals]
        log_mels = [vocoder.log_mel(vocoder.power(samples)) for samples in padded]
        return self.generator.vae.encode(torch.from_numpy(np.stack(log_mels)).to(self.device))

    @torch.no_grad()
    def __call__(self, requests: Sequence[Request], settings: GenerateSettings) -> list[Samples]:
        vae, vocoder, shape = self.generator.vae, self.generator.vocoder, self.generator.latent_shape
        rngs = [torch.Generator().manual_seed(request.seed) for request in requests]
        noise = torch.stack([torch.randn(shape, generator=rng) for rng in rngs]).to(self.device)
        originals = [request.original for request in requests if request.original is not None]
        start = self._encode(originals) if originals else None
        if start is not None and settings.noising == "shuffle":
            orders = [torch.randperm(shape[1], generator=rng) for rng in rngs]
            noise = torch.stack([latent[:, order] for latent, order in zip(start, orders, strict=True)])
        if start is not None and not settings.denoise:
            log_mels = vae.decode(start)
        else:
            log_mels = vae.decode(self._denoise([request.prompt for request in requests], start, noise, settings))
        if start is None or requests[0].vocoded:
            iterations = settings.vocoder_iterations
            return [vocoder.render(log_mel, iterations, rng) for log_mel, rng in zip(log_mels, rngs, strict=True)]
        changes = zip(originals, vae.decode(start), log_mels, strict=True)
        return [vocoder.vary(original, before, after) for original, before, after in changes]
