"""From a corpus on disk and real recordings to a detector with its thresholds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from diffcrnn.corpus.check import read_checked
from diffcrnn.corpus.dataset import MIXED, Recording, class_counts
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.progress import notice
from diffcrnn.corpus.units import Samples, Seconds
from diffcrnn.detect.detector import Detector
from diffcrnn.detect.familiarity import Familiarity
from diffcrnn.detect.features import FrontEnd
from diffcrnn.detect.models.config import ModelConfig, configure, usual_lengths
from diffcrnn.detect.models.crnn import CRNN
from diffcrnn.detect.models.encoders import Encoder, open_encoder
from diffcrnn.detect.settings import PRESETS, DecodeSettings, DetectorSettings, TrainSettings
from diffcrnn.detect.training.batches import Batches
from diffcrnn.detect.training.class_bands import frequency_range, measure_class_bands
from diffcrnn.detect.training.course import Findings, Validation, train_network
from diffcrnn.detect.training.locating import locate_tags
from diffcrnn.detect.training.second_opinion import train_head
from diffcrnn.detect.training.thresholds import fit_rules, frame_loss
from diffcrnn.detect.training.training_set import Example, TrainingSet, add_corpus, event_stems, examples, gather

CURVE_RECORDINGS = 30  # of the validation set, which are scored during training
EVENTS_A_WINDOW = 8
FAMILIAR_WINDOWS = 600
EVEN_SHARE = 0.5
HEAD_SHARES = (0.0, 0.2, 0.35, EVEN_SHARE, 0.75)  # of an encoder's head in the logits, tried on validation data


def _window(config: ModelConfig, real: list[Recording]) -> int:
    """Recorded events recur, as breaths and footsteps do, so a window is doubled if few of them would fit."""
    lengths = [event.offset - event.onset for recording in real for event in recording.events]
    seconds = config.window_frames * config.hop / config.sample_rate
    room_for_more = lengths and np.median([recording.duration for recording in real]) >= 2 * seconds
    return config.window_frames * (2 if room_for_more and EVENTS_A_WINDOW * np.median(lengths) > seconds else 1)


def _shape(
    settings: DetectorSettings, lengths: dict[str, Seconds], rate: int, mixed: list[Recording], real: list[Recording]
) -> ModelConfig:
    """The network and its front end. The frequency range is narrowed only on the evidence of real recordings."""
    config = configure(settings, lengths, rate)
    recorded = measure_class_bands(real, config.sample_rate)
    bands = measure_class_bands(mixed, config.sample_rate, skipped=recorded) | recorded
    fitted = frequency_range(recorded, config.classes, config.sample_rate) if config.backbone == "compact" else {}
    low_hz = fitted.get("low_hz", config.low_hz) if settings.low_hz is None else settings.low_hz
    high_hz = settings.high_hz or fitted.get("high_hz", config.sample_rate / 2)
    if not low_hz < high_hz <= config.sample_rate / 2:
        raise InputError(f"detector.high_hz: must lie between detector.low_hz and {config.sample_rate / 2:g} Hz")
    if outside := [label for label, (low, high) in bands.items() if high < low_hz or low > high_hz]:
        raise InputError(f"detector.low_hz, high_hz: {outside[0]} sounds outside them; widen them, or set them to null")
    window = config.window_frames if settings.window_frames or config.backbone != "compact" else _window(config, real)
    notice(
        f"The detector hears {low_hz:g} to {high_hz:g} Hz, in frames of {1000 * config.frame_seconds:.0f} ms "
        f"and windows of {window * config.hop / config.sample_rate:.1f} s"
    )
    return replace(config, low_hz=low_hz, high_hz=high_hz, class_bands=bands, window_frames=window)


def _encoder(settings: DetectorSettings) -> Encoder | None:
    name = settings.encoder or PRESETS[settings.preset].get("encoder")
    return open_encoder(name, rate=settings.encoder_rate) if name else None


class _HeldOut:
    """The validation recordings, and each network's scores on them."""

    def __init__(self, front_end: FrontEnd, recordings: list[Recording]) -> None:
        self.recordings, self.examples = recordings, examples(front_end, recordings, "Reading validation data")
        self.front_end = front_end
        self.scores = cache(lambda network: self._scores(network, self.examples))

    @staticmethod
    def _scores(network: CRNN, chosen: Sequence[Example]) -> list[Samples]:
        detector = Detector(network, {})
        return [detector.feature_scores(example.features.blocks()) for example in chosen]

    def to_learn(self, training_set: TrainingSet, classes: list[str], corpus: Path | None) -> TrainingSet | None:
        """What can be added to the kinds of data that a training set has."""
        real = [e for e in self.examples if MIXED not in e.recording.meta and set(e.recording.labels) <= set(classes)]
        stems = event_stems(self.front_end, corpus) if corpus and training_set.stems else []
        added = TrainingSet(real=real if training_set.real else [], stems=stems)
        return added if added.real or added.stems else None

    def loss(self, network: CRNN) -> float:
        return frame_loss(self.scores(network), self.recordings, network.config.classes, network.config.frame_seconds)

    def quick_loss(self, network: CRNN) -> float:
        chosen = self.examples[:: -(-len(self.examples) // CURVE_RECORDINGS)]
        recordings, config = [example.recording for example in chosen], network.config
        return frame_loss(self._scores(network, chosen), recordings, config.classes, config.frame_seconds)


def _familiarity(training_set: TrainingSet, config: ModelConfig, settings: TrainSettings) -> Familiarity:
    batches, rng = Batches(training_set, config, settings), np.random.default_rng(0)
    count = min(settings.steps, -(-FAMILIAR_WINDOWS // batches.size))
    return Familiarity.fit((np.stack([w.features for w in batches(settings.steps, rng)]) for _ in range(count)), config)


def train_detector(
    corpus: Path | None,
    validation: Path,
    *,
    recordings: Sequence[Recording] = (),
    validation_corpus: Path | None = None,
    rate: int,
    detector: DetectorSettings,
    train: TrainSettings,
    decode: DecodeSettings,
    seed: int,
    checkpoint: Path | None = None,
) -> tuple[Detector, Findings]:
    """Train on a corpus and on real `recordings`, and fit thresholds on `validation`.

    The stems of a `validation_corpus`, which was mixed from the validation clips, join the last steps.
    """
    mixed, checked = read_checked(corpus) if corpus else [], read_checked(validation)
    if decode.aimed and not checked:
        raise InputError("decode: an aim needs validation data with onsets and offsets; add some, or set it to null")
    kinds = {"strong": train.finetune, "weak": train.finetune, "unlabelled": train.consistency > 0}
    real = [recording for recording in recordings if kinds.get(recording.kind)]
    events = [event for recording in [*mixed, *real] for event in recording.events]
    if not (lengths := usual_lengths(events, list(class_counts([*mixed, *real])))):
        raise InputError("there are no events to learn from; check mix.count, mix.events and train.finetune")
    if train.start_from:  # its shape is kept, and only its classes change
        earlier = Detector.load(Path(train.start_from))
        encoder, bands = earlier.front_end.encoder, measure_class_bands(real + mixed, earlier.config.sample_rate)
        config = replace(earlier.config, classes=list(lengths), class_bands=bands, encoder_width=0)
        if encoder and earlier.config.fusion == "early":
            raise InputError("train.start_from: a detector with an encoder must be of format version 3; train it again")
    else:
        encoder, config = _encoder(detector), _shape(detector, lengths, rate, mixed, real)

    front_end = FrontEnd(config.mel)
    training_set, held_out = gather(front_end, real), _HeldOut(front_end, checked)
    if corpus:
        add_corpus(training_set, front_end, corpus, mixed, with_stems=train.remix_share > 0)
    if training_set.weak:
        saved = checkpoint and checkpoint.with_stem("tags")
        training_set = locate_tags(training_set, config, train, seed=seed, checkpoint=saved)
    learns = train.learn_validation and not decode.aimed  # an aim has to hold for the very network that is saved
    to_learn = held_out.to_learn(training_set, list(lengths), validation_corpus) if learns else None
    judge = Validation(held_out.loss, held_out.quick_loss, list(class_counts(checked)), to_learn)
    network, findings, unbiased = train_network(
        training_set, config, train, seed=seed, checkpoint=checkpoint, validation=judge if checked else None
    )
    if encoder:
        front_end, saved = FrontEnd(config.mel, encoder), checkpoint and checkpoint.with_stem("head")
        fused = replace(config, encoder_width=encoder.width, fusion="late")
        head = train_head(front_end, training_set, fused, train, seed=seed, checkpoint=saved)
        held_out = _HeldOut(front_end, checked)
        blends = [unbiased.with_head(head, share) for share in (HEAD_SHARES if checked else [EVEN_SHARE])]
        unbiased = min(blends, key=held_out.loss)
        network = network.with_head(head, float(unbiased.encoder_head.share))
    rules = fit_rules(held_out.scores(unbiased), checked, lengths, config.frame_seconds, decode)
    return Detector(network, rules, encoder, _familiarity(training_set, config, train)), findings
