"""Training a detector from corpora on disk."""

import tempfile
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch

from diffcrnn.corpus.check import read_checked
from diffcrnn.corpus.dataset import Recording, class_counts
from diffcrnn.corpus.learning import fit
from diffcrnn.corpus.learning.devices import best_device
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.progress import notice
from diffcrnn.corpus.units import Samples
from diffcrnn.detect.detector import Detector
from diffcrnn.detect.features import FrontEnd
from diffcrnn.detect.models.config import ModelConfig, configure, usual_lengths
from diffcrnn.detect.models.crnn import CRNN
from diffcrnn.detect.models.encoder import Encoder
from diffcrnn.detect.settings import DecodeSettings, DetectorSettings, TrainSettings
from diffcrnn.detect.training.batches import Batches
from diffcrnn.detect.training.locating import locate_tags
from diffcrnn.detect.training.losses import detector_loss, schedule_of
from diffcrnn.detect.training.thresholds import fit_rules, frame_loss
from diffcrnn.detect.training.training_set import TrainingSet, add_corpus, examples, gather


def _start_from(network: CRNN, folder: Path) -> None:
    """Take over a saved detector's weights, and its outputs for the classes that both have."""
    earlier = Detector.load(folder).network
    weights = {name: value.cpu() for name, value in earlier.state_dict().items()}
    for name in ("output.weight", "output.bias"):
        rows = network.state_dict()[name].clone()
        for index, label in enumerate(network.config.classes):
            if label in earlier.config.classes:
                rows[index] = weights[name][earlier.config.classes.index(label)]
        weights[name] = rows
    network.load_state_dict(weights)


def train_network(
    training_set: TrainingSet,
    config: ModelConfig,
    settings: TrainSettings,
    *,
    seed: int,
    checkpoint: Path | None = None,
    validate: Callable[[CRNN], float] | None = None,
) -> tuple[CRNN, list[float]]:
    """The trained network, and the loss at each step.

    Where the corpus has generated audio, the last steps are taken both with and without it, and the ending with the
    lower loss by `validate` is kept.
    """
    if training_set.weak:
        training_set = locate_tags(
            training_set, config, settings, seed=seed, checkpoint=checkpoint and checkpoint.with_stem("tags")
        )
    torch.manual_seed(seed)
    untrained = CRNN(config)
    if settings.start_from:
        _start_from(untrained, Path(settings.start_from))

    def train(own: TrainingSet, title: str, **options: Any) -> tuple[CRNN, list[float]]:
        network, loss = deepcopy(untrained), partial(detector_loss, Batches(own, config, settings), best_device())
        return network, fit.fit(network, loss, schedule_of(settings), seed=seed, title=title, **options)

    fork, real_only = round((1 - settings.trial_share) * settings.steps), training_set.without_generated()
    if not (validate and real_only and 0 < fork < settings.steps):
        return train(training_set, "Training the detector", checkpoint=checkpoint)
    endings = {}
    with tempfile.TemporaryDirectory() as scratch:
        trunk = checkpoint or Path(scratch) / "detector.pt"
        train(training_set, "Training the detector", checkpoint=trunk, until=fork)
        for name, own in (("with", training_set), ("without", real_only)):
            title = f"Ending {name} generated audio"
            network, losses = train(own, title, checkpoint=trunk.with_stem(name), branch_from=trunk)
            endings[name] = validate(network), network, losses
    kept = min(endings, key=lambda name: endings[name][0])
    figures = ", ".join(f"{ending[0]:.4f} {name}" for name, ending in endings.items())
    if fit.is_main_process():  # whose network is the one that is saved
        notice(f"Kept the ending {kept} generated audio (validation loss {figures})")
    return endings[kept][1:]


def train_detector(
    corpus: Path | None,
    validation: Path,
    *,
    recordings: Sequence[Recording] = (),
    rate: int,
    detector: DetectorSettings,
    train: TrainSettings,
    decode: DecodeSettings,
    seed: int,
    checkpoint: Path | None = None,
) -> tuple[Detector, list[float]]:
    """Train on a corpus and on real `recordings`, and fit thresholds on `validation`."""
    mixed, held_out = read_checked(corpus) if corpus else [], read_checked(validation)
    if not held_out and (decode.precision is not None or decode.false_alarms_an_hour is not None):
        raise InputError("decode: an aim needs validation data with onsets and offsets; add some, or set it to null")
    kinds = {"strong": train.finetune, "weak": train.finetune, "unlabelled": train.consistency > 0}
    real = [recording for recording in recordings if kinds.get(recording.kind)]
    events = [event for recording in [*mixed, *real] for event in recording.events]
    if not (lengths := usual_lengths(events, list(class_counts([*mixed, *real])))):
        raise InputError("there are no events to learn from; check mix.count, mix.events and train.finetune")
    if train.start_from:  # its shape is kept, and only its classes change
        earlier = Detector.load(Path(train.start_from))
        config, encoder = replace(earlier.network.config, classes=list(lengths)), earlier.front_end.encoder
    else:
        encoder = Encoder(detector.encoder) if detector.encoder else None
        config = replace(configure(detector, lengths, rate), encoder_width=encoder.width if encoder else 0)
    front_end = FrontEnd(config.mel, encoder)
    training_set, checks = gather(front_end, real), examples(front_end, held_out, "Reading validation data")
    if corpus:
        add_corpus(training_set, front_end, corpus, mixed, with_stems=train.remix_share > 0 and encoder is None)

    @cache
    def scores_of(network: CRNN) -> list[Samples]:
        own = Detector(network, {})
        return [own.feature_scores(example.features.blocks()) for example in checks]

    def validate(network: CRNN) -> float:
        return frame_loss(scores_of(network), held_out, config.classes, config.frame_seconds)

    network, losses = train_network(
        training_set, config, train, seed=seed, checkpoint=checkpoint, validate=validate if held_out else None
    )
    rules = fit_rules(scores_of(network), held_out, lengths, config.frame_seconds, decode)
    return Detector(network, rules, encoder), losses
