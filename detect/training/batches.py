"""Training windows, made afresh at every step. Sounds are summed as mel power, which costs almost nothing."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.random import Generator

from diffcrnn.corpus import spans
from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.learning.spill import Frames
from diffcrnn.corpus.units import Samples
from diffcrnn.detect.models.config import TAGGED_SECONDS, ModelConfig
from diffcrnn.detect.settings import TrainSettings
from diffcrnn.detect.training.augmentation import EVENT_STRETCH, Augmenter, Window
from diffcrnn.detect.training.degradation import from_db, log_uniform
from diffcrnn.detect.training.training_set import Example, TrainingSet

EVENT_EQ_DB = 2.5  # the spread of the random equaliser
SCENE_EQ_DB = 2.0
EVENT_GAIN_DB = (-3, 3)
BACKGROUND_GAIN_DB = (-10, 2)
BACKGROUND_SHIFT = 3  # times an event's: a background has no class to lose

SECOND_BACKGROUND_SHARE = 0.4  # of remixed windows
SECOND_BACKGROUND_DB = (-6, 10)
TEXTURE_SHARE = 0.3  # of remixed windows
TEXTURE_STEMS = (1, 5)
TEXTURE_SHIFT = (0.12, 0.42)  # of the bands: far enough for a sound to leave its class
TEXTURE_SPEED = (0.4, 2.5)
TEXTURE_DB = (-22, -8)  # under an event of the corpus

AROUND_EVENT_SHARE = 0.5  # of the windows of recordings and their imitations; the rest are drawn evenly over time
BALANCE = 0.5  # a class is drawn in proportion to this power of its number of events
REJECTED_SHARE = 0.15  # of the real windows, around marked false alarms and events of classes that were not chosen
OVERLAY_SHARE = 0.5  # of stored windows, which get another laid over them
RECORDED_OVERLAY_SHARE = 0.25  # of those of recordings, whose faint events a second background would bury
OVERLAY_DB = (-4, 4)  # between the two backgrounds
BACKGROUND_QUANTILE = 0.2  # of a window's frames, which stands for the level of its background
RECORDED_DEGRADATION = 0.25  # a factor for recordings, which have their own rooms and recorders
LARGEST_BAG = 6  # windows of one tagged recording in a batch
FEWEST_DRAWS = 4  # in a batch, however large its bags: batch norm would tell a lone recording's class from itself
UNLABELLED_SHARE = 0.25  # windows added to a batch


class _ByTime:
    """Draws examples so that every reviewed second of them is equally likely."""

    def __init__(self, examples: Sequence[Example], window: int, frames_a_second: float) -> None:
        self.spans: list[tuple[Example, tuple[float, float] | None]] = []
        lengths: list[float] = []
        for example in examples:
            if example.recording.reviewed is None:
                self.spans.append((example, None))
                lengths.append(len(example.features))
                continue
            reviewed = spans.merge(
                (s.onset * frames_a_second, s.offset * frames_a_second) for s in example.recording.reviewed
            )
            for first, last in spans.clip(reviewed, 0.0, float(len(example.features))):
                self.spans.append((example, (first, last)))
                lengths.append(max(last - first, window / 2))
        self.ends = np.cumsum(lengths)

    def draw(self, rng: Generator) -> tuple[Example, int | None]:
        """An example, and where it is only partly reviewed, a frame that is."""
        example, span = self.spans[np.searchsorted(self.ends, rng.random() * self.ends[-1], "right")]
        return example, int(rng.uniform(*span)) if span else None


class _ByClass:
    """Draws a class, a recording of it, and one of its events there. Rare classes come up more than their share."""

    def __init__(self, examples: Sequence[Example]) -> None:
        found: dict[str, dict[int, list[Event]]] = defaultdict(lambda: defaultdict(list))
        for index, example in enumerate(examples):
            for event in example.recording.within_reviewed(example.recording.events):
                found[event.label][index].append(event)
        self.examples, self.classes = examples, [list(recordings.items()) for recordings in found.values()]
        self.ends = list(accumulate(sum(len(events) for _, events in pool) ** BALANCE for pool in self.classes))

    def draw(self, rng: Generator) -> tuple[Example, Event]:
        pool = self.classes[np.searchsorted(self.ends, rng.random() * self.ends[-1], "right")]
        index, events = pool[rng.integers(len(pool))]
        return self.examples[index], events[rng.integers(len(events))]


def _background_level(window: Window) -> float:
    """The geometric mean over the bands, so that one recording's rumble does not stand for its whole background."""
    rank = int(BACKGROUND_QUANTILE * len(window.features[::4]))
    floors = np.partition(window.features[::4], rank, axis=0)[rank]
    return float(np.exp(np.log(floors + 1e-6 * floors.max()).mean())) if floors.max() > 0 else 0.0


