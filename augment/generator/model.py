"""The generator as a whole: its parts, its noise schedule, and its folder on disk."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from diffusers import DDIMScheduler
from safetensors.torch import load_file
from torch import Tensor, nn

from diffcrnn.augment.generator import unet
from diffcrnn.augment.generator.denoiser import PATCH, Denoiser
from diffcrnn.augment.generator.settings import GeneratorSettings, Preset
from diffcrnn.augment.generator.vae import COMPRESSION, VAE, MelVAE
from diffcrnn.augment.generator.vocoders import GriffinLim, HifiGan, Vocoder
from diffcrnn.corpus.learning.weights import CONFIG, load_weights, save_model, save_tensors
from diffcrnn.corpus.support.files import read_versioned

KIND = "generator"
FORMAT_VERSION = 2  # 1 lacks the fields below that have defaults, and cannot name a pretrained model
TEXT_WEIGHTS = "text_encoder.safetensors"
TIMESTEPS = 1000
PAPER_RATE = 16000


@dataclass(frozen=True)
class GeneratorConfig:
    sample_rate: int
    clip_seconds: float
    text_encoder: str
    text_width: int
    latent_channels: int
    vae_width: int
    width: int
    layers: int
    licence: str
    preset: Preset = "compact"
    vae: dict[str, Any] | None = None  # diffusers' options, where a checkpoint has set them
    unet: dict[str, Any] | None = None
    hifigan_channels: int = 0  # without any, the vocoder is Griffin-Lim

    @staticmethod
    def of(settings: GeneratorSettings, rate: int, text_width: int, licence: str) -> "GeneratorConfig":
        rate = PAPER_RATE if settings.preset == "paper" else rate
        return GeneratorConfig(rate, text_width=text_width, licence=licence, preset=settings.preset, **settings.shape())


def vocoder_for(config: GeneratorConfig) -> Vocoder:
    if config.hifigan_channels:
        return HifiGan(config.hifigan_channels)
    return GriffinLim(config.sample_rate, 64 if config.preset == "paper" else 128)


class Generator(nn.Module):
    vae: VAE
    denoiser: nn.Module
    latent_shape: tuple[int, ...]  # channels, time, and for the U-Net frequency

    def __init__(self, config: GeneratorConfig, text_weights: dict[str, Tensor] | None = None) -> None:
        """`text_weights` are those that came with a checkpoint. Without them, the text encoder is loaded by name."""
        super().__init__()
        self.config, self.text_weights, self.vocoder = config, text_weights, vocoder_for(config)
        channels, bands = config.latent_channels, self.vocoder.bands

        def frames(grain: int) -> int:
            return grain * max(1, round(config.clip_seconds * config.sample_rate / self.vocoder.hop / grain))

        if config.preset == "compact":
            self.vae = MelVAE(bands, config.vae_width, channels)
            self.denoiser = Denoiser(channels, config.width, config.layers, config.text_width)
            self.frames = frames(COMPRESSION * PATCH)
            self.latent_shape = (channels, self.frames // COMPRESSION)
        else:
            widths = [config.width * factor for factor in (1, 2, 4, 4)]
            vae = unet.ImageVAE(config.vae or unet.vae_options([config.vae_width * f for f in (1, 2, 4)], 2, channels))
            self.vae, self.frames = vae, frames(vae.compression)
            self.denoiser = unet.UNet(
                config.unet or unet.unet_options(widths, config.layers, channels, config.text_width)
            )
            self.latent_shape = (channels, self.frames // vae.compression, bands // vae.compression)

    def noise_schedule(self) -> DDIMScheduler:
        """Sampling starts at the schedule's very end, and latents are not clipped as pixels would be."""
        betas: dict[str, Any] = {"beta_schedule": "squaredcos_cap_v2"}
        if self.config.preset == "paper":  # Stable Diffusion 2.1's, which TANGO was trained with
            betas = {"beta_schedule": "scaled_linear", "beta_start": 0.00085, "beta_end": 0.012}
        return DDIMScheduler(
            TIMESTEPS, prediction_type="v_prediction", clip_sample=False, timestep_spacing="trailing", **betas
        )

    def save(self, folder: Path) -> None:
        if self.text_weights:
            save_tensors(folder / TEXT_WEIGHTS, self.text_weights)
        description = {"model": asdict(self.config), "text_weights": bool(self.text_weights)}
        save_model(folder, self, KIND, FORMAT_VERSION, description)

    @staticmethod
    def load(folder: Path) -> "Generator":
        saved = read_versioned(folder / CONFIG, KIND, FORMAT_VERSION)
        text_weights = load_file(folder / TEXT_WEIGHTS) if saved.get("text_weights") else None
        generator = Generator(GeneratorConfig(**saved["model"]), text_weights)
        load_weights(folder, generator)
        return generator
