"""Training the generator on banks: first the VAE, then the denoiser on its latents."""

from dataclasses import replace
from math import ceil
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from diffcrnn.augment.bank.store import Bank
from diffcrnn.augment.captions import Wording
from diffcrnn.augment.generator import registry
from diffcrnn.augment.generator.clips import Clips
from diffcrnn.augment.generator.config import GeneratorConfig
from diffcrnn.augment.generator.kind import Preset
from diffcrnn.augment.generator.model import TIMESTEPS, Generator, vocoder_for
from diffcrnn.augment.generator.opening import open_trainable
from diffcrnn.augment.generator.settings import GeneratorSettings
from diffcrnn.augment.generator.text import NO_CAPTION, Captions
from diffcrnn.augment.generator.vae_training import train_vae
from diffcrnn.corpus.learning import fit
from diffcrnn.corpus.learning.devices import best_device
from diffcrnn.corpus.units import Seconds

MEASURED_BATCHES = 12  # for the latents' scale, and for the validation loss
VAE_STEPS = 700
STEPS_A_SECOND, FEWEST_STEPS, MOST_STEPS = 2.5, 1000, 20_000  # of the denoiser, for each second of training audio
QUICK_VAE_STEPS, QUICK_STEPS = 200, 250  # where there is nothing to learn that the detector cannot
AVERAGED, VAE_AVERAGED = 0.05, 0.02  # see fit.Schedule
FEW_CAPTIONS = 1000  # from no more than these, a generator learns no language


class DenoisingLoss:
    """Of one micro-batch. A training step adds up the gradients of `accumulation` of them."""

    def __init__(self, generator: Generator, text: Captions, settings: GeneratorSettings) -> None:
        self.generator, self.text, self.settings = generator, text, settings
        most = settings.micro_batch or generator.preset.micro_batch or settings.batch_size
        self.accumulation = ceil(settings.batch_size / most)
        self.size = ceil(settings.batch_size / self.accumulation)
        self.scheduler, self.device = generator.noise_schedule(), best_device()
        snr = (self.scheduler.alphas_cumprod / (1 - self.scheduler.alphas_cumprod)).to(self.device)
        # Min-SNR weights (Hang et al., 2023) for a velocity target. The floor keeps the noisiest steps, where only
        # the caption can tell what is to come, from being ignored.
        self.weights = snr.clamp(1, max(1, settings.snr_gamma)) / (snr + 1)

    def __call__(self, denoiser: nn.Module, clips: Clips, rng: np.random.Generator) -> Tensor:
        settings, scheduler, device = self.settings, self.scheduler, self.device
        log_mels, captions = clips.batch(self.size, self.generator.frames, settings.pair_share, rng)
        captions = [NO_CAPTION if rng.random() < settings.caption_dropout else caption for caption in captions]
        with torch.no_grad():
            latents = self.generator.vae.encode(log_mels.to(device))
        spread = (np.arange(len(latents)) + rng.random()) / len(latents)
        timesteps = torch.from_numpy(spread * TIMESTEPS).long().to(device)
        noise = torch.from_numpy(rng.standard_normal(latents.shape, np.float32)).to(device)
        predicted = denoiser(scheduler.add_noise(latents, noise, timesteps), timesteps, *self.text(captions, device))
        errors = (predicted - scheduler.get_velocity(latents, noise, timesteps)).square().flatten(1).mean(dim=1)
        return (errors * self.weights[timesteps]).mean()

    def on_held_out(self, denoiser: nn.Module, clips: Clips) -> float:
        """The same clips, timesteps and noise at every call."""
        rng = np.random.default_rng(0)
        return float(np.mean([self(denoiser, clips, rng).item() for _ in range(MEASURED_BATCHES)]))


@torch.no_grad()
def _standardise(generator: Generator, clips: Clips, size: int, seed: int) -> None:
    rng, vae = np.random.default_rng(seed), generator.vae
    batches = (clips.batch(size, generator.frames, 0, rng)[0] for _ in range(MEASURED_BATCHES))
    vae.standardise(torch.cat([vae.encode(log_mels.to(vae.mean.device)) for log_mels in batches]))


