"""What a saved generator's config.json says about its networks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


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
    preset: str
    solver: str
    guidance: float
    captions: Sequence[str] = ()  # all that it was trained on, where they are too few for it to know any others
    vae: dict[str, Any] | None = None  # diffusers' options, where a checkpoint has set them
    unet: dict[str, Any] | None = None
    hifigan_channels: int = 0  # without any, the vocoder is Griffin-Lim
