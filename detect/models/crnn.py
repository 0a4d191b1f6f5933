"""The detector's network: mel power in, a logit for each frame and class out."""

from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn import functional

from diffcrnn.detect.models.attention import FMAttention, FrequencyPooling, TFAttention
from diffcrnn.detect.models.backbones import backbone_named
from diffcrnn.detect.models.config import ModelConfig
from diffcrnn.detect.models.layers import ACTIVATIONS, LayerStack, fold_batch_norm

RANGE = 1e-8  # of power, below a window's loudest cell
FLOOR_FRAMES = 8
COMPACT_FEATURES = 128
ENCODER_FEATURES = 64


def normalise(power: Tensor, with_floor: bool) -> Tensor:
    """(batch, time, bands) to (batch, channels, time, bands), the same at any gain.

    The first channel is the log-mel less its mean. The second is its height over each band's quietest moment, in
    which a steady background vanishes whatever its colour.
    """
    level = torch.log(power / power.amax(dim=(1, 2), keepdim=True).clamp(min=1e-30) + RANGE)
    channels = [level - level.mean(dim=(1, 2), keepdim=True)]
    if with_floor:
        floor = functional.avg_pool1d(level.transpose(1, 2), FLOOR_FRAMES).amin(dim=2)
        channels.append(level - floor[:, None] - 2)
    return torch.stack(channels, dim=1) / 3


class _Recurrent(nn.Module):
    def __init__(self, width: int, config: ModelConfig) -> None:
        super().__init__()
        self.merge, self.dropout, self.layers = config.merge, nn.Dropout(config.dropout), nn.ModuleList()
        for size in config.rnn_sizes:
            cell = nn.GRU if config.rnn == "gru" else nn.LSTM
            self.layers.append(cell(width, size, batch_first=True, bidirectional=True))
            width = size if self.merge == "multiply" else 2 * size
        self.width = width
        if self.merge == "weighted":
            self.scalars = nn.Parameter(torch.ones(len(self.layers), 2))

    def forward(self, x: Tensor) -> Tensor:
        for index, layer in enumerate(self.layers):
            x = layer(self.dropout(x) if index else x)[0]
            forward, backward = x.chunk(2, dim=2)
            if self.merge == "multiply":
                x = forward * backward
            elif self.merge == "weighted":
                x = torch.cat([forward * self.scalars[index, 0], backward * self.scalars[index, 1]], dim=2)
        return x


class CRNN(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        backbone = backbone_named(config.backbone)
        self.config, self.compact = config, backbone.compact
        self.tf_attention = TFAttention() if config.tf_attention else nn.Identity()
        stack = LayerStack(1 + self.compact, config.activation, config.dropout, config.width_factor)
        backbone.add_layers(stack)
        self.backbone = nn.Sequential(*stack.layers)
        with torch.no_grad():
            maps = self.backbone.eval()(torch.zeros(1, 1 + self.compact, 4, config.mel_bands))
            self.pooling = FrequencyPooling(maps.shape[1], config.pooling)
            width = self.pooling(maps).shape[2]
        self.narrow: nn.Module = nn.Identity()
        if self.compact:
            self.narrow, width = self._projection(width, COMPACT_FEATURES), COMPACT_FEATURES
        if config.encoder_width:
            self.fusion = self._projection(config.encoder_width, ENCODER_FEATURES)
            width += ENCODER_FEATURES
        self.fm_attention = nn.Identity() if config.fm_attention == "none" else FMAttention(width, config.fm_attention)
        self.recurrent, self.frame_width = _Recurrent(width, config), width
        self.dropout = nn.Dropout(config.dropout)
        self.output = nn.Linear(self.recurrent.width + (width if self.compact else 0), len(config.classes))
        nn.init.constant_(self.output.bias, -2)  # most classes are silent most of the time
        self.train().to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _projection(self, inputs: int, width: int) -> nn.Module:
        activation = ACTIVATIONS[self.config.activation]()
        return nn.Sequential(nn.Dropout(self.config.dropout), nn.Linear(inputs, width), nn.LayerNorm(width), activation)

    def folded(self) -> "CRNN":
        """A quicker copy that cannot be trained."""
        copy = deepcopy(self).eval()
        fold_batch_norm(copy.backbone)
        return copy

    def frames(self, features: Tensor) -> Tensor:
        """Each frame's features before the recurrent layers."""
        config = self.config
        x = normalise(features[..., : config.mel_bands], self.compact)
        if config.tf_attention:
            x = torch.cat([self.tf_attention(x[:, :1]), x[:, 1:]], dim=1)
        x = self.narrow(self.pooling(self.backbone(x.contiguous(memory_format=torch.channels_last))))
        if config.encoder_width:
            embedded = features[..., config.mel_bands :].unflatten(1, (-1, config.pooled)).mean(dim=2)
            x = torch.cat([x, self.fusion(embedded)], dim=2)
        return self.fm_attention(x)

    def in_context(self, x: Tensor) -> Tensor:
        """From those, the features that the output layer takes."""
        context = self.recurrent(x)
        return self.dropout(torch.cat([context, x], dim=2) if self.compact else context)

    def forward(self, features: Tensor) -> Tensor:
        """(batch, frames, mel bands and then any encoder's features) to (batch, frames / pooled, classes)."""
        return self.output(self.in_context(self.frames(features)))
