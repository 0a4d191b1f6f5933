"""Everything that fixes a detector's shape, with nothing left open."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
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
RESOLUTIONS = ((8, 0.16), (0.24, 0.08), (0.1, 0.04), (0.02, 0.032), (0, 0.016))  # from this event length, this frame
RECURRENT_STEP: Seconds = 0.16  # at most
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
    # The defaults from here on are what models of format version 2 and earlier have.
    floor: str = "minimum"  # how the noise floor is found
    fusion: str = "early"  # of an encoder: into the network's features, or `late` into its logits
    rnn_stride: int = 1  # output frames in one step of the recurrent layers
    low_hz: float = 30.0
    high_hz: float | None = None
    class_bands: dict[str, list[float]] = field(default_factory=dict)  # the lowest and highest frequency of each class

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
        size = scipy.fft.next_fast_len(size, real=True)
        return Mel(self.sample_rate, size, self.hop, self.mel_bands, self.low_hz, self.high_hz)


def usual_lengths(events: Iterable[Event], classes: Sequence[str]) -> dict[str, Seconds]:
    lengths = defaultdict(list)
    for event in events:
        lengths[event.label].append(event.offset - event.onset)
    return {label: float(np.median(lengths[label] or [1.0])) for label in classes}


def resolution_for(shortest: Seconds) -> Seconds:
    """A frame length that the shortest class's usual event still fills."""
    return next(frame for least, frame in RESOLUTIONS if shortest >= least)


def configure(settings: DetectorSettings, lengths: dict[str, Seconds], rate: int) -> ModelConfig:
    """`lengths` has the usual length of an event of each class."""
    values: dict[str, Any] = {"sample_rate": rate, "floor": "quantile", "fusion": "late"} | PRESETS[settings.preset]
    values |= settings.model_dump(exclude_none=True, exclude={"preset", "encoder_rate"})
    values.pop("encoder", None)
    frame = values.pop("frame_seconds", None) or resolution_for(min(lengths.values()))
    values.setdefault("rnn_stride", max(1, int(RECURRENT_STEP / frame + 1e-6)))
    hop = to_samples(frame / backbone_named(values["backbone"]).time_pooling, values["sample_rate"])
    return ModelConfig(list(lengths), hop=hop, **values)
