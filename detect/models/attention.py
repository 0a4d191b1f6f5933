"""The paper's attention and pooling modules. docs/papers.md says where they had to be interpreted."""

import torch
from torch import Tensor, nn


class TFAttention(nn.Module):
    """Weights for each frame and for each band of a (batch, 1, time, frequency) input.

    Both softmaxes are scaled to a mean of 1, so that the input keeps its size at any window length.
    """

    def __init__(self) -> None:
        super().__init__()
        self.over_time, self.over_bands = (
            nn.Sequential(nn.Conv2d(1, 32, kernel, padding=padding), nn.ReLU(), nn.Conv2d(32, 1, 1))
            for kernel, padding in (((1, 2), (0, 0)), ((3, 1), (1, 0)))
        )
        self.shares = nn.Parameter(torch.full((2,), 0.5))

    def forward(self, x: Tensor) -> Tensor:
        frames = self.over_time(x).mean(dim=3, keepdim=True).softmax(dim=2) * x.shape[2]
        bands = self.over_bands(x).mean(dim=2, keepdim=True).softmax(dim=3) * x.shape[3]
        return x * (self.shares[0] * frames + self.shares[1] * bands)


class FMAttention(nn.Module):
    """Eq. 3.11 to 3.13 on (batch, time, features).

    As written, the softmax divides every feature by about their number, and the model does not learn. `softmax`
    multiplies that number back; `gate` drops the softmax and keeps the sigmoid.
    """

    def __init__(self, width: int, form: str) -> None:
        super().__init__()
        self.linear, self.form = nn.Linear(width, width), form

    def forward(self, x: Tensor) -> Tensor:
        weights = self.linear(x).sigmoid()
        return x * (weights.softmax(dim=2) * x.shape[2] if self.form == "softmax" else 2 * weights)


class FrequencyPooling(nn.Module):
    """(batch, channels, time, frequency) to (batch, time, features). Time is kept, unlike in global pooling."""

    def __init__(self, channels: int, form: str) -> None:
        super().__init__()
        self.form = form
        if form == "tfga":
            self.attention, self.values = nn.Conv2d(channels, channels, 1), nn.Conv2d(channels, channels, 1)
            nn.init.zeros_(self.attention.weight)

    def forward(self, x: Tensor) -> Tensor:
        if self.form == "flatten":
            return x.permute(0, 2, 3, 1).flatten(2)
        if self.form == "tfga":
            weights = (self.attention(x).sigmoid() + 0.1).clamp(0.1, 0.9)
            x = self.values(x) * weights / weights.mean(dim=3, keepdim=True)
        return (x.amax(dim=3) if self.form == "max" else x.mean(dim=3)).transpose(1, 2)