def configure(settings: GeneratorSettings, rate: int, text_width: int = 0) -> GeneratorConfig:
    """A new generator's sizes: those in the settings, and for the rest its preset's."""
    preset = registry.presets()[settings.preset]
    sizes = {**preset.sizes, **settings.model_dump(include=set(preset.sizes), exclude_none=True)}
    return GeneratorConfig(
        preset.rate or rate,
        text_width=text_width,
        licence="trained by diffcrnn",
        preset=settings.preset,
        solver=preset.solver,
        guidance=preset.guidance,
        **sizes,
    )


def training_steps(
    settings: GeneratorSettings, preset: Preset, seconds: Seconds, *, captioned: bool
) -> tuple[int, int]:
    """Of the VAE and of the denoiser, for this much audio."""
    vae_steps, steps = VAE_STEPS, int(np.clip(STEPS_A_SECOND * seconds, FEWEST_STEPS, MOST_STEPS))
    if preset.small and not captioned:
        vae_steps, steps = QUICK_VAE_STEPS, QUICK_STEPS
    if settings.start_from:
        vae_steps = 0
    return vae_steps if settings.vae_steps is None else settings.vae_steps, settings.steps or steps


def _having_learnt(config: GeneratorConfig, clips: Clips, *, from_scratch: bool) -> GeneratorConfig:
    """With the licences and the captions of these clips added."""
    licences = sorted({source.licence for source in clips.sources if source.licence})
    terms = dict.fromkeys([*config.licence.split("; "), "under the terms of its training audio", *licences])
    captions = sorted(clips.single_captions().union(config.captions))
    knows_only_these = (from_scratch or config.captions) and len(captions) <= FEW_CAPTIONS
    return replace(config, licence="; ".join(terms), captions=captions if knows_only_these else ())


def train_generator(
    bank: Bank,
    settings: GeneratorSettings,
    *,
    seed: int,
    checkpoints: Path,
    captioned: Bank | None = None,
    held_out: Bank | None = None,
) -> Generator:
    """With `held_out` clips, the denoiser keeps the weights that had the lowest loss on them."""
    earlier = open_trainable(settings.start_from) if settings.start_from else None
    config = earlier.config if earlier else configure(settings, bank.rate)
    preset = registry.presets()[config.preset]
    vocoder = earlier.vocoder if earlier else vocoder_for(config, preset)
    wording = Wording(settings.templates, settings.descriptions)
    clips = Clips([bank, captioned] if captioned else [bank], vocoder, wording, seed)
    checks = Clips([held_out], vocoder, wording, 0) if held_out and held_out.with_role("event") else None
    captions = clips.all_captions() + (checks.all_captions() if checks else [])
    text = Captions(config.text_encoder, captions, earlier.text_weights if earlier else None)
    torch.manual_seed(seed)
    generator = earlier or Generator(replace(config, text_width=text.width), preset)
    generator.config = _having_learnt(generator.config, clips, from_scratch=not earlier)

    vae_steps, steps = training_steps(settings, preset, clips.seconds, captioned=captioned is not None)
    rate = settings.learning_rate or (preset.fine_tuning_rate if earlier else preset.learning_rate)
    generator.vae.to(best_device()).eval()
    if vae_steps:
        schedule = fit.Schedule(vae_steps, rate, preset.optimiser, averaged=VAE_AVERAGED)
        train_vae(generator.vae, clips, settings, schedule, seed, checkpoints / "vae.pt")
    loss = DenoisingLoss(generator, text, settings)
    if not earlier:  # a denoiser that is fine-tuned keeps the scale that it knows
        _standardise(generator, clips, loss.size, seed)
    if settings.gradient_checkpointing and preset.checkpoint_gradients:
        preset.checkpoint_gradients(generator.denoiser)
    fit.fit(
        generator.denoiser,
        lambda step: loss(step.model, clips, step.rng),
        fit.Schedule(steps, rate, preset.optimiser, averaged=AVERAGED, accumulation=loss.accumulation),
        seed=seed,
        title="Training the denoiser",
        checkpoint=checkpoints / "denoiser.pt",
        validate=(lambda denoiser: loss.on_held_out(denoiser, checks)) if checks else None,
    )
    return generator.cpu()
