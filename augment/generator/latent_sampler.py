"""From captions, and perhaps real events to vary, to waveforms."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from diffcrnn.augment.generator.generate_settings import GenerateSettings
from diffcrnn.augment.generator.interface import Request, Sampler
from diffcrnn.augment.generator.model import Generator
from diffcrnn.augment.generator.text import NO_CAPTION, Captions
from diffcrnn.corpus.learning.devices import best_device
from diffcrnn.corpus.units import Samples


class LatentSampler(Sampler):
    varies = True
    text: Captions

    def __init__(self, generator: Generator) -> None:
        self.device = best_device()
        self.generator = generator.to(self.device)
        self.rate, self.licence = generator.config.sample_rate, generator.config.licence
        self.length = generator.frames * generator.vocoder.hop
        self.light = generator.preset.small and self.device.type == "cpu"

    def expect(self, prompts: Iterable[str]) -> None:
        self.text = Captions(self.generator.config.text_encoder, prompts, self.generator.text_weights)

    def _denoise(self, prompts: list[str], start: Tensor | None, noise: Tensor, settings: GenerateSettings) -> Tensor:
        """From `noise` alone, or from the latents of real events, `start`, to which part of it is added."""
        steps = settings.steps or self.generator.preset.sampling_steps
        guidance = self.generator.preset.guidance if settings.guidance is None else settings.guidance
        scheduler = self.generator.noise_schedule()
        scheduler.set_timesteps(steps)
        timesteps, latents = scheduler.timesteps, noise
        if start is not None:
            timesteps = timesteps[-max(1, round(settings.noise_scale * steps)) :]
            latents = scheduler.add_noise(start, noise, timesteps[:1])
        passes = 1 if guidance == 1 else 2
        states = self.text((prompts + [NO_CAPTION] * len(prompts))[: passes * len(prompts)], self.device)
        for timestep in timesteps:
            times = timestep.expand(passes * len(latents)).to(self.device)
            estimates = self.generator.denoiser(torch.cat([latents] * passes), times, *states).chunk(passes)
            guided = guidance * estimates[0] + (1 - guidance) * estimates[-1]  # eq. 3.7
            latents = scheduler.step(guided, timestep, latents).prev_sample
        return latents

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
