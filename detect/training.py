"""Training a detector from corpora on disk."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from corpus import fit
from corpus.check import inspect_audio
from corpus.dataset import Recording, class_counts
from corpus.errors import InputError, refuse
from corpus.progress import progress
from corpus.reader import read_dataset
from detect.batches import Batches, Window
from detect.config import ModelConfig, configure, usual_lengths
from detect.detector import Detector
from detect.encoder import Encoder
from detect.features import FrontEnd
from detect.material import Material, gather
from detect.models.crnn import CRNN
from detect.settings import DecodeSettings, DetectorSettings, TrainSettings
from detect.tuning import fit_rules

TAG_WEIGHT = 0.25


def _loss(model: nn.Module, windows: list[Window], pooled: int, device: torch.device) -> Tensor:
    def stack(name: str) -> Tensor:
        return torch.from_numpy(np.stack([getattr(window, name) for window in windows])).to(device)

    logits = model(stack("features"))
    targets, known = (stack(name).unflatten(1, (-1, pooled)) for name in ("targets", "known"))
    loss = functional.binary_cross_entropy_with_logits(logits, targets.mean(dim=2), known.amin(dim=2))
    if weak := {index: window.tags for index, window in enumerate(windows) if window.tags is not None}:
        # Linear softmax pooling (Wang, Li and Metze, 2019): each frame counts as much as it is sure.
        scores = logits[list(weak)].sigmoid()
        clip = scores.square().sum(dim=1) / scores.sum(dim=1).clamp(min=1e-7)
        tags = torch.from_numpy(np.stack(list(weak.values()))).to(device)
        loss = loss - TAG_WEIGHT * (tags * clip.clamp(min=1e-7).log()).sum() / (len(windows) * tags.shape[1])
    return loss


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
    material: Material, config: ModelConfig, settings: TrainSettings, *, seed: int, checkpoint: Path | None = None
) -> tuple[CRNN, list[float]]:
    """The trained network, and the loss at each step."""
    torch.manual_seed(seed)
    network, batches, device = CRNN(config), Batches(material, config, settings), fit.device()
    if settings.start_from:
        _start_from(network, Path(settings.start_from))
    schedule = fit.Schedule(**settings.model_dump(include=set(fit.Schedule.__annotations__)))
    losses = fit.fit(
        network,
        lambda model, step, rng: _loss(model, batches(step, rng), config.pooled, device),
        schedule,
        seed=seed,
        title="Training the detector",
        checkpoint=checkpoint,
    )
    return network, losses


def _labelled(path: Path) -> list[Recording]:
    dataset = read_dataset(path)
    if not all(recording.duration for recording in dataset.recordings):
        dataset = inspect_audio(dataset)
    refuse(dataset.problems)
    return dataset.recordings


def train_detector(
    corpus: Path,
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
    """Train on a corpus, fine-tune on real `recordings` that have times or tags, and fit thresholds on `validation`."""
    mixed, held_out = _labelled(corpus), _labelled(validation)
    real = [recording for recording in recordings if recording.kind in ("strong", "weak")] if train.finetune else []
    events = [event for recording in [*mixed, *real] for event in recording.events]
    if not (lengths := usual_lengths(events, list(class_counts([*mixed, *real])))):
        raise InputError(f"{corpus}: has no events to learn from; check mix.events")
    if train.start_from:  # its shape is kept, and only its classes change
        earlier = Detector.load(Path(train.start_from))
        config, encoder = replace(earlier.network.config, classes=list(lengths)), earlier.front_end.encoder
    else:
        encoder = Encoder(detector.encoder) if detector.encoder else None
        config = replace(configure(detector, lengths, rate), encoder_width=encoder.width if encoder else 0)
    with_stems = train.remix_share > 0 and encoder is None
    material = gather(FrontEnd(config.mel, encoder), corpus, mixed, real, with_stems=with_stems)
    network, losses = train_network(material, config, train, seed=seed, checkpoint=checkpoint)
    trained = Detector(network, {}, encoder)
    scores = [trained.scores(recording.file)[0] for recording in progress(held_out, "Fitting thresholds")]
    trained.rules = fit_rules(scores, held_out, lengths, config.frame_seconds, decode)
    return trained, losses
