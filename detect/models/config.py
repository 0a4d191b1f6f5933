"""Everything that fixes a detector's shape, with nothing left open."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.fft

from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.mel import Mel
from diffcrnn.corpus.units import Seconds, to_samples
from diffcrnn.detect.models.backbones import backbone_named
from diffcrnn.detect.settings import PRESETS, DetectorSettings

SHORTEST_FFT: Seconds = 0.016
TAGGED_SECONDS: Seconds = 10.24  # the longest window that is given one set of tags


@dataclass(frozen=True)
class ModelConfig:
    classes: list[str]
    sample_rate: int
    hop: int  # samples in an input frame
    mel_bands: int
    window_frames: int
    backbone: str
    pooling: str
    tf_attention: bool
    fm_attention: str
    rnn: str
    rnn_sizes: list[int]
    merge: str
    activation: str
    dropout: float
    encoder_width: int = 0
    width_factor: float = 1.0

    @property
    def pooled(self) -> int:
        return backbone_named(self.backbone).time_pooling

    @property
    def frame_seconds(self) -> Seconds:
        """The length of an output frame."""
        return self.pooled * self.hop / self.sample_rate

    @property
    def inference_frames(self) -> int:
        """Longer than a training window, so that less is spent on overlaps."""
        return self.window_frames * 8 // 3

    @cached_property
    def mel(self) -> Mel:
        size = max(2 * self.hop, to_samples(SHORTEST_FFT, self.sample_rate))
        return Mel(self.sample_rate, scipy.fft.next_fast_len(size, real=True), self.hop, self.mel_bands)


def usual_lengths(events: Iterable[Event], classes: Sequence[str]) -> dict[str, Seconds]:
    lengths = defaultdict(list)
    for event in events:
        lengths[event.label].append(event.offset - event.onset)
    return {label: float(np.median(lengths[label] or [1.0])) for label in classes}


def resolution_for(shortest: Seconds) -> Seconds:
    """A frame length that the shortest class's usual event still spans a few times."""
    return next(frame for least, frame in ((8, 0.16), (0.24, 0.08), (0.1, 0.04), (0, 0.02)) if shortest >= least)


def configure(settings: DetectorSettings, lengths: dict[str, Seconds], rate: int) -> ModelConfig:
    """`lengths` has the usual length of an event of each class."""
    values: dict[str, Any] = (
        {"sample_rate": rate}
        | PRESETS[settings.preset]
        | settings.model_dump(exclude_none=True, exclude={"preset", "encoder"})
    )
    frame = values.pop("frame_seconds", None) or resolution_for(min(lengths.values()))
    hop = to_samples(frame / backbone_named(values["backbone"]).time_pooling, values["sample_rate"])
    return ModelConfig(list(lengths), hop=hop, **values)
