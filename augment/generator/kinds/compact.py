"""The default generator, which a CPU can train: a VAE over time only, and a small transformer as the denoiser."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from diffcrnn.augment.generator.config import GeneratorConfig
from diffcrnn.augment.generator.kind import Networks, Preset
from diffcrnn.augment.generator.settings import DEFAULT_TEXT_ENCODER
from diffcrnn.augment.generator.vae import VAE

COMPRESSION = 2  # spectrogram frames for each latent frame
PATCH = 2  # latent frames in a token
HEAD_WIDTH = 32
SLOWEST_WAVE = 100  # positions for each radian, in the sinusoidal embeddings
TIMESTEPS_A_POSITION = 20
POSITION_GAIN = 0.5


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = nn.Conv1d(width, width, 3, padding=1), nn.Conv1d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(nn.functional.silu(self.first(nn.functional.silu(x))))


class MelVAE(VAE):
    """Bands are its channels and it convolves over time only, which a CPU can afford."""

    def __init__(self, bands: int, width: int, channels: int) -> None:
        super().__init__(channels, 1)
        self.encoder = nn.Sequential(
            nn.Conv1d(bands, width, COMPRESSION, COMPRESSION), _Residual(width), nn.Conv1d(width, 2 * channels, 1)
        )
        self.decoder = nn.Sequential(
            nn.Conv1d(channels, width, 3, padding=1),
            _Residual(width),
            _Residual(width),
            nn.ConvTranspose1d(width, bands, COMPRESSION, COMPRESSION),
        )

    def posterior(self, log_mels: Tensor) -> tuple[Tensor, Tensor]:
        return self.encoder(log_mels).chunk(2, dim=1)

    def rebuild(self, latents: Tensor) -> Tensor:
        return self.decoder(latents)

    def latent_shape(self, bands: int, frames: int) -> tuple[int, ...]:
        return len(self.mean), frames // COMPRESSION


def _sinusoids(positions: Tensor, width: int) -> Tensor:
    angles = positions[..., None] * torch.logspace(0, -1, width // 2, base=SLOWEST_WAVE, device=positions.device)
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


class _Block(nn.Module):
    """Attention over the latent's and the caption's tokens, then a feed-forward layer that sees neighbouring ones.

    The timestep and the caption scale and shift the input of both.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.modulation = nn.Parameter(torch.zeros(4, 1, 1, width))
        self.neighbours = nn.Parameter(torch.zeros(2, width))
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.mixed = nn.Linear(width, width)
        self.expand, self.reduce = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)

    def forward(self, x: Tensor, condition: Tensor, text: Tensor, mask: Tensor) -> Tensor:
        def heads(tokens: Tensor) -> Tensor:
            return tokens.unflatten(2, (-1, HEAD_WIDTH)).transpose(1, 2)

        scale, shift, inner_scale, inner_shift = condition + self.modulation
        h = torch.addcmul(shift, functional.layer_norm(x, x.shape[-1:]), 1 + scale)
        key, value = self.key_value(torch.cat([h, text], dim=1)).chunk(2, dim=2)
        attended = functional.scaled_dot_product_attention(heads(self.query(h)), heads(key), heads(value), mask)
        x = x + self.mixed(attended.transpose(1, 2).flatten(2))
        h = torch.addcmul(inner_shift, functional.layer_norm(x, x.shape[-1:]), 1 + inner_scale)
        around = functional.pad(h, (0, 0, 1, 1))
        h = h + around[:, :-2] * self.neighbours[0] + around[:, 2:] * self.neighbours[1]
        return x + self.reduce(functional.silu(self.expand(h)))


class Denoiser(nn.Module):
    """Predicts the velocity, from which the scheduler derives the noise estimate of eq. 3.4."""

    def __init__(self, channels: int, width: int, layers: int, text_width: int) -> None:
        super().__init__()
        self.width = width
        self.embed = nn.Conv1d(channels, width, 2 * PATCH, PATCH, PATCH // 2)
        self.text = nn.Sequential(nn.LayerNorm(text_width), nn.Linear(text_width, width))
        self.condition = nn.Sequential(nn.Linear(2 * width, width), nn.SiLU(), nn.Linear(width, 4 * width))
        self.blocks = nn.ModuleList(_Block(width) for _ in range(layers))
        self.output = nn.Linear(width, PATCH * channels)

    def forward(self, latents: Tensor, timesteps: Tensor, text: Tensor, text_mask: Tensor) -> Tensor:
        x = self.embed(latents).transpose(1, 2)
        x = x + POSITION_GAIN * _sinusoids(torch.arange(x.shape[1], device=x.device), self.width)
        text = self.text(text)
        mean_text = (text * text_mask[..., None]).sum(dim=1) / text_mask.sum(dim=1, keepdim=True)
        noise_level = _sinusoids(timesteps / TIMESTEPS_A_POSITION, self.width)
        condition = self.condition(torch.cat([noise_level, mean_text], dim=1))
        condition = condition.unflatten(1, (4, 1, -1)).transpose(0, 1)
        mask = functional.pad(text_mask, (x.shape[1], 0), value=True)[:, None, None]
        for block in self.blocks:
            x = block(x, condition, text, mask)
        return self.output(x).reshape(len(x), latents.shape[2], -1).transpose(1, 2)


def _networks(config: GeneratorConfig, bands: int) -> Networks:
    vae = MelVAE(bands, config.vae_width, config.latent_channels)
    denoiser = Denoiser(config.latent_channels, config.width, config.layers, config.text_width)
    return Networks(vae, denoiser, COMPRESSION * PATCH)


PRESET = Preset(
    networks=_networks,
    sizes={
        "text_encoder": DEFAULT_TEXT_ENCODER,
        "clip_seconds": 2.56,
        "latent_channels": 24,
        "vae_width": 128,
        "width": 160,
        "layers": 4,
    },
    bands=128,
    betas={"beta_schedule": "squaredcos_cap_v2"},
    optimiser="muon",
    learning_rate=3e-3,
    fine_tuning_rate=1e-3,
    solver="multistep",
    sampling_steps=12,
    guidance=1.5,
    small=True,
)
