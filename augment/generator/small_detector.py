"""What generated audio is worth: how well a small detector that has learnt from it alone finds real events.

The detector here trains in seconds, on scenes that are summed in mel power. It is apart from the project's own, so
that a change to that one neither moves this figure nor makes the clips be generated again.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from diffcrnn.augment.activity import active_runs
from diffcrnn.augment.bank.store import Bank
from diffcrnn.augment.generator.clips import events_by_class
from diffcrnn.corpus import audio, spans
from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.learning import fit
from diffcrnn.corpus.learning.devices import best_device
from diffcrnn.corpus.mel import Mel
from diffcrnn.corpus.units import Samples, Seconds, to_samples

BANDS = 64
WIDTH = 64
SCENE_FRAMES = 64  # about a second
EVENTS_A_SCENE = 2
SNR_DB = (6, 30)
NOISE_SLOPES = (0, 2)  # from white to brown
FLICKER = 0.5  # of the noise: the standard deviation of its log power
BAND_SHIFT = 2  # the most by which a training event is moved up or down
LONGEST_PAUSE: Seconds = 0.3  # that still belongs to an event
MOST_SOUNDS, MOST_SOUNDS_A_CLASS = 5000, 120
LONGEST_SOUND: Seconds = 10
BATCH = 16
PATTERNS, PATTERN_BANDS = 16, 4  # learnt patches, and the bands from one to the next
STEPS_A_CLASS, MOST_STEPS = 25, 1000
LEARNING_RATE = 0.01
SCORED_SCENES_A_CLASS, MOST_SCORED_SCENES = 64, 4096


@dataclass(frozen=True)
class Sound:
    power: Samples  # (frames, bands), with a mean of 1 where it sounds
    sounding: NDArray[np.bool_]  # for each frame

    @staticmethod
    def of(samples: Samples, rate: int) -> "Sound":
        mel = Mel.usual(rate, BANDS)
        power = mel(samples)
        sounding = np.zeros(len(power), bool)
        runs = spans.merge(active_runs(samples, rate), to_samples(LONGEST_PAUSE, rate))
        for start, stop in runs or [(0, len(samples))]:
            sounding[start // mel.hop : -(-stop // mel.hop)] = True
        return Sound(power / max(float(power[sounding].mean()), 1e-20), sounding)


Sounds = Mapping[str, Sequence[Sound]]  # by class


def _scenes(
    sounds: Sounds, labels: list[str], count: int, shift: int, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Log-mel spectrograms (scenes, bands, frames) of events over coloured noise, and (scenes, classes, frames / 2)."""
    colours = np.arange(1, BANDS + 1) ** -rng.uniform(*NOISE_SLOPES, (count, 1, 1))
    flicker = np.exp(FLICKER * rng.standard_normal((count, SCENE_FRAMES, BANDS), np.float32))
    power = flicker * (colours / colours.mean(axis=2, keepdims=True)).astype(np.float32)
    targets = np.zeros((count, len(labels), SCENE_FRAMES), np.float32)
    known = [index for index, label in enumerate(labels) if sounds.get(label)]
    for scene in np.repeat(np.arange(count), rng.integers(1, EVENTS_A_SCENE + 1, count)):
        index = known[rng.integers(len(known))]
        options = sounds[labels[index]]
        sound = options[int(rng.integers(len(options)))]
        # One of the frames in which it sounds is put on one of the scene's.
        loud = np.flatnonzero(sound.sounding)
        offset = loud[rng.integers(len(loud))] - rng.integers(SCENE_FRAMES)
        start, stop = max(0, offset), min(len(sound.power), offset + SCENE_FRAMES)
        bands = np.clip(np.arange(BANDS) + rng.integers(-shift, shift + 1), 0, BANDS - 1)
        gain = 10 ** (rng.uniform(*SNR_DB) / 10)
        power[scene, start - offset : stop - offset] += gain * sound.power[start:stop, bands]
        targets[scene, index, start - offset : stop - offset] += sound.sounding[start:stop]
    log_mels = np.log(power).transpose(0, 2, 1)
    log_mels -= log_mels.mean(axis=(1, 2), keepdims=True)
    return torch.from_numpy(log_mels / 2), torch.from_numpy(targets[:, :, ::2].clip(max=1))


