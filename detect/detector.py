"""A trained detector: its folder on disk, and audio in, events out."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from diffcrnn.corpus import audio
from diffcrnn.corpus.audio import AudioFile
from diffcrnn.corpus.channels import to_mono
from diffcrnn.corpus.learning.devices import best_device
from diffcrnn.corpus.learning.weights import CONFIG, load_weights, save_model
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import digest, digest_json, read_versioned
from diffcrnn.corpus.units import Samples, Seconds
from diffcrnn.detect.decoding import Detection, Rule, Threshold, detections, smooth, with_thresholds
from diffcrnn.detect.familiarity import Familiarity
from diffcrnn.detect.features import FrontEnd
from diffcrnn.detect.live import Pace, live_events
from diffcrnn.detect.models import encoders
from diffcrnn.detect.models.config import ModelConfig
from diffcrnn.detect.models.crnn import CRNN
from diffcrnn.detect.windows import frame_scores

KIND = "detector"
FORMAT_VERSION = 3  # ModelConfig's defaults fill in what earlier versions lack
MODEL_FILES = ("*.json", "*.safetensors", encoders.FOLDER)
HIGHEST_RATE = 10_000_000  # past any recorder's
MOST_CHANNELS = 64  # an array with more is surely (channels, samples)
FAMILIARITY_STRIDE = 4  # one window in so many is checked
RESAMPLER_SAMPLES = 2048  # the most that it holds back, at the detector's rate

Sound = AudioFile | str | np.ndarray


class _ValuesAndDuration(NamedTuple):
    values: Samples  # (frames, classes) of probabilities
    duration: Seconds  # of the sound


class FrameScores(_ValuesAndDuration):
    """A sound's scores, with the class of each column and the time of each row. It unpacks as `values, duration`."""

    classes: list[str]
    frame_seconds: Seconds
    unfamiliar: float = 0.0  # the share of the sound that is unlike anything the detector was trained on

    def __new__(
        cls, values: Samples, duration: Seconds, classes: Iterable[str] = (), frame_seconds: Seconds = 0.0
    ) -> "FrameScores":
        scores = super().__new__(cls, values, duration)
        scores.classes, scores.frame_seconds = list(classes), frame_seconds
        return scores

    @property
    def edges(self) -> NDArray[np.float64]:
        """Frame `i` runs from `edges[i]` to `edges[i + 1]`, in seconds."""
        return np.minimum(np.arange(len(self.values) + 1) * self.frame_seconds, self.duration)

    @property
    def times(self) -> NDArray[np.float64]:
        """Each frame's onset, in seconds."""
        return self.edges[:-1]


class _Timed:
    """Blocks of samples with their rate, and how long those that have been taken last."""

    def __init__(self, blocks: Iterable[tuple[Samples, int]]) -> None:
        self._blocks, self._seconds = blocks, Fraction()

    def __iter__(self) -> Iterator[tuple[Samples, int]]:
        for block, rate in self._blocks:
            self._seconds += Fraction(len(block), rate)
            yield block, rate

    def seconds(self) -> Seconds:
        return float(self._seconds)


def _checked(blocks: Iterable[np.ndarray], rate: int | None) -> Iterator[tuple[Samples, int]]:
    if not rate or not 1 <= rate <= HIGHEST_RATE:
        raise InputError(f"an array of audio needs its rate, of at most {HIGHEST_RATE} Hz")
    channels = None
    for block in map(np.asarray, blocks):
        frames = block[:, None] if block.ndim == 1 else block
        if frames.ndim != 2 or not 0 < frames.shape[1] <= MOST_CHANNELS or channels not in (None, frames.shape[1]):
            raise InputError(f"audio must be (samples,) or (samples, channels) throughout, and this is {block.shape}")
        if not np.isfinite(frames).all():
            raise InputError("the audio holds NaN or infinite samples")
        for start in range(0, len(frames), audio.BLOCK_FRAMES):
            channels = frames.shape[1]
            yield frames[start : start + audio.BLOCK_FRAMES].astype(np.float32), int(rate)
    if channels is None:
        raise InputError("the audio holds no samples")


def _blocks_of(sound: Sound, rate: int | None) -> Iterator[tuple[Samples, int]]:
    if isinstance(sound, np.ndarray):
        return to_mono(_checked([sound], rate))
    return audio.native_blocks(Path(sound) if isinstance(sound, str) else sound)


