"""From captions, and perhaps real events to vary, to waveforms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from augment.generator import spectrogram
from augment.generator.model import Generator, noise_schedule
from augment.generator.sampling_settings import GenerateSettings
from augment.generator.text import NO_CAPTION, Captions
from augment.generator.vae import COMPRESSION
from corpus.units import Samples


@dataclass(frozen=True)
class Request:
    prompt: str
    seed: int
    original: Samples | None = None  # a real event to vary, no longer than a clip


def _denoise(
    generator: Generator,
    text: Captions,
    prompts: list[str],
    start: Tensor | None,
    noise: Tensor,
    settings: GenerateSettings,
) -> Tensor:
    scheduler = noise_schedule()
    scheduler.set_timesteps(settings.steps)
    timesteps, latents = scheduler.timesteps, noise
    if start is not None:
        timesteps = timesteps[-max(1, round(settings.noise_scale * settings.steps)) :]
        latents = scheduler.add_noise(start, noise, timesteps[:1])
    passes = 1 if settings.guidance == 1 else 2
    states = text((prompts + [NO_CAPTION] * len(prompts))[: passes * len(prompts)], noise.device)
    for timestep in timesteps:
        times = timestep.expand(passes * len(latents)).to(noise.device)
        estimates = generator.denoiser(latents.repeat(passes, 1, 1), times, *states).chunk(passes)
        guided = settings.guidance * estimates[0] + (1 - settings.guidance) * estimates[-1]  # eq. 3.7
        latents = scheduler.step(guided, timestep, latents).prev_sample
    return latents


@torch.no_grad()
def sample(
    generator: Generator, text: Captions, requests: Sequence[Request], settings: GenerateSettings
) -> list[Samples]:
    """One waveform for each request. Either all of them have an original, or none has."""
    mel, device, prompts = generator.mel, generator.vae.mean.device, [request.prompt for request in requests]
    rngs = [torch.Generator().manual_seed(request.seed) for request in requests]
    shape = (generator.config.latent_channels, generator.frames // COMPRESSION)
    noise = torch.stack([torch.randn(shape, generator=rng) for rng in rngs]).to(device)
    originals = [request.original for request in requests if request.original is not None]
    if not originals:
        pictures = generator.vae.decode(_denoise(generator, text, prompts, None, noise, settings)).cpu()
        iterations = settings.vocoder_iterations
        return [spectrogram.griffin_lim(mel, p, iterations, rng) for p, rng in zip(pictures, rngs, strict=True)]
    padded = [np.pad(original, (0, generator.frames * mel.hop - len(original))) for original in originals]
    start = generator.vae.encode(
        torch.from_numpy(np.stack([spectrogram.to_picture(mel(p)) for p in padded])).to(device)
    )
    if settings.noising == "shuffle":
        noise = torch.stack([z[:, torch.randperm(shape[1], generator=rng)] for z, rng in zip(start, rngs, strict=True)])
    # Measured against the original's own reconstruction, the change holds none of the VAE's blur.
    varied = _denoise(generator, text, prompts, start, noise, settings)
    changes = (generator.vae.decode(varied) - generator.vae.decode(start)).cpu()
    return [spectrogram.reshape_sound(mel, original, c) for original, c in zip(originals, changes, strict=True)]
