"""The layers that backbones are built from, over (batch, channels, time, frequency)."""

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


class LayerStack:
    def __init__(self, channels: int, activation: str, dropout: float, factor: float) -> None:
        self.dropout = dropout
        self.layers: list[nn.Module] = []
        self.channels, self.activation, self.factor = channels, ACTIVATIONS[activation], factor

    def _convolution(self, width: int, kernel: int | Pair, stride: Pair) -> list[nn.Module]:
        inputs, width = self.channels, LANES * max(1, round(width * self.factor / LANES))
        self.channels = width
        size = (kernel, kernel) if isinstance(kernel, int) else kernel
        padding = ((size[0] - stride[0] + 1) // 2, (size[1] - stride[1] + 1) // 2)
        return [nn.Conv2d(inputs, width, size, stride, padding, bias=False), nn.BatchNorm2d(width)]

    def convolve(self, width: int, kernel: int | Pair = 3, stride: Pair = (1, 1), pool: Pair | None = None) -> None:
        self.layers += [*self._convolution(width, kernel, stride), self.activation()]
        self.layers += [nn.MaxPool2d(pool, ceil_mode=True)] if pool else []

    def gate(self, width: int, pool: Pair) -> None:
        self.layers += self._convolution(width, 3, (1, 1))
        self.layers += [_ContextGate(self.channels), nn.AvgPool2d(pool, ceil_mode=True)]

    def drop(self) -> None:
        self.layers.append(nn.Dropout(self.dropout))


def fold_batch_norm(backbone: nn.Sequential) -> None:
    """Merge each batch norm of a backbone in eval mode into its convolution, which saves a pass over the maps."""
    for index, (layer, following) in enumerate(pairwise(list(backbone))):
        if isinstance(layer, nn.Conv2d) and isinstance(following, nn.BatchNorm2d):
            backbone[index], backbone[index + 1] = fuse_conv_bn_eval(layer, following), nn.Identity()