class Batches:
    def __init__(
        self, training_set: TrainingSet, config: ModelConfig, settings: TrainSettings, *, sum_tagged: bool = True
    ) -> None:
        self.training_set, self.config, self.settings, self.sum_tagged = training_set, config, settings, sum_tagged
        self.number = {label: index for index, label in enumerate(config.classes)}
        self.frames_a_second = config.sample_rate / config.hop
        self.frames, self.size = config.window_frames, settings.batch_size
        if training_set.weak:  # a tag holds for a whole recording, so a window does too where it can
            longest = min(max(len(e.features) for e in training_set.weak), TAGGED_SECONDS * self.frames_a_second)
            self.frames = max(self.frames, -(-int(longest) // 8) * 8)
            self.size = max(2, round(self.size * config.window_frames / self.frames))
        self.augment = Augmenter(config, enabled=settings.augment, degradation=settings.degradation)
        self.by_time = {
            kind: _ByTime(getattr(training_set, kind), self.frames, self.frames_a_second)
            for kind in ("mixed", "real", "unlabelled")
        }
        imitations = [example for example in training_set.mixed if example.in_context]
        self.by_class = {"real": _ByClass(training_set.real), "mixed": _ByClass(imitations)}
        tagged = defaultdict(list)
        for example in training_set.weak:
            for tag in example.recording.tags or [""]:
                tagged[tag].append(example)
        self.tagged = list(tagged.values())
        self.event_frames = {id(e): self._event_frames(e) for e in training_set.mixed + training_set.real}
        self.rejected = [
            (e, event) for e in training_set.real for event in e.recording.rejected + e.recording.distractors
        ]
        # As many events touch a window as would in the corpus's own scenes.
        corpus = training_set.whole or training_set
        touching = sum(len(stem.features) + self.frames for stem in corpus.stems)
        self.density = touching / max(1, corpus.stem_share * sum(len(example.features) for example in corpus.mixed))

    def _event_frames(self, example: Example) -> np.ndarray:
        """A row of onset, offset and class number for each event."""
        rows = [(e.onset, e.offset, self.number[e.label]) for e in example.recording.events]
        return np.array(rows, np.float64).reshape(-1, 3) * [self.frames_a_second, self.frames_a_second, 1]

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

    def _draw(self, kind: str, rng: Generator) -> tuple[Example, int | None]:
        """An example, and perhaps a frame of it that the window must hold."""
        if kind == "real" and self.rejected and rng.random() < REJECTED_SHARE:
            example, event = self.rejected[rng.integers(len(self.rejected))]
        elif (by_class := self.by_class.get(kind)) and by_class.classes and rng.random() < AROUND_EVENT_SHARE:
            example, event = by_class.draw(rng)
        else:
            return self.by_time[kind].draw(rng)
        return example, int(rng.uniform(event.onset, event.offset) * self.frames_a_second)

    def _stored(self, kind: str, rng: Generator) -> Window:
        example, around = self._draw(kind, rng)
        plain, places = self._excerpt(example.features, self.augment.speed(rng), rng, around)
        features = self.augment.colour(plain, SCENE_EQ_DB, rng)
        recording, targets = example.recording, np.zeros((self.frames, len(self.number)), np.float32)
        if kind == "unlabelled":
            return Window(features, targets, targets, unaltered=plain)
        events = self.event_frames[id(example)]
        for onset, offset, label in events[(events[:, 1] > places.min()) & (events[:, 0] < places.max() + 1)]:
            covered = (np.minimum(places + 1, offset) - np.maximum(places, onset)).clip(0)
            np.maximum(targets[:, int(label)], covered, out=targets[:, int(label)])
        known = np.ones_like(targets)
        if recording.reviewed is not None:
            known *= recording.reviewed_at((places + 0.5) / self.frames_a_second, self.config.classes)
        return Window(features, targets, known, from_clips=kind == "mixed" and not example.in_context)

    def _add_stem(self, window: Window, rng: Generator) -> None:
        label, features, _ = self.training_set.stems[rng.integers(len(self.training_set.stems))]
        length = max(1, round(len(features) / self.augment.speed(rng, EVENT_STRETCH)))
        onset = int(rng.integers(1 - length, self.frames))
        first, last = max(0, onset), min(self.frames, onset + length)
        steps = ((np.arange(first, last) - onset) * len(features) / length).astype(int)
        power = self.augment.colour(features.read(steps[0], steps[-1] + 1), EVENT_EQ_DB, rng)
        power = self.augment.reshape(power[steps - steps[0]], self.training_set.pitch_freedom.get(label, 0.0), rng)
        window.features[first:last] += power * self.augment.gain(EVENT_GAIN_DB, rng)
        window.targets[first:last, self.number[label]] = 1

    def _background(self, gain_db: tuple[int, int], rng: Generator) -> Samples:
        backgrounds = self.training_set.backgrounds
        power = self._excerpt(backgrounds[rng.integers(len(backgrounds))], self.augment.speed(rng), rng)[0]
        return self.augment.colour(power, SCENE_EQ_DB, rng, shift=BACKGROUND_SHIFT) * self.augment.gain(gain_db, rng)

    def _texture(self, rng: Generator) -> Samples:
        """A sound of no class: an event played backwards in a loop, at another speed and far from its pitch."""
        features = self.training_set.stems[rng.integers(len(self.training_set.stems))].features
        power = self._excerpt(features, log_uniform(TEXTURE_SPEED, rng), rng)[0][::-1]
        shift = round(rng.choice([-1, 1]) * rng.uniform(*TEXTURE_SHIFT) * self.config.mel_bands)
        return self.augment.shifted(power, shift) * from_db(TEXTURE_DB, rng)

    def _remixed(self, rng: Generator) -> Window:
        """A scene that is summed afresh from the corpus's stems."""
        targets = np.zeros((self.frames, len(self.number)), np.float32)
        window = Window(self._background(BACKGROUND_GAIN_DB, rng), targets, np.ones_like(targets), from_clips=True)
        if self.augment.enabled and rng.random() < SECOND_BACKGROUND_SHARE * self.settings.degradation:
            window.features += self._background(SECOND_BACKGROUND_DB, rng)
        if self.augment.enabled and rng.random() < TEXTURE_SHARE * self.settings.degradation:
            count = rng.integers(*TEXTURE_STEMS)
            window.features += sum(self._texture(rng) for _ in range(count)) / np.float32(count)
        for _ in range(rng.poisson(self.density)):
            self._add_stem(window, rng)
        return window

    def _overlay(self, window: Window, other: Window, rng: Generator) -> None:
        """Lay one window over another, at a like background level."""
        level, other_level = _background_level(window), _background_level(other)
        if level and other_level:
            window.features += other.features * (level / other_level * from_db(OVERLAY_DB, rng))
            # A class is known to be absent only if both say so, and known to be present if either does.
            present = np.maximum(window.targets * window.known, other.targets * other.known) > 0
            window.known = np.maximum(window.known * other.known, present)
            np.maximum(window.targets, other.targets, out=window.targets)
            if window.tags is not None and other.tags is not None:
                window.tags = np.maximum(window.tags, other.tags)

    def _summed(self, kind: str, rng: Generator) -> Window:
        """A stored window, often with another laid over it."""
        window = self._stored(kind, rng)
        if self.augment.enabled and rng.random() < (OVERLAY_SHARE if window.from_clips else RECORDED_OVERLAY_SHARE):
            self._overlay(window, self._stored(kind, rng), rng)
        return window

    def _bag(self, rng: Generator) -> list[Window]:
        """Windows that tile a tagged recording, or some of them if it is long. Each tag sounds in at least one tile.

        Tags are drawn equally often.
        """
        pool = self.tagged[rng.integers(len(self.tagged))]
        features, recording, *_ = pool[rng.integers(len(pool))]
        tags = np.array([label in recording.tags for label in self.number], np.float32)
        tiles = np.linspace(0, max(0, len(features) - self.frames), -(-len(features) // self.frames)).astype(int)
        bag = []
        for start in rng.permutation(tiles)[:LARGEST_BAG]:
            power = features.read(start, start + self.frames)
            power = self.augment.colour(power[np.arange(self.frames) % len(power)], SCENE_EQ_DB, rng)
            targets = np.zeros((self.frames, len(tags)), np.float32)
            bag.append(Window(power, targets, targets + (1 - tags), tags, bag=0))
        bag[0].bag, bag[0].coverage = len(bag), len(bag) / len(tiles)
        return bag

    def _tagged(self, rng: Generator) -> list[Window]:
        bag = self._bag(rng)
        if self.sum_tagged and self.augment.enabled and len(bag) == 1 and rng.random() < OVERLAY_SHARE:
            other = self._bag(rng)
            if len(other) == 1:
                self._overlay(bag[0], other[0], rng)
        return bag

    def _labelled(self, with_real: bool, rng: Generator) -> list[Window]:
        data = self.training_set
        if (data.real or data.weak) and (not data.mixed or (with_real and rng.random() >= self.settings.corpus_share)):
            weak = data.weak and (not data.real or rng.random() < 0.5)
            return self._tagged(rng) if weak else [self._summed("real", rng)]
        if rng.random() >= self.settings.remix_share:
            return [self._stored("mixed", rng)]
        from_stems = data.stems and data.backgrounds and rng.random() < data.stem_share
        return [self._remixed(rng) if from_stems else self._summed("mixed", rng)]

    def __call__(self, step: int, rng: Generator, shards: int = 1) -> list[Window]:
        """The windows of a step, or of one of its `shards`."""
        with_real = self.settings.finetune and step >= (1 - self.settings.finetune_share) * self.settings.steps
        size, windows = self.size // shards, list[Window]()
        for drawn in range(size):
            if len(windows) < size or drawn < FEWEST_DRAWS:
                windows += self._labelled(with_real, rng)
        if self.training_set.unlabelled:
            windows += [self._stored("unlabelled", rng) for _ in range(int(np.ceil(UNLABELLED_SHARE * size)))]
        for window in windows:
            self.augment.degrade(window, rng, 1.0 if window.from_clips else RECORDED_DEGRADATION)
        return windows
