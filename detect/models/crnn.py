"""The detector's network: mel power in, a logit for each frame and class out."""

from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn import functional

from diffcrnn.corpus.learning.devices import flatten_recurrent, has_fast_bfloat16
from diffcrnn.detect.models.attention import FMAttention, FrequencyPooling, TFAttention
from diffcrnn.detect.models.backbones import backbone_named
from diffcrnn.detect.models.config import ModelConfig
from diffcrnn.detect.models.layers import ACTIVATIONS, LayerStack, fold_batch_norm
from diffcrnn.detect.models.normalisation import normalise

COMPACT_FEATURES = 128
HEAD_FEATURES = 128
HEAD_DROPOUT = 0.5
SILENT_LOGIT = -3
ENCODER_FEATURES = 64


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


def _embeddings(features: Tensor, config: ModelConfig) -> Tensor:
    """An encoder's part of the features, in output frames."""
    return features[..., config.mel_bands :].unflatten(1, (-1, config.pooled)).mean(dim=2)


class EncoderHead(nn.Module):
    """Logits from a pretrained encoder's embeddings alone."""

    share: Tensor  # of these in the detector's logits

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config, self.dropout = config, nn.Dropout(HEAD_DROPOUT)
        self.narrow = nn.Sequential(
            nn.Linear(config.encoder_width, HEAD_FEATURES), nn.LayerNorm(HEAD_FEATURES), nn.GELU()
        )
        self.recurrent = _Recurrent(HEAD_FEATURES, config)
        self.output = nn.Linear(HEAD_FEATURES + self.recurrent.width, len(config.classes))
        nn.init.constant_(self.output.bias, SILENT_LOGIT)
        self.register_buffer("share", torch.tensor(0.5))

    def forward(self, features: Tensor) -> Tensor:
        x = self.narrow(self.dropout(_embeddings(features, self.config)))
        return self.output(self.dropout(torch.cat([self.recurrent(x), x], dim=2)))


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
        self.fused = config.fusion if config.encoder_width else None
        if self.fused == "late":
            self.encoder_head = EncoderHead(config)
        elif self.fused:
            self.fusion = self._projection(config.encoder_width, ENCODER_FEATURES)
            width += ENCODER_FEATURES
        self.fm_attention = nn.Identity() if config.fm_attention == "none" else FMAttention(width, config.fm_attention)
        self.recurrent, self.frame_width = _Recurrent(width, config), width
        self.dropout = nn.Dropout(config.dropout)
        self.output = nn.Linear(self.recurrent.width + (width if self.compact else 0), len(config.classes))
        nn.init.constant_(self.output.bias, SILENT_LOGIT)  # most classes are silent most of the time
        self.train().to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _projection(self, inputs: int, width: int) -> nn.Module:
        activation = ACTIVATIONS[self.config.activation]()
        return nn.Sequential(nn.Dropout(self.config.dropout), nn.Linear(inputs, width), nn.LayerNorm(width), activation)

    def folded(self) -> "CRNN":
        """A quicker copy that cannot be trained."""
        copy = deepcopy(self).eval()
        fold_batch_norm(copy.backbone)
        flatten_recurrent(copy)
        return copy

    def with_head(self, head: EncoderHead, share: float) -> "CRNN":
        """A copy in whose logits an encoder's head has that share."""
        joined = CRNN(head.config)
        joined.load_state_dict(self.state_dict() | head.state_dict(prefix="encoder_head."))
        joined.encoder_head.share.fill_(share)
        return joined.to(self.output.weight.device).eval()

    def frames(self, features: Tensor) -> Tensor:
        """Each frame's features before the recurrent layers."""
        config = self.config
        x = normalise(features[..., : config.mel_bands], config.floor, 1 + self.compact)
        if config.tf_attention:
            x = torch.cat([self.tf_attention(x[:, :1]), x[:, 1:]], dim=1)
        with torch.autocast(x.device.type, torch.bfloat16, enabled=self.training and has_fast_bfloat16(x.device)):
            maps = self.backbone(x.contiguous(memory_format=torch.channels_last))
        x = self.narrow(self.pooling(maps.float()))
        if self.fused == "early":
            x = torch.cat([x, self.fusion(_embeddings(features, config))], dim=2)
        return self.fm_attention(x)

    def in_context(self, x: Tensor) -> Tensor:
        """From those, the features that the output layer takes."""
        if (stride := self.config.rnn_stride) == 1:
            context = self.recurrent(x)
        else:
            coarse = functional.avg_pool1d(x.transpose(1, 2), stride, ceil_mode=True).transpose(1, 2)
            context = self.recurrent(coarse)[:, :, None].expand(-1, -1, stride, -1).flatten(1, 2)[:, : x.shape[1]]
        return self.dropout(torch.cat([context, x], dim=2) if self.compact else context)

    def forward(self, features: Tensor) -> Tensor:
        """(batch, frames, mel bands and then any encoder's features) to (batch, frames / pooled, classes)."""
        logits = self.output(self.in_context(self.frames(features)))
        return logits.lerp(self.encoder_head(features), self.encoder_head.share) if self.fused == "late" else logits