class Detector:
    """A trained network with the smoothing and threshold of each class.

    >>> detector = diffcrnn.Detector.load("data/models/detector")
    >>> detector.classes
    ['high', 'low']
    >>> for onset, offset, label, confidence in detector.detect("kitchen.wav"):
    ...     assert 0 <= onset < offset <= 5
    """

    def __init__(
        self,
        network: CRNN,
        rules: dict[str, Rule],
        encoder: encoders.Encoder | None = None,
        familiarity: Familiarity | None = None,
    ) -> None:
        self.familiarity = familiarity
        self.network, self.rules, self.config = network, rules, network.config
        self.front_end = FrontEnd(self.config.mel, encoder)
        self._folded = network.folded()
        self.folder: Path | None = None  # that it was loaded from

    @staticmethod
    def load(folder: "Model") -> "Detector":
        """Open a detector's folder, on a GPU if there is one. A detector that is already loaded is passed through."""
        if isinstance(folder, Detector):
            return folder
        folder = Path(folder)
        saved = read_versioned(folder / CONFIG, KIND, FORMAT_VERSION)
        network = CRNN(ModelConfig(**saved["model"]))
        load_weights(folder, network)
        encoder = None
        if network.fused:
            encoder = encoders.open_encoder(str(folder / encoders.FOLDER), last_layer=network.fused == "early")
        rules = {label: Rule(**saved["decoding"][label]) for label in network.config.classes}
        detector = Detector(network.to(best_device()), rules, encoder, Familiarity.load(folder))
        detector.folder = folder.absolute()
        return detector

    def save(self, folder: Path) -> None:
        if self.front_end.encoder:
            self.front_end.encoder.save(folder / encoders.FOLDER)
        if self.familiarity:
            self.familiarity.save(folder)
        decoding = {label: asdict(rule) for label, rule in self.rules.items()}
        save_model(folder, self.network, KIND, FORMAT_VERSION, {"model": asdict(self.config), "decoding": decoding})

    @property
    def classes(self) -> list[str]:
        return self.config.classes

    @property
    def files(self) -> list[Path]:
        """What it was loaded from, and no output may replace."""
        return [path for pattern in MODEL_FILES for path in self.folder.glob(pattern)] if self.folder else []

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def digest(self) -> str:
        """A hash of all that decides what the detector finds."""
        weights = [digest(tensor.cpu().numpy().tobytes()) for tensor in self.network.state_dict().values()]
        return digest_json([asdict(self.config), {label: asdict(rule) for label, rule in self.rules.items()}, weights])

    @torch.inference_mode()
    def _run(self, windows: Samples) -> Samples:
        logits = self._folded(torch.from_numpy(windows).to(self.device))
        sounding = windows[..., : self.config.mel_bands].any(axis=(1, 2), keepdims=True)
        return logits.sigmoid().cpu().numpy() * sounding  # digital silence holds nothing

    @torch.inference_mode()
    def _run_and_embed(self, windows: Samples) -> Samples:
        embeddings = self._folded.frames(torch.from_numpy(windows).to(self.device))
        return np.concatenate([self._run(windows), embeddings.cpu().numpy()], axis=2)

    def feature_scores(self, features: Iterable[Samples]) -> Samples:
        return frame_scores(features, self._run, self.config.inference_frames, self.config.pooled)

    def frame_scores(self, values: Samples, duration: Seconds) -> FrameScores:
        return FrameScores(values, duration, self.classes, self.config.frame_seconds)

    def scores(self, sound: Sound, rate: int | None = None, *, smoothed: bool = False) -> FrameScores:
        """Each class's probability in each frame of a file, or of an array with its `rate`.

        The `smoothed` scores are those that the thresholds are applied to.

        >>> scores = diffcrnn.Detector.load("data/models/detector").scores("kitchen.wav")
        >>> scores.classes, scores.duration, scores.values.shape == (len(scores.times), 2)
        (['high', 'low'], 5.0, True)
        """
        blocks = _Timed(_blocks_of(sound, rate))
        config, unfamiliar = self.config, list[bool]()

        def run(windows: Samples) -> Samples:
            if self.familiarity:
                unfamiliar.extend(self.familiarity.unfamiliar(windows[::FAMILIARITY_STRIDE], config))
            return self._run(windows)

        values = frame_scores(self.front_end(iter(blocks)), run, config.inference_frames, config.pooled)
        scores = self.frame_scores(smooth(values, self.rules) if smoothed else values, blocks.seconds())
        scores.unfamiliar = float(sum(unfamiliar)) / max(1, len(unfamiliar))
        return scores

    def scores_and_embeddings(self, file: AudioFile) -> tuple[FrameScores, Samples]:
        """The smoothed scores, and (frames, width) of the features that the recurrent layers take."""
        blocks, config = _Timed(audio.native_blocks(file)), self.config
        both = frame_scores(self.front_end(iter(blocks)), self._run_and_embed, config.inference_frames, config.pooled)
        values, embeddings = np.split(both, [len(self.classes)], axis=1)
        return self.frame_scores(smooth(values, self.rules), blocks.seconds()), embeddings

    def decode(self, scores: Samples, duration: Seconds, *, threshold: Threshold = None) -> list[Detection]:
        """The events in scores that have not been smoothed."""
        rules = with_thresholds(self.rules, threshold)
        return detections(smooth(scores, rules), rules, self.config.frame_seconds, duration)

    def detect(self, sound: Sound, rate: int | None = None, *, threshold: Threshold = None) -> list[Detection]:
        """The events in a file, or in an array with its `rate`, in order of onset.

        A `threshold` replaces the fitted ones: a number for every class, or a mapping for some.
        """
        return self.decode(*self.scores(sound, rate), threshold=threshold)

    @property
    def delay(self) -> Seconds:
        """The most audio that `stream` takes in after an event's end, besides the rest of a block, to give it out."""
        pace, config, encoder = Pace.of(self.config, self.rules), self.config, self.front_end.encoder
        samples = (pace.step + pace.lookahead) * config.hop + config.mel.size + RESAMPLER_SAMPLES
        return samples / config.sample_rate + (encoder.longest_seconds if encoder else 0)

    def stream(self, blocks: Iterable[np.ndarray], rate: int, *, threshold: Threshold = None) -> Iterator[Detection]:
        """Events in live audio, each at most `delay` seconds after it ends. Blocks may have any length.

        They are (samples,) or (samples, channels). Several channels add half a second to the delay.

        >>> import numpy as np
        >>> detector = diffcrnn.Detector.load("data/models/detector")
        >>> silence = (np.zeros(1600) for _ in range(20))
        >>> list(detector.stream(silence, 16000))
        []
        """
        rules, timed = with_thresholds(self.rules, threshold), _Timed(to_mono(_checked(blocks, rate)))
        return live_events(self.front_end(iter(timed)), self._run, self.config, rules, timed.seconds)


Model = Detector | Path | str  # a loaded detector, or its folder
