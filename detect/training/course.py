"""The course of a network's training, in which validation data decides what the last steps learn from."""

import tempfile
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import nn

from diffcrnn.corpus.learning import fit
from diffcrnn.corpus.learning.devices import best_device
from diffcrnn.corpus.support.progress import notice
from diffcrnn.detect.detector import Detector
from diffcrnn.detect.models.config import ModelConfig
from diffcrnn.detect.models.crnn import CRNN
from diffcrnn.detect.settings import TrainSettings
from diffcrnn.detect.training.batches import Batches
from diffcrnn.detect.training.choices import EVERYTHING, NO_CORPUS, NO_GENERATED
from diffcrnn.detect.training.losses import detector_loss, schedule_of
from diffcrnn.detect.training.training_set import TrainingSet

LAST_SHARE = 0.3  # of the steps, in which the validation data is learnt from too
SHARDS = 2  # with more, each would have too few windows for its batch norms


@dataclass(frozen=True)
class Validation:
    loss: Callable[[CRNN], float]
    quick_loss: Callable[[CRNN], float] | None = None  # on a few of the recordings, for the curve
    classes: Sequence[str] | None = None  # that it can judge; None: all
    to_learn: TrainingSet | None = None  # once it has judged


@dataclass
class Findings:
    """What a training run can tell."""

    losses: list[float] = field(default_factory=list)
    validation_losses: list[tuple[int, float]] = field(default_factory=list)  # each with its step
    trial: dict[str, float] = field(default_factory=dict)  # the validation loss after learning from each choice of data
    kept: str = EVERYTHING


class Trained(NamedTuple):
    network: CRNN
    findings: Findings
    unbiased: CRNN  # the last network that had not learnt from any validation data


def _start_from(network: CRNN, folder: Path) -> None:
    """Take over a saved detector's weights, and its outputs for the classes that both have."""
    earlier = Detector.load(folder).network
    weights = {name: earlier.state_dict()[name].cpu() for name in network.state_dict()}
    for name in ("output.weight", "output.bias"):
        rows = network.state_dict()[name].clone()
        for index, label in enumerate(network.config.classes):
            if label in earlier.config.classes:
                rows[index] = weights[name][earlier.config.classes.index(label)]
        weights[name] = rows
    network.load_state_dict(weights)


def _choices(training_set: TrainingSet, validation: Validation) -> dict[str, TrainingSet]:
    choices = {
        EVERYTHING: training_set,
        NO_GENERATED: training_set.without_generated(validation.classes),
        NO_CORPUS: training_set.without_corpus(),
    }
    return {name: choice for name, choice in choices.items() if choice}


def train_network(
    training_set: TrainingSet,
    config: ModelConfig,
    settings: TrainSettings,
    *,
    seed: int,
    checkpoint: Path | None = None,
    validation: Validation | None = None,
) -> Trained:
    """With `validation`, a trial takes the same few steps with and without generated audio and the corpus, and the
    run goes on from whichever did best. Any validation data that is to be learnt from joins it after that.
    """
    torch.manual_seed(seed)
    untrained = CRNN(config)
    if settings.start_from:
        _start_from(untrained, Path(settings.start_from))
    # Dropout draws from torch's one generator, which threads would reach in no fixed order.
    shards = SHARDS if not config.dropout and settings.batch_size % SHARDS == 0 else 1

    def train(data: TrainingSet, title: str, **options: Any) -> tuple[CRNN, fit.History]:
        network: CRNN = deepcopy(untrained)
        loss = partial(detector_loss, Batches(data, config, settings), best_device())
        history = fit.fit(network, loss, schedule_of(settings), seed=seed, title=title, most_shards=shards, **options)
        return network, history

    if validation is None:
        network, history = train(training_set, "Training the detector", checkpoint=checkpoint)
        return Trained(network, Findings(*history), network)

    watch: Callable[[nn.Module], float] | None = validation.quick_loss  # type: ignore[assignment]
    choices = _choices(training_set, validation)
    judged_at = max(1, round((1 - LAST_SHARE * bool(validation.to_learn)) * settings.steps))
    fork = judged_at - round(settings.trial_share * settings.steps)
    trial, kept = {}, EVERYTHING
    with tempfile.TemporaryDirectory() as scratch:
        saved = trunk = checkpoint or Path(scratch) / "detector.pt"
        if len(choices) > 1 and 0 < fork < judged_at:
            train(training_set, "Training the detector", checkpoint=trunk, until=fork, watch=watch)
            branches = {}
            for name, data in choices.items():
                options = {"checkpoint": trunk.with_stem(name), "branch_from": trunk, "until": judged_at}
                branches[name] = train(data, f"Trying {name}", watch=watch, **options)
                trial[name] = validation.loss(branches[name][0])
            kept = min(trial, key=trial.__getitem__)
            (network, history), saved = branches[kept], trunk.with_stem(kept)
            if fit.is_main_process():  # whose network is the one that is saved
                figures = ", ".join(f"{loss:.4f} with {name}" for name, loss in trial.items())
                notice(f"Kept the run with {kept} (validation loss {figures})")
        else:
            network, history = train(
                training_set, "Training the detector", checkpoint=trunk, until=judged_at, watch=watch
            )
        unbiased = network
        if validation.to_learn and judged_at < settings.steps:
            data, title = choices[kept].joined(validation.to_learn), "Adding the validation data"
            network, history = train(data, title, checkpoint=trunk.with_stem("last"), branch_from=saved)
    return Trained(network, Findings(*history, trial, kept), unbiased)
