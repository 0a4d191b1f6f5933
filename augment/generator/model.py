"""The generator as a whole: its parts, its noise schedule, and its folder on disk."""

from dataclasses import asdict, dataclass
from pathlib import Path

from diffusers import DDIMScheduler
from torch import nn

from augment.generator.denoiser import PATCH, Denoiser
from augment.generator.spectrogram import mel_for
from augment.generator.vae import COMPRESSION, MelVAE
from corpus.files import read_versioned
from corpus.weights import CONFIG, load_weights, save_model

KIND = "generator"
FORMAT_VERSION = 1
TIMESTEPS = 1000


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


def noise_schedule() -> DDIMScheduler:
    """A cosine schedule. Sampling starts at its very end, and latents are not clipped as pixels would be."""
    return DDIMScheduler(
        TIMESTEPS,
        beta_schedule="squaredcos_cap_v2",
        prediction_type="v_prediction",
        clip_sample=False,
        timestep_spacing="trailing",
    )


class Generator(nn.Module):
    def __init__(self, config: GeneratorConfig) -> None:
        super().__init__()
        self.config, self.mel = config, mel_for(config.sample_rate)
        grain = COMPRESSION * PATCH
        self.frames = grain * max(1, round(config.clip_seconds * config.sample_rate / self.mel.hop / grain))
        self.vae = MelVAE(self.mel.bands, config.vae_width, config.latent_channels)
        self.denoiser = Denoiser(config.latent_channels, config.width, config.layers, config.text_width)

    def save(self, folder: Path) -> None:
        save_model(folder, self, KIND, FORMAT_VERSION, {"model": asdict(self.config)})

    @staticmethod
    def load(folder: Path) -> "Generator":
        generator = Generator(GeneratorConfig(**read_versioned(folder / CONFIG, KIND, FORMAT_VERSION)["model"]))
        load_weights(folder, generator)
        return generator
