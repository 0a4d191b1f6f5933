"""The denoiser: a transformer over latent frames that also attends to the caption's tokens."""

import torch
from torch import Tensor, nn
from torch.nn import functional

PATCH = 2  # latent frames in a token
HEAD_WIDTH = 32


def _waves(positions: Tensor, width: int, longest: float) -> Tensor:
    angles = positions[..., None] * torch.logspace(0, -1, width // 2, base=longest, device=positions.device)
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


class _Block(nn.Module):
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
        heard = functional.scaled_dot_product_attention(heads(self.query(h)), heads(key), heads(value), mask)
        x = x + self.mixed(heard.transpose(1, 2).flatten(2))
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
        x = x + 0.5 * _waves(torch.arange(x.shape[1], device=x.device), self.width, 100)
        text = self.text(text)
        gist = (text * text_mask[..., None]).sum(dim=1) / text_mask.sum(dim=1, keepdim=True)
        condition = self.condition(torch.cat([_waves(timesteps / 20, self.width, 100), gist], dim=1))
        condition = condition.unflatten(1, (4, 1, -1)).transpose(0, 1)
        mask = functional.pad(text_mask, (x.shape[1], 0), value=True)[:, None, None]
        for block in self.blocks:
            x = block(x, condition, text, mask)
        return self.output(x).reshape(len(x), latents.shape[2], -1).transpose(1, 2)
