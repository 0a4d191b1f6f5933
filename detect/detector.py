"""A trained detector: its folder on disk, and audio in, events out."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path

import numpy as np
import torch

from diffcrnn.corpus import audio
from diffcrnn.corpus.audio import AudioFile
from diffcrnn.corpus.learning.devices import best_device
from diffcrnn.corpus.learning.weights import CONFIG, load_weights, save_model
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import read_versioned
from diffcrnn.corpus.units import Samples, Seconds
from diffcrnn.detect.decoding import Detection, Rule, detections, smooth
from diffcrnn.detect.features import FrontEnd
from diffcrnn.detect.models import encoder as pretrained
from diffcrnn.detect.models.config import ModelConfig
from diffcrnn.detect.models.crnn import CRNN
from diffcrnn.detect.windows import frame_scores

KIND = "detector"
FORMAT_VERSION = 2  # 1 lacks width_factor


class Detector:
    def __init__(self, network: CRNN, rules: dict[str, Rule], encoder: pretrained.Encoder | None = None) -> None:
        self.network, self.rules, self.config = network, rules, network.config
        self.front_end = FrontEnd(self.config.mel, encoder)
        self._folded = network.folded()

    @staticmethod
    def load(folder: Path | str) -> "Detector":
        """Open a detector's folder, on a GPU if there is one."""
        folder = Path(folder)
        saved = read_versioned(folder / CONFIG, KIND, FORMAT_VERSION)
        network = CRNN(ModelConfig(**saved["model"]))
        load_weights(folder, network)
        encoder = pretrained.Encoder(str(folder / pretrained.FOLDER)) if network.config.encoder_width else None
        rules = {label: Rule(**saved["decoding"][label]) for label in network.config.classes}
        return Detector(network.to(best_device()), rules, encoder)

    def save(self, folder: Path) -> None:
        if self.front_end.encoder:
            self.front_end.encoder.save(folder / pretrained.FOLDER)
        decoding = {label: asdict(rule) for label, rule in self.rules.items()}
        save_model(folder, self.network, KIND, FORMAT_VERSION, {"model": asdict(self.config), "decoding": decoding})

    @property
    def classes(self) -> list[str]:
        return self.config.classes

    @torch.inference_mode()
    def _run(self, windows: Samples) -> Samples:
        logits = self._folded(torch.from_numpy(windows).to(self.network.output.weight.device))
        sounding = windows[..., : self.config.mel_bands].any(axis=(1, 2), keepdims=True)
        return logits.sigmoid().cpu().numpy() * sounding  # digital silence holds nothing

    def feature_scores(self, features: Iterable[Samples]) -> Samples:
        return frame_scores(features, self._run, self.config.inference_frames, self.config.pooled)

    def scores(self, sound: AudioFile | str | np.ndarray, rate: int | None = None) -> tuple[Samples, Seconds]:
        """(frames, classes) of probabilities, and the sound's duration. An array is mono, and needs its `rate`."""
        blocks: Iterable[tuple[Samples, int]]
        if isinstance(sound, np.ndarray):
            if sound.ndim != 1 or not len(sound) or not rate or not np.isfinite(sound).all():
                raise InputError("an array of audio must be mono, finite and not empty, and needs its rate")
            parts = np.array_split(sound, 1 + len(sound) // audio.BLOCK_FRAMES)
            blocks = ((part.astype(np.float32), int(rate)) for part in parts)
        else:
            blocks = audio.native_blocks(Path(sound) if isinstance(sound, str) else sound)
        duration = Fraction()

        def counted() -> Iterator[tuple[Samples, int]]:
            nonlocal duration
            for block, native in blocks:
                duration += Fraction(len(block), native)
                yield block, native

        return self.feature_scores(self.front_end(counted())), float(duration)

    def decode(self, scores: Samples, duration: Seconds) -> list[Detection]:
        return detections(smooth(scores, self.rules), self.rules, self.config.frame_seconds, duration)

    def detect(self, sound: AudioFile | str | np.ndarray, rate: int | None = None) -> list[Detection]:
        """The events in a file or an array, in order of onset."""
        return self.decode(*self.scores(sound, rate))
