"""Training windows, made afresh at every step. Sounds are summed as mel power, which costs almost nothing."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from diffcrnn.corpus.learning.spill import Frames
from diffcrnn.corpus.units import Samples
from diffcrnn.detect.models.config import TAGGED_SECONDS, ModelConfig
from diffcrnn.detect.settings import TrainSettings
from diffcrnn.detect.training.training_set import Example, TrainingSet

EVENT_EQ_DB = 2.5  # the spread of the random equaliser
SCENE_EQ_DB = 2.0
EQ_WAVES = 6
SHIFT = 1 / 32  # of the bands, either way
STRETCH = 0.2  # natural logarithm of the factor, either way
GAIN_DB = (-3, 3)
BACKGROUND_GAIN_DB = (-10, 2)
REAL_SHARE = 0.5  # of the windows, during fine-tuning
REJECTED_SHARE = 0.25  # of the real windows, where a person has marked false alarms
UNLABELLED_SHARE = 0.25  # windows added to a batch


@dataclass
class Window:
    features: Samples  # (frames, width)
    targets: Samples  # (frames, classes)
    known: Samples  # where the targets count
    tags: Samples | None = None  # (classes,), for a recording without times
    unaltered: Samples | None = None  # the features before augmentation, for a recording without labels


class Batches:
    def __init__(
        self, training_set: TrainingSet, config: ModelConfig, settings: TrainSettings, *, sum_tagged: bool = True
    ) -> None:
        self.training_set, self.config, self.settings, self.sum_tagged = training_set, config, settings, sum_tagged
        self.number = {label: index for index, label in enumerate(config.classes)}
        self.frames_a_second = config.sample_rate / config.hop
        self.frames, self.size = config.window_frames, settings.batch_size
        if training_set.weak:  # a tag holds for a whole recording, so a window must too
            longest = min(max(len(e.features) for e in training_set.weak), TAGGED_SECONDS * self.frames_a_second)
            self.frames = max(self.frames, -(-int(longest) // 4) * 4)
            self.size = max(2, round(self.size * config.window_frames / self.frames))
        # An encoder's features cannot be summed or filtered.
        self.augment = settings.augment and not config.encoder_width
        waves = np.arange(1, EQ_WAVES + 1)[:, None]
        self.bands = np.arange(config.mel_bands)
        self.waves = np.cos(np.pi * waves * (self.bands + 0.5) / config.mel_bands) / np.sqrt(waves)
        self.odds = {
            kind: np.cumsum([len(e.features) for e in getattr(training_set, kind)])
            for kind in ("mixed", "real", "unlabelled")
        }
        tagged = defaultdict(list)
        for example in training_set.weak:
            for tag in example.recording.tags or [""]:
                tagged[tag].append(example)
        self.tagged = list(tagged.values())
        self.columns = {id(e): self._columns(e) for e in training_set.mixed + training_set.real}
        self.rejected = [(example, event) for example in training_set.real for event in example.recording.rejected]
        # As many events touch a window as would in the corpus's own scenes.
        corpus = training_set.whole or training_set
        touching = sum(len(stem.features) + self.frames for stem in corpus.stems)
        self.density = touching / max(1, sum(len(e.features) for e in corpus.mixed))

    def _columns(self, example: Example) -> np.ndarray:
        rows = [(e.onset, e.offset, self.number[e.label]) for e in example.recording.events]
        return np.array(rows, np.float64).reshape(-1, 3) * [self.frames_a_second, self.frames_a_second, 1]

    def _colour(self, power: Samples, spread_db: float, rng: Generator, *, shift: bool) -> Samples:
        """A random smooth equaliser and frequency shift, which leave the loudness nearly as it was."""
        if not self.augment:
            return power
        most = round(SHIFT * len(self.bands)) if shift else 0
        coloured = power.take(self.bands + rng.integers(-most, most + 1), axis=1, mode="clip")
        coloured *= (10 ** (rng.standard_normal(EQ_WAVES) @ self.waves * spread_db / 10)).astype(np.float32)
        return coloured * ((power.sum() + 1e-20) / (coloured.sum() + 1e-20)) ** 0.7

    def _speed(self, rng: Generator) -> float:
        return float(np.exp(rng.uniform(-STRETCH, STRETCH))) if self.augment else 1.0

    def _gain(self, range_db: tuple[int, int], rng: Generator) -> float:
        return 10 ** (rng.uniform(*range_db) / 10) if self.augment else 1.0

    def _excerpt(
        self, features: Frames, speed: float, rng: Generator, around: int | None = None
    ) -> tuple[Samples, np.ndarray]:
        """A window's frames and their places. Edges are seen as often as the middle, and a short file repeats."""
        span = int(np.ceil(self.frames * speed))
        last = max(0, len(features) - span)
        drawn = rng.integers(-span // 4, last + span // 4) if around is None else around - rng.integers(span)
        start = min(max(0, int(drawn)), last)
        steps = (np.arange(self.frames) * speed).astype(int) % len(features)
        return features.read(start, start + span)[steps], start + steps

    def _draw(self, kind: str, rng: Generator) -> Example:
        """By length, except that tags are drawn equally often."""
        if kind == "weak":
            pool = self.tagged[rng.integers(len(self.tagged))]
            return pool[rng.integers(len(pool))]
        odds = self.odds[kind]
        return getattr(self.training_set, kind)[np.searchsorted(odds, rng.integers(odds[-1]), "right")]

    def _stored(self, kind: str, rng: Generator) -> Window:
        example, around = self._draw(kind, rng), None
        if kind == "real" and self.rejected and rng.random() < REJECTED_SHARE:
            example, event = self.rejected[rng.integers(len(self.rejected))]
            around = int(rng.uniform(event.onset, event.offset) * self.frames_a_second)
        plain, places = self._excerpt(example.features, 1.0 if kind == "weak" else self._speed(rng), rng, around)
        features = self._colour(plain, SCENE_EQ_DB, rng, shift=True)
        recording, targets = example.recording, np.zeros((self.frames, len(self.number)), np.float32)
        if kind == "unlabelled":
            return Window(features, targets, targets, unaltered=plain)
        if kind == "weak":
            tags = np.array([label in recording.tags for label in self.number], np.float32)
            return Window(features, targets, targets + (1 - tags), tags)
        events = self.columns[id(example)]
        for onset, offset, label in events[(events[:, 1] > places.min()) & (events[:, 0] < places.max() + 1)]:
            covered = (np.minimum(places + 1, offset) - np.maximum(places, onset)).clip(0)
            np.maximum(targets[:, int(label)], covered, out=targets[:, int(label)])
        known = np.ones_like(targets)
        if recording.reviewed is not None:
            known *= recording.reviewed_at((places + 0.5) / self.frames_a_second, self.config.classes)
        return Window(features, targets, known)

    def _add_stem(self, window: Window, rng: Generator) -> None:
        label, features, _ = self.training_set.stems[rng.integers(len(self.training_set.stems))]
        speed = self._speed(rng)
        length = max(1, round(len(features) / speed))
        onset = int(rng.integers(1 - length, self.frames))
        first, last = max(0, onset), min(self.frames, onset + length)
        steps = ((np.arange(first, last) - onset) * len(features) / length).astype(int)
        power = self._colour(features.read(steps[0], steps[-1] + 1), EVENT_EQ_DB, rng, shift=True)
        window.features[first:last] += power[steps - steps[0]] * self._gain(GAIN_DB, rng)
        window.targets[first:last, self.number[label]] = 1

    def _remixed(self, rng: Generator) -> Window:
        backgrounds = self.training_set.backgrounds
        power = self._excerpt(backgrounds[rng.integers(len(backgrounds))], 1.0, rng)[0]
        power *= self._gain(BACKGROUND_GAIN_DB, rng)
        targets = np.zeros((self.frames, len(self.number)), np.float32)
        window = Window(self._colour(power, SCENE_EQ_DB, rng, shift=False), targets, np.ones_like(targets))
        for _ in range(rng.poisson(self.density)):
            self._add_stem(window, rng)
        return window

    def _summed(self, kind: str, rng: Generator) -> Window:
        """A stored window, half of the time with another laid over it at a like background level."""
        window = self._stored(kind, rng)
        if self.augment and (kind != "weak" or self.sum_tagged) and rng.random() < 0.5:
            other = self._stored(kind, rng)
            floors = [np.quantile(own.features.mean(axis=1), 0.2) for own in (window, other)]
            if min(floors) > 0:
                window.features += other.features * (floors[0] / floors[1] * 10 ** rng.uniform(-0.4, 0.4))
                np.maximum(window.targets, other.targets, out=window.targets)
                window.known *= other.known
                if window.tags is not None and other.tags is not None:
                    window.tags = np.maximum(window.tags, other.tags)
        return window

    def _window(self, real: bool, rng: Generator) -> Window:
        training_set = self.training_set
        if (training_set.real or training_set.weak) and (
            not training_set.mixed or (real and rng.random() < REAL_SHARE)
        ):
            weak = training_set.weak and (not training_set.real or rng.random() < 0.5)
            return self._summed("weak" if weak else "real", rng)
        if training_set.stems and training_set.backgrounds:
            return self._remixed(rng) if rng.random() < self.settings.remix_share else self._stored("mixed", rng)
        return self._summed("mixed", rng) if rng.random() < self.settings.remix_share else self._stored("mixed", rng)

    def __call__(self, step: int, rng: Generator) -> list[Window]:
        real = self.settings.finetune and step >= (1 - self.settings.finetune_share) * self.settings.steps
        extra = int(np.ceil(UNLABELLED_SHARE * self.size)) if self.training_set.unlabelled else 0
        windows = [self._window(real, rng) for _ in range(self.size)]
        return windows + [self._stored("unlabelled", rng) for _ in range(extra)]
