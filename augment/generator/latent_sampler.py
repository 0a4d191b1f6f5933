"""From captions, and perhaps real events to vary, to waveforms."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from diffcrnn.augment.generator.generate_settings import GenerateSettings
from diffcrnn.augment.generator.interface import Request, Sampler
from diffcrnn.augment.generator.model import Generator
from diffcrnn.augment.generator.text import NO_CAPTION, Captions
from diffcrnn.corpus.units import Samples

USUAL = {"compact": (12, 2.0), "paper": (100, 3.0)}  # steps and guidance


class LatentSampler(Sampler):
    varies = True
    text: Captions

    def __init__(self, generator: Generator) -> None:
        config, self.device = generator.config, generator.vae.mean.device
        self.generator, self.rate, self.licence = generator, config.sample_rate, config.licence
        self.length = generator.frames * generator.vocoder.hop
        self.light = config.preset == "compact" and self.device.type == "cpu"

    def expect(self, prompts: Iterable[str]) -> None:
        self.text = Captions(self.generator.config.text_encoder, prompts, self.generator.text_weights)

    def _denoise(self, prompts: list[str], start: Tensor | None, noise: Tensor, settings: GenerateSettings) -> Tensor:
        steps, guidance = USUAL[self.generator.config.preset]
        steps, guidance = settings.steps or steps, guidance if settings.guidance is None else settings.guidance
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
        log_mels = [vocoder.log_mel(vocoder.power(np.pad(own, (0, self.length - len(own))))) for own in originals]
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
            noise = torch.stack([own[:, order] for own, order in zip(start, orders, strict=True)])
        if start is not None and not settings.denoise:
            log_mels = vae.decode(start)
        else:
            log_mels = vae.decode(self._denoise([request.prompt for request in requests], start, noise, settings))
        if start is None or requests[0].vocoded:
            return [vocoder.render(p, settings.vocoder_iterations, rng) for p, rng in zip(log_mels, rngs, strict=True)]
        return [vocoder.vary(*own) for own in zip(originals, vae.decode(start), log_mels, strict=True)]
