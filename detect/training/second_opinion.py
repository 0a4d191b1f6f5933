"""Training the head that reads a pretrained encoder's embeddings, beside the detector's own network.

Embeddings cannot be summed or filtered as mel power can. So the head learns from whole recordings, many of which are
first played through one of the standard conditions, and the network keeps all of its augmentation.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from diffcrnn.corpus import audio
from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.learning import fit
from diffcrnn.corpus.learning.devices import best_device
from diffcrnn.corpus.learning.spill import Spill
from diffcrnn.corpus.support.progress import progress
from diffcrnn.detect.conditions import CONDITIONS
from diffcrnn.detect.features import FrontEnd, rechunk
from diffcrnn.detect.models.config import ModelConfig
from diffcrnn.detect.models.crnn import EncoderHead
from diffcrnn.detect.settings import TrainSettings
from diffcrnn.detect.training.batches import Batches
from diffcrnn.detect.training.losses import schedule_of, stacked
from diffcrnn.detect.training.training_set import Example, TrainingSet

STEP_SHARE = 0.15  # of the network's steps; with more, the embeddings are learnt by heart
ALTERED_SHARE = 0.5  # of the recordings
ALTERED_SECONDS = 30  # at once


def _embedded(front_end: FrontEnd, recordings: Sequence[Recording], seed: int) -> list[Example]:
    spill, rate, conditions, found = Spill(front_end.width), front_end.mel.rate, list(CONDITIONS.values()), []
    for number, recording in enumerate(progress(recordings, "Embedding")):
        rng = np.random.default_rng([seed, number])
        condition = conditions[rng.integers(len(conditions))] if rng.random() < ALTERED_SHARE else CONDITIONS["clean"]
        pieces = rechunk(audio.blocks(recording.file, rate), ALTERED_SECONDS * rate)
        features = front_end((condition(piece, rate, rng), rate) for piece in pieces)
        found.append(Example(spill.add(features), recording))
    return found


def train_head(
    front_end: FrontEnd,
    training_set: TrainingSet,
    config: ModelConfig,
    settings: TrainSettings,
    *,
    seed: int,
    checkpoint: Path | None,
) -> EncoderHead:
    """A head for the front end's encoder, which `config` describes."""
    torch.manual_seed(seed)
    head = EncoderHead(config)
    mixed, real = ([example.recording for example in part] for part in (training_set.mixed, training_set.real))
    embedded = TrainingSet(_embedded(front_end, mixed, seed), _embedded(front_end, real, seed))
    steps = max(1, round(STEP_SHARE * settings.steps))
    settings = settings.model_copy(update={"steps": steps, "augment": False})
    batches, device = Batches(embedded, config, settings), best_device()

    def loss(step: fit.Step) -> Tensor:
        batch = stacked(batches(step.number, step.rng), device)
        return batch.timed_loss(step.model(batch.features), config.frame_seconds)

    fit.fit(head, loss, schedule_of(settings), seed=seed, title="Training the head", checkpoint=checkpoint)
    return head
