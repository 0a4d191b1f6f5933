"""Convolutional front ends over (batch, channels, time, frequency).

AlexNet, VGG-4 and Net-4 were made to label whole clips. Here they shrink time by 4 and no more.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": partial(nn.ReLU, inplace=True),
    "relu6": nn.ReLU6,
    "leaky_relu": partial(nn.LeakyReLU, 0.01),
    "elu": nn.ELU,
    "swish": nn.SiLU,
}

LANES = 8  # channels that a processor works on at once
Pair = tuple[int, int]


class _ContextGate(nn.Module):
    """The gated linear unit of the DCASE baseline."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Conv2d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(x) * x.sigmoid()


class _Stack:
    def __init__(self, channels: int, activation: str, factor: float) -> None:
        self.layers: list[nn.Module] = []
        self.channels, self.activation, self.factor = channels, ACTIVATIONS[activation], factor

    def _convolution(self, width: int, kernel: int, stride: Pair) -> list[nn.Module]:
        inputs, width = self.channels, LANES * max(1, round(width * self.factor / LANES))
        self.channels = width
        return [nn.Conv2d(inputs, width, kernel, stride, (kernel - 1) // 2, bias=False), nn.BatchNorm2d(width)]

    def convolve(self, width: int, kernel: int = 3, stride: Pair = (1, 1), pool: Pair | None = None) -> None:
        self.layers += [*self._convolution(width, kernel, stride), self.activation()]
        self.layers += [nn.MaxPool2d(pool, ceil_mode=True)] if pool else []

    def gate(self, width: int, pool: Pair) -> None:
        self.layers += self._convolution(width, 3, (1, 1))
        self.layers += [_ContextGate(self.channels), nn.AvgPool2d(pool, ceil_mode=True)]


def build_backbone(name: str, channels: int, activation: str, dropout: float, factor: float) -> nn.Sequential:
    stack = _Stack(channels, activation, factor)
    halvings = [(2, 2), (2, 2), (1, 2), (1, 2)]
    if name == "compact":
        # Strides instead of pooling: on a CPU, layers at full resolution cost the most and add the least.
        stack.convolve(24, 4, (2, 2))
        stack.convolve(48, 3, (2, 2))
        stack.convolve(64, 3, (1, 2))
        stack.convolve(96, 3, (1, 2))
    elif name == "paper":
        for bands in (5, 2, 2):
            stack.convolve(128, pool=(1, bands))
            stack.layers.append(nn.Dropout(dropout))
    elif name == "dcase":
        for width, pool in zip((16, 32, 64, 128, 128, 128, 128), halvings + [(1, 2)] * 3, strict=True):
            stack.gate(width, pool)
            stack.layers.append(nn.Dropout(dropout))
    elif name == "alexnet":
        stack.convolve(96, 11, (2, 2), pool=(2, 2))
        stack.convolve(256, 5, pool=(1, 2))
        stack.convolve(384)
        stack.convolve(384)
        stack.convolve(256, pool=(1, 2))
    else:
        for width, halving in zip((64, 128, 256, 512), halvings, strict=True):
            if name == "vgg4":
                stack.convolve(width)
                stack.convolve(width, pool=halving)
            else:
                stack.convolve(width, 5, halving)
    return nn.Sequential(*stack.layers)


def fold_batch_norm(backbone: nn.Sequential) -> None:
    """Merge each batch norm of a backbone in eval mode into its convolution, which saves a pass over the maps."""
    for index, (layer, following) in enumerate(pairwise(list(backbone))):
        if isinstance(layer, nn.Conv2d) and isinstance(following, nn.BatchNorm2d):
            backbone[index], backbone[index + 1] = fuse_conv_bn_eval(layer, following), nn.Identity()
