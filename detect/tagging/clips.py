"""Tagging the user's own audio, with the detector's network and batches."""

from collections.abc import Sequence
from pathlib import Path

import torch

from diffcrnn.corpus.check import class_problems, inspect_audio
from diffcrnn.corpus.dataset import Dataset, Recording, class_counts
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.learning import fit
from diffcrnn.corpus.learning.devices import best_device
from diffcrnn.corpus.splits import scored_part, training_part
from diffcrnn.corpus.support.errors import InputError, refuse
from diffcrnn.corpus.support.progress import notice
from diffcrnn.detect.features import FrontEnd
from diffcrnn.detect.models.config import configure
from diffcrnn.detect.models.crnn import CRNN
from diffcrnn.detect.settings import QUICK_TRAINING, QUICK_WIDTH, DetectorSettings, TrainSettings
from diffcrnn.detect.tagging.network import TaggingCRNN
from diffcrnn.detect.tagging.settings import TagSettings
from diffcrnn.detect.tagging.tagger import AudioTagger
from diffcrnn.detect.training.batches import Batches
from diffcrnn.detect.training.losses import schedule_of, stacked
from diffcrnn.detect.training.training_set import gather

RATE = 32000
STEPS_A_CLASS = 100
FEWEST_STEPS, MOST_STEPS = 300, 20_000
FOR_EMBEDDINGS = {"preset", "width", "layers", "mixup", "frames", "balanced_share", "networks", "checkpoints"}


def read_tagged(path: Path, *, for_training: bool) -> list[Recording]:
    """Where a set names a test part, that part alone is scored, and no held-out part is trained on."""
    dataset = read_dataset(path)
    refuse(dataset.problems)
    recordings = [recording for recording in dataset.recordings if recording.kind != "caption"]
    chosen = training_part(recordings) if for_training else scored_part(recordings)
    if len(chosen) < len(recordings):
        notice(f"Using the {'training' if for_training else 'test'} part: {len(chosen)} of {len(recordings)} clips")
    if not class_counts(chosen):
        raise InputError(f"{path}: has no tags or events{' to train on' if for_training else ''}")
    dataset = inspect_audio(Dataset(chosen))
    refuse(dataset.problems + class_problems(chosen))
    return dataset.recordings


def train_on_audio(recordings: Sequence[Recording], settings: TagSettings, seed: int) -> AudioTagger:
    if unused := sorted(FOR_EMBEDDINGS & settings.model_dump(exclude_defaults=True).keys()):
        raise InputError(f"{unused[0]}: this setting is for embeddings, and the data is audio; leave it out")
    classes, given = list(class_counts(recordings)), settings.model_dump(exclude_none=True)
    steps = min(MOST_STEPS, max(FEWEST_STEPS, STEPS_A_CLASS * len(classes)))
    train = TrainSettings(
        **QUICK_TRAINING | {"steps": steps} | {k: v for k, v in given.items() if k in TrainSettings.model_fields}
    )
    shape = DetectorSettings(activation=settings.activation, dropout=settings.dropout, width_factor=QUICK_WIDTH)
    config = configure(shape, dict.fromkeys(classes, 1.0), RATE)
    training_set = gather(FrontEnd(config.mel), recordings)
    torch.manual_seed(seed)
    network = TaggingCRNN(CRNN(config), train.head)
    batches, device = Batches(training_set, config, train), best_device()

    def loss(step: fit.Step) -> torch.Tensor:
        batch = stacked(batches(step.number, step.rng), device)
        logits, pooled = step.model(batch.features)
        return batch.frame_loss(logits) + batch.tag_loss(pooled)

    fit.fit(network, loss, schedule_of(train), seed=seed, title="Training the tagger")
    return AudioTagger(network)
