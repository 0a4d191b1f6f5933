"""Onsets and offsets for recordings that have only tags.

A recurrent layer could name a whole recording in any one frame, so the locator is the CRNN without it. Its classes
compete for each frame, or one sound could be learnt by heart as all the tags of its recording.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from diffcrnn.corpus import spans
from diffcrnn.corpus.dataset import FOREVER, Event
from diffcrnn.corpus.learning import fit
from diffcrnn.corpus.learning.devices import best_device
from diffcrnn.corpus.units import Samples
from diffcrnn.detect.decoding import Rule, smooth
from diffcrnn.detect.models.config import ModelConfig
from diffcrnn.detect.models.crnn import CRNN
from diffcrnn.detect.models.heads import EPSILON, Head
from diffcrnn.detect.settings import QUICK_TRAINING, QUICK_WIDTH, HeadForm, TrainSettings
from diffcrnn.detect.training.augmentation import Window
from diffcrnn.detect.training.batches import Batches
from diffcrnn.detect.training.losses import stacked
from diffcrnn.detect.training.training_set import Example, TrainingSet
from diffcrnn.detect.windows import frame_scores

PASSES = 30  # over the tagged recordings; with many more, they are learnt by heart
MOST_STEPS = 0.5  # as a share of the detector's
TAG_WEIGHT = 0.1
THRESHOLD = 0.25  # low, since sounds that overlap share their frames
REACH = 2  # of the median filter


class Locator(nn.Module):
    def __init__(self, config: ModelConfig, form: HeadForm) -> None:
        super().__init__()
        self.crnn = CRNN(config)
        del self.crnn.recurrent, self.crnn.output
        width, classes = self.crnn.frame_width, len(config.classes)
        self.output, self.head = nn.Linear(width, classes), Head(form, width, width, classes)
        nn.init.constant_(self.output.bias, -1)

    def _logits(self, x: Tensor) -> Tensor:
        """Of a softmax over the classes and silence."""
        return functional.pad(self.output(x), (0, 1)).softmax(dim=-1)[..., :-1].logit(10 * EPSILON)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The probabilities of each frame, and of each window."""
        x = self.crnn.dropout(self.crnn.frames(features))
        x = functional.avg_pool1d(x.mT, 3, 1, 1, count_include_pad=False).mT
        return self._logits(x).sigmoid(), self.head(x, x, self._logits)


def _loss(locator: nn.Module, windows: list[Window], chance: Tensor) -> Tensor:
    """A frame's recording has a tag if that class sounds in the frame, and otherwise by `chance`."""
    batch = stacked(windows, chance.device)
    scores, pooled = locator(batch.features)
    (targets, known), weak = batch.at(scores.shape[1]), batch.weak[:, None, None]
    frames = torch.where(
        weak & (batch.tags[:, None] > 0),
        -torch.log(chance + (1 - chance) * scores),
        functional.binary_cross_entropy(scores, targets, known, reduction="none"),
    )
    return frames.mean() + TAG_WEIGHT * batch.tag_loss(pooled)


@torch.no_grad()
def _located(locator: Locator, example: Example, config: ModelConfig) -> Example:
    def run(windows: Samples) -> Samples:
        return locator(torch.from_numpy(windows).to(locator.output.weight.device))[0].cpu().numpy()

    recording, frame = example.recording, config.frame_seconds
    scores = frame_scores(example.features.blocks(), run, config.inference_frames, config.pooled)
    tagged = np.isin(config.classes, recording.tags)
    scores = scores * tagged / (1 - scores @ ~tagged + EPSILON)[:, None]  # given that the other classes are absent
    smoothed = smooth(scores.astype(np.float32), dict.fromkeys(config.classes, Rule("median", REACH)))
    events = tuple(
        Event(first * frame, last * frame, label)
        for label, column in zip(config.classes, smoothed.T, strict=True)
        for first, last in spans.runs(column >= THRESHOLD)
    )
    missed = set(recording.tags) - {event.label for event in events}  # they are somewhere, so no frame rules them out
    reviewed = tuple(Event(0, FOREVER, label) for label in config.classes if label not in missed) if missed else None
    return example._replace(recording=replace(recording, kind="strong", events=events, reviewed=reviewed))


def locate_tags(
    training_set: TrainingSet, config: ModelConfig, settings: TrainSettings, *, seed: int, checkpoint: Path | None
) -> TrainingSet:
    """The training set with its tagged recordings among those that have times."""
    throughout = settings.model_copy(update={"finetune_share": 1.0})
    batches = Batches(replace(training_set, unlabelled=[]), config, throughout, sum_tagged=False)
    share = (1 - settings.corpus_share * bool(training_set.mixed)) / (1 + bool(training_set.real))  # of the windows
    tiles = sum(-(-len(example.features) // batches.frames) for example in training_set.weak)
    steps = max(1, round(min(PASSES * tiles / (share * batches.size), MOST_STEPS * settings.steps)))
    drawn = [np.mean([np.isin(config.classes, e.recording.tags) for e in pool], axis=0) for pool in batches.tagged]
    chance = torch.tensor(np.mean(drawn, axis=0).clip(0.01, 0.9), dtype=torch.float32, device=best_device())
    torch.manual_seed(seed)
    locator = Locator(replace(config, width_factor=QUICK_WIDTH * config.width_factor), settings.head)
    fit.fit(
        locator,
        lambda step: _loss(step.model, batches(step.number, step.rng), chance),
        fit.Schedule(steps, **QUICK_TRAINING),
        seed=seed,
        title="Learning where tags sound",
        checkpoint=checkpoint,
    )
    return replace(
        training_set, real=training_set.real + [_located(locator, e, config) for e in training_set.weak], weak=[]
    )
