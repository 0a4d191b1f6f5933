"""Training the generator on a bank: first the VAE, then the denoiser on its latents."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from augment.bank import Bank
from augment.generator.clips import Clips
from augment.generator.model import TIMESTEPS, Generator, GeneratorConfig, noise_schedule
from augment.generator.settings import GeneratorSettings
from augment.generator.spectrogram import mel_for
from augment.generator.text import NO_CAPTION, Captions
from corpus import fit
from corpus.errors import InputError

VAE_FRAMES = 32  # it sees only a few frames around each, so short windows give more variety a step
KL_WEIGHT = 0.01


def _train_vae(generator: Generator, clips: Clips, settings: GeneratorSettings, seed: int, checkpoint: Path) -> None:
    vae, device = generator.vae, fit.device()

    def loss(model: nn.Module, step: int, rng: np.random.Generator) -> Tensor:
        pictures = clips.batch(2 * settings.batch_size, VAE_FRAMES, settings.pair_share, rng)[0].to(device)
        rebuilt, divergence = model(pictures)
        # Loud cells are what is heard, and where harmonics are, so they count more.
        return ((rebuilt - pictures).abs() * (1 + pictures.clamp(min=0))).mean() + KL_WEIGHT * divergence

    schedule = fit.Schedule(settings.vae_steps, settings.learning_rate, averaged=0.02)
    fit.fit(vae, loss, schedule, seed=seed, title="Training the VAE", checkpoint=checkpoint)
    if not settings.start_from:  # a denoiser that is fine-tuned keeps the scale that it knows
        with torch.no_grad():
            latents = vae.encode(clips.batch(256, generator.frames, 0, np.random.default_rng(seed))[0].to(device))
        vae.mean.copy_(latents.mean(dim=(0, 2))[:, None])
        vae.deviation.copy_((latents - vae.mean).std().clamp(min=1e-6))


def _train_denoiser(
    generator: Generator, clips: Clips, text: Captions, settings: GeneratorSettings, seed: int, checkpoint: Path
) -> None:
    scheduler, device = noise_schedule(), fit.device()
    snr = (scheduler.alphas_cumprod / (1 - scheduler.alphas_cumprod)).to(device)
    # Min-SNR weights (Hang et al., 2023) for a velocity target. The floor keeps the noisiest steps, where only the
    # caption can tell what is to come, from being ignored.
    weights = snr.clamp(1, max(1, settings.snr_gamma)) / (snr + 1)

    def loss(model: nn.Module, step: int, rng: np.random.Generator) -> Tensor:
        pictures, captions = clips.batch(settings.batch_size, generator.frames, settings.pair_share, rng)
        captions = [NO_CAPTION if rng.random() < settings.caption_dropout else caption for caption in captions]
        with torch.no_grad():
            latents = generator.vae.encode(pictures.to(device))
        spread = (np.arange(len(latents)) + rng.random()) / len(latents)
        timesteps, noise = torch.from_numpy(spread * TIMESTEPS).long().to(device), torch.randn_like(latents)
        predicted = model(scheduler.add_noise(latents, noise, timesteps), timesteps, *text(captions, device))
        errors = (predicted - scheduler.get_velocity(latents, noise, timesteps)).square().mean(dim=(1, 2))
        return (errors * weights[timesteps]).mean()

    schedule = fit.Schedule(settings.steps, settings.learning_rate, averaged=0.05)
    fit.fit(generator.denoiser, loss, schedule, seed=seed, title="Training the denoiser", checkpoint=checkpoint)


def train_generator(bank: Bank, settings: GeneratorSettings, *, seed: int, checkpoints: Path) -> Generator:
    earlier = Generator.load(Path(settings.start_from)) if settings.start_from else None
    if earlier and earlier.config.sample_rate != bank.rate:
        raise InputError(f"generator.start_from: that model works at {earlier.config.sample_rate} Hz; set sample_rate")
    clips = Clips(bank, mel_for(bank.rate), seed)
    text = Captions(earlier.config.text_encoder if earlier else settings.text_encoder, clips.all_captions())
    licences = sorted({source.licence for source in clips.sources if source.licence})
    sizes = settings.model_dump(include=set(GeneratorConfig.__annotations__))
    licence = "; ".join(["trained by diffcrnn, under the terms of its training audio", *licences])
    torch.manual_seed(seed)
    generator = earlier or Generator(GeneratorConfig(bank.rate, text_width=text.width, licence=licence, **sizes))
    _train_vae(generator, clips, settings, seed, checkpoints / "vae.pt")
    _train_denoiser(generator, clips, text, settings, seed, checkpoints / "denoiser.pt")
    return generator.cpu()
