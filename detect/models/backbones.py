"""The convolutional backbones, each as a recipe of layers. Nothing here loads torch, so settings can list them.

AlexNet, VGG-4 and Net-4 were made to label whole clips. Here they shrink time by 4 and no more.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from diffcrnn.detect.models.layers import LayerStack

HALVINGS = [(2, 2), (2, 2), (1, 2), (1, 2)]  # of time and frequency


@dataclass(frozen=True)
class Backbone:
    add_layers: Callable[["LayerStack"], None]
    time_pooling: int = 4  # input frames in one output frame
    # Whether it also takes the height over the noise floor, is narrowed to few features, and feeds the output layer
    # directly as well as through the recurrent layers.
    compact: bool = False


def _compact(stack: "LayerStack") -> None:
    """Strides instead of pooling: on a CPU, layers at full resolution cost the most and add the least."""
    stack.convolve(24, 4, (2, 2))
    stack.convolve(48, 3, (2, 2))
    stack.convolve(64, 3, (1, 2))
    stack.convolve(96, 3, (1, 2))


def _paper(stack: "LayerStack") -> None:
    for bands in (5, 2, 2):
        stack.convolve(128, pool=(1, bands))
        stack.drop()


def _dcase(stack: "LayerStack") -> None:
    for width, pool in zip((16, 32, 64, 128, 128, 128, 128), HALVINGS + [(1, 2)] * 3, strict=True):
        stack.gate(width, pool)
        stack.drop()


def _alexnet(stack: "LayerStack") -> None:
    stack.convolve(96, 11, (2, 2), pool=(2, 2))
    stack.convolve(256, 5, pool=(1, 2))
    stack.convolve(384)
    stack.convolve(384)
    stack.convolve(256, pool=(1, 2))


def _vgg4(stack: "LayerStack") -> None:
    for width, halving in zip((64, 128, 256, 512), HALVINGS, strict=True):
        stack.convolve(width)
        stack.convolve(width, pool=halving)


def _net4(stack: "LayerStack") -> None:
    for width, halving in zip((64, 128, 256, 512), HALVINGS, strict=True):
        stack.convolve(width, 5, halving)


BACKBONES = {
    "compact": Backbone(_compact, compact=True),
    "paper": Backbone(_paper, time_pooling=1),
    "dcase": Backbone(_dcase),
    "alexnet": Backbone(_alexnet),
    "vgg4": Backbone(_vgg4),
    "net4": Backbone(_net4),
}


def backbone_named(name: str) -> Backbone:
    if name not in BACKBONES:
        raise ValueError(f"no backbone is called {name!r}; the backbones are {', '.join(BACKBONES)}")
    return BACKBONES[name]
