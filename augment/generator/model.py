"""A latent diffusion model as a whole: its parts, its noise schedule, and its folder on disk."""

from dataclasses import asdict
from pathlib import Path

from diffusers import DDIMScheduler
from torch import Tensor, nn

from diffcrnn.augment.generator.config import GeneratorConfig
from diffcrnn.augment.generator.kind import Preset
from diffcrnn.augment.generator.vocoders import GriffinLim, HifiGan, Vocoder
from diffcrnn.corpus.learning.weights import save_model, save_tensors

KIND = "generator"
FORMAT_VERSION = 3  # 2 has no solver, guidance or captions; 1 has no preset either, and cannot name a pretrained model
TEXT_WEIGHTS = "text_encoder.safetensors"
TIMESTEPS = 1000


def vocoder_for(config: GeneratorConfig, preset: Preset) -> Vocoder:
    return HifiGan(config.hifigan_channels) if config.hifigan_channels else GriffinLim(config.sample_rate, preset.bands)


class Generator(nn.Module):
    def __init__(self, config: GeneratorConfig, preset: Preset, text_weights: dict[str, Tensor] | None = None) -> None:
        """`text_weights` are those that came with a checkpoint. Without them, the text encoder is loaded by name."""
        super().__init__()
        self.config, self.preset, self.text_weights = config, preset, text_weights
        self.vocoder = vocoder_for(config, preset)
        self.vae, self.denoiser, multiple = preset.networks(config, self.vocoder.bands)
        wanted_frames = config.clip_seconds * config.sample_rate / self.vocoder.hop
        self.frames = multiple * max(1, round(wanted_frames / multiple))
        self.latent_shape = self.vae.latent_shape(self.vocoder.bands, self.frames)

    def noise_schedule(self) -> DDIMScheduler:
        """Sampling starts at the schedule's very end, and latents are not clipped as pixels would be."""
        return DDIMScheduler(
            TIMESTEPS,
            prediction_type="v_prediction",
            clip_sample=False,
            timestep_spacing="trailing",
            **self.preset.betas,
        )

    def save(self, folder: Path) -> None:
        if self.text_weights:
            save_tensors(folder / TEXT_WEIGHTS, self.text_weights)
        description = {"model": asdict(self.config), "text_weights": bool(self.text_weights)}
        save_model(folder, self, KIND, FORMAT_VERSION, description)