class _Network(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.patterns = nn.Sequential(nn.Conv2d(1, PATTERNS, (PATTERN_BANDS + 2, 4), (PATTERN_BANDS, 2), 1), nn.ReLU())
        self.frames = nn.Sequential(
            nn.Conv1d(PATTERNS * BANDS // PATTERN_BANDS, WIDTH, 1), nn.BatchNorm1d(WIDTH), nn.ReLU()
        )
        self.context = nn.Sequential(
            nn.Conv1d(WIDTH, WIDTH, 3, padding=2, dilation=2), nn.BatchNorm1d(WIDTH), nn.ReLU()
        )
        self.output = nn.Conv1d(3 * WIDTH, classes, 1)

    def forward(self, log_mels: Tensor) -> Tensor:
        frames = self.frames(self.patterns(log_mels[:, None]).flatten(1, 2))
        context = self.context(frames)
        scene = context.mean(dim=2, keepdim=True).expand_as(context)
        return self.output(torch.cat([frames, context, scene], dim=1))


def _train(sounds: Sounds, labels: list[str], seed: int) -> nn.Module:
    device = best_device()

    def loss(step: fit.Step) -> Tensor:
        log_mels, targets = _scenes(sounds, labels, BATCH, BAND_SHIFT, step.rng)
        return nn.functional.binary_cross_entropy_with_logits(step.model(log_mels.to(device)), targets.to(device))

    torch.manual_seed(seed)
    network = _Network(len(labels))
    schedule = fit.Schedule(min(STEPS_A_CLASS * len(labels), MOST_STEPS), LEARNING_RATE, "adam")
    fit.fit(network, loss, schedule, seed=seed, title="Training a small detector")
    return network


def average_precision(scores: Samples, truth: NDArray[np.bool_]) -> float:
    hits = truth[np.argsort(-scores, kind="stable")]
    return float((np.cumsum(hits) / np.arange(1, len(hits) + 1))[hits].mean())


def precisions(training: Sounds, held_out: Sounds, labels: list[str], seed: int) -> dict[str, float]:
    """By held-out class, the frame-wise average precision of a detector that has learnt from `training`."""
    network = _train(training, labels, seed)
    count = min(SCORED_SCENES_A_CLASS * len(labels), MOST_SCORED_SCENES)
    log_mels, targets = _scenes(held_out, labels, count, 0, np.random.default_rng(0))
    with torch.no_grad():
        scores = torch.cat([network(part.to(best_device())).cpu() for part in log_mels.split(4 * BATCH)])
    return {
        label: average_precision(scores[:, index].flatten().numpy(), targets[:, index].flatten().numpy() > 0)
        for index, label in enumerate(labels)
        if targets[:, index].any()
    }


def _some(items: Sequence[Any], classes: int) -> list[Any]:
    """As many of a class's items as memory allows, from all over the list."""
    count = min(len(items), MOST_SOUNDS_A_CLASS, ceil(MOST_SOUNDS / classes))
    return [items[index * len(items) // count] for index in range(count)]


def _sounds_in(bank: Bank, classes: int) -> Sounds:
    longest = to_samples(LONGEST_SOUND, bank.rate)
    return {
        label: [Sound.of(bank.read(s, 0, min(s.length, longest)), bank.rate) for s in _some(sources, classes)]
        for label, sources in events_by_class(bank).items()
    }


def compare(generated: Sequence[Recording], real: Bank, held_out: Bank, seed: int) -> dict[str, Any] | None:
    """Mean average precision on held-out events, having learnt from `generated` or from `real` ones, and their ratio.

    The means are over the classes that have both real and held-out events. None if there are none.
    """
    clips = defaultdict(list)
    for recording in generated:
        clips[recording.tags[0]].append(recording.file)
    labels = sorted({*clips, *events_by_class(real)})
    training = {
        "generated": {
            label: [Sound.of(audio.read(file, real.rate), real.rate) for file in _some(files, len(labels))]
            for label, files in clips.items()
        },
        "real": _sounds_in(real, len(labels)),
    }
    scored = _sounds_in(held_out, len(labels))
    if not scored.keys() & training["real"].keys():
        return None
    found = {origin: precisions(sounds, scored, labels, seed) for origin, sounds in training.items()}
    shared = [label for label in found["real"] if label in training["real"]]
    means = {origin: float(np.mean([found[origin][label] for label in shared])) for origin in found}
    classes = {label: {origin: found[origin][label] for origin in found} for label in shared}
    return {"ratio": means["generated"] / means["real"], **means, "classes": classes}
