"""The taggers' networks."""

from dataclasses import dataclass

from torch import Tensor, nn

from diffcrnn.detect.models.crnn import CRNN
from diffcrnn.detect.models.heads import Head
from diffcrnn.detect.models.layers import ACTIVATIONS
from diffcrnn.detect.settings import HeadForm
from diffcrnn.detect.tagging.audioset import WIDTH


@dataclass(frozen=True)
class NetworkConfig:
    classes: list[str]
    head: HeadForm
    activation: str
    width: int
    layers: int
    dropout: float


class EmbeddingNetwork(nn.Module):
    """Dense layers on each frame, and a pooling head (Kong et al., 2019)."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()

        def dense(inputs: int) -> nn.Module:
            linear = nn.Linear(inputs, config.width, bias=False)
            nn.init.kaiming_uniform_(linear.weight)
            activation = ACTIVATIONS[config.activation]()
            return nn.Sequential(linear, nn.BatchNorm1d(config.width), activation, nn.Dropout(config.dropout))

        widths = [WIDTH] + [config.width] * (config.layers - 1)
        self.normalise, self.layers = nn.BatchNorm1d(WIDTH), nn.ModuleList(map(dense, widths))
        self.head = Head(config.head, widths[-1], config.width, len(config.classes))
        # Feature-level attention has one more layer, after the pooling.
        self.pooled = dense(config.width) if config.head == "feature" else nn.Identity()
        self.output = nn.Linear(config.width, len(config.classes))
        nn.init.zeros_(self.output.bias)

    def forward(self, embeddings: Tensor) -> Tensor:
        """(batch, frames, WIDTH) as stored, from 0 to 255, to (batch, classes) of probabilities."""
        earlier = last = self.normalise(embeddings.flatten(0, 1) / 128 - 1)
        for layer in self.layers:
            earlier, last = last, layer(last)
        levels = (level.unflatten(0, embeddings.shape[:2]) for level in (earlier, last))
        return self.head(*levels, lambda x: self.output(self.pooled(x)))


class TaggingCRNN(nn.Module):
    """The detector's network, with a head that pools its frames."""

    def __init__(self, crnn: CRNN, form: HeadForm) -> None:
        super().__init__()
        self.crnn = crnn
        self.head = Head(form, crnn.frame_width, crnn.output.in_features, crnn.output.out_features)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Each frame's logits, and each window's probabilities."""
        earlier = self.crnn.frames(features)
        last = self.crnn.in_context(earlier)
        return self.crnn.output(last), self.head(earlier, last, self.crnn.output)
