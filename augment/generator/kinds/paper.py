"""The paper's VAE and U-Net, which treat a spectrogram as an image. At full size they are TANGO's."""

from math import gcd
from typing import Any

from torch import Tensor, nn

from diffcrnn.augment.generator.config import GeneratorConfig
from diffcrnn.augment.generator.kind import Networks, Preset
from diffcrnn.augment.generator.vae import VAE

HEAD_WIDTH = 64
GROUPS = 32
RATE = 16000
VAE_LEVELS, VAE_LAYERS = (1, 2, 4), 2  # each level's width, as a multiple of the first's
UNET_LEVELS = (1, 2, 4, 4)


def vae_options(widths: list[int], layers: int, channels: int) -> dict[str, Any]:
    return {
        "in_channels": 1,
        "out_channels": 1,
        "latent_channels": channels,
        "block_out_channels": widths,
        "layers_per_block": layers,
        "down_block_types": ["DownEncoderBlock2D"] * len(widths),
        "up_block_types": ["UpDecoderBlock2D"] * len(widths),
        "norm_num_groups": gcd(GROUPS, *widths),
    }


def unet_options(widths: list[int], layers: int, channels: int, text_width: int) -> dict[str, Any]:
    return {
        "in_channels": channels,
        "out_channels": channels,
        "block_out_channels": widths,
        "layers_per_block": layers,
        "down_block_types": ["CrossAttnDownBlock2D"] * (len(widths) - 1) + ["DownBlock2D"],
        "up_block_types": ["UpBlock2D"] + ["CrossAttnUpBlock2D"] * (len(widths) - 1),
        "attention_head_dim": [max(1, width // HEAD_WIDTH) for width in widths],  # in fact the number of heads
        "cross_attention_dim": text_width,
        "use_linear_projection": True,
        "upcast_attention": True,
        "norm_num_groups": gcd(GROUPS, *widths),
    }


class ImageVAE(VAE):
    """Its latents are (batch, channels, time, frequency)."""

    def __init__(self, options: dict[str, Any]) -> None:
        from diffusers import AutoencoderKL

        super().__init__(options["latent_channels"], 1, 1)
        self.network = AutoencoderKL(**options)
        self.compression = 2 ** (len(options["block_out_channels"]) - 1)

    def posterior(self, log_mels: Tensor) -> tuple[Tensor, Tensor]:
        posterior = self.network.encode(log_mels.transpose(1, 2)[:, None]).latent_dist
        return posterior.mean, posterior.logvar

    def rebuild(self, latents: Tensor) -> Tensor:
        return self.network.decode(latents).sample[:, 0].transpose(1, 2)

    def latent_shape(self, bands: int, frames: int) -> tuple[int, ...]:
        return len(self.mean), frames // self.compression, bands // self.compression


class UNet(nn.Module):
    def __init__(self, options: dict[str, Any]) -> None:
        from diffusers import UNet2DConditionModel

        super().__init__()
        self.network = UNet2DConditionModel.from_config(options)

    def forward(self, latents: Tensor, timesteps: Tensor, text: Tensor, text_mask: Tensor) -> Tensor:
        return self.network(latents, timesteps, text, encoder_attention_mask=text_mask).sample


def _networks(config: GeneratorConfig, bands: int) -> Networks:
    vae_widths = [config.vae_width * factor for factor in VAE_LEVELS]
    widths = [config.width * factor for factor in UNET_LEVELS]
    vae = ImageVAE(config.vae or vae_options(vae_widths, VAE_LAYERS, config.latent_channels))
    unet = UNet(config.unet or unet_options(widths, config.layers, config.latent_channels, config.text_width))
    return Networks(vae, unet, vae.compression)


PRESET = Preset(
    networks=_networks,
    sizes={
        "text_encoder": "google/flan-t5-large",
        "clip_seconds": 10.24,
        "latent_channels": 8,
        "vae_width": 128,
        "width": 320,
        "layers": 2,
    },
    rate=RATE,
    bands=64,
    # Stable Diffusion 2.1's, which TANGO was trained with.
    betas={"beta_schedule": "scaled_linear", "beta_start": 0.00085, "beta_end": 0.012},
    optimiser="adam",
    learning_rate=3e-5,
    fine_tuning_rate=3e-5,
    micro_batch=2,
    checkpoint_gradients=lambda unet: unet.network.enable_gradient_checkpointing(),
    solver="ddim",
    sampling_steps=100,
    guidance=3.0,
)
