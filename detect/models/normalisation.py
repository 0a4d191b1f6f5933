"""From mel power to the network's input channels, which are the same at any gain.

The first channel is the log-mel relative to the window's background. The second is the height over each band's noise
floor, in which a steady background vanishes whatever its colour.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

RANGE = 1e-8  # of power, below a window's loudest cell
SPREAD = 3  # natural log units, 13 dB, that become 1 at the network's input
USUAL_HEIGHT = 2  # over the floor, in the same units; it is taken off so that the channel is centred

FLOOR_FRAMES = 4  # averaged before the floor is found
FLOOR_QUANTILE = 0.15
DEAD_RANGE = 14  # 60 dB: a frame this far under the loudest is a gap in the recording, and no part of its floor
DEEPEST = -6  # 26 dB under the background, a band is as good as empty
SOFTNESS = 4  # of the mean over the bands' floors, in which empty bands hardly count


def _log_mel(power: Tensor) -> Tensor:
    return torch.log(power / power.amax(dim=(1, 2), keepdim=True).clamp(min=1e-30) + RANGE)


def _by_quantile(power: Tensor) -> list[Tensor]:
    """The floor is a low quantile of the frames that hold sound, so dropouts, fades and padding do not move it."""
    level = _log_mel(power)
    loudest = level.amax(dim=2)
    dead = -functional.max_pool1d(-loudest[:, None], FLOOR_FRAMES) < -DEAD_RANGE
    blocks = functional.avg_pool1d(level.transpose(1, 2), FLOOR_FRAMES)
    ordered = blocks.masked_fill(dead, 0).sort(dim=2).values  # 0 is the highest level, so gaps come last
    rank = ((~dead).sum(dim=2, keepdim=True) * FLOOR_QUANTILE).long()
    floor = ordered.gather(2, rank.expand(-1, level.shape[2], -1)).transpose(1, 2)
    background = SOFTNESS * (floor / SOFTNESS).exp().mean(dim=2, keepdim=True).log()
    return [(level - background).clamp(min=DEEPEST), (level - floor).clamp(min=-USUAL_HEIGHT) - USUAL_HEIGHT]


def _by_minimum(power: Tensor) -> list[Tensor]:
    """What models up to format version 2 were trained with. One dropout spoils the floor of a whole window."""
    level = _log_mel(power)
    floor = functional.avg_pool1d(level.transpose(1, 2), 8).amin(dim=2)
    return [level - level.mean(dim=(1, 2), keepdim=True), level - floor[:, None] - USUAL_HEIGHT]


FLOORS: dict[str, Callable[[Tensor], list[Tensor]]] = {"quantile": _by_quantile, "minimum": _by_minimum}


def normalise(power: Tensor, floor: str, channels: int) -> Tensor:
    """(batch, time, bands) to (batch, channels, time, bands), with the channels last in memory."""
    return (torch.stack(FLOORS[floor](power)[:channels], dim=3) / SPREAD).permute(0, 3, 1, 2)
