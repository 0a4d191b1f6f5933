"""The default architecture and trainer on the four development folds of TUT Sound Events 2017, from its features.

The folder holds the set's labels and folds, and logmel/*.npy: frames x 40, the natural log of mel power, at a hop of
1024 samples at 44.1 kHz. Thresholds come from recordings held out of each fold's training part.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from diffcrnn.corpus import splits
from diffcrnn.corpus.dataset import Event, Recording, class_counts
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.learning.spill import Spill
from diffcrnn.detect.detector import Detector
from diffcrnn.detect.metrics.summary import event_metrics
from diffcrnn.detect.models.config import configure, usual_lengths
from diffcrnn.detect.settings import DecodeSettings, DetectorSettings, TrainSettings
from diffcrnn.detect.training.course import train_network
from diffcrnn.detect.training.thresholds import fit_rules
from diffcrnn.detect.training.training_set import Example, TrainingSet
from diffcrnn.pipelines.params.split import SplitSettings

RATE, HOP, BANDS = 44100, 1024, 40


def load(folder: Path) -> list[Example]:
    spill, examples = Spill(BANDS), []
    for recording in read_dataset(folder, audio_required=False).recordings:
        features = spill.add([np.exp(np.load(folder / f"logmel/{Path(recording.name).stem}.npy").astype(np.float32))])
        examples.append(Example(features, replace(recording, duration=len(features) * HOP / RATE)))
    return examples


def run_fold(
    examples: list[Example], fold: str, train: TrainSettings, seed: int
) -> list[tuple[Recording, list[Event]]]:
    shares = {"validation": SplitSettings().validation_share}
    sides = splits.assign([example.recording for example in examples], shares, seed=0, test_fold=fold)
    training, validation, test = (
        [e for e in examples if sides[splits.source_of(e.recording)] == side] for side in splits.SIDES
    )
    recordings = [example.recording for example in training]
    lengths = usual_lengths([event for r in recordings for event in r.events], list(class_counts(recordings)))
    config = replace(configure(DetectorSettings(mel_bands=BANDS), lengths, RATE), hop=HOP)
    detector = Detector(train_network(TrainingSet(real=training), config, train, seed=seed)[0], {})
    scores = [detector.feature_scores([example.features.read()]) for example in validation]
    detector.rules = fit_rules(
        scores, [e.recording for e in validation], lengths, config.frame_seconds, DecodeSettings()
    )
    found = [detector.decode(detector.feature_scores([e.features.read()]), e.recording.duration) for e in test]
    return [
        (example.recording, [detection.event for detection in detections])
        for example, detections in zip(test, found, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    examples = load(options.folder)
    for seed in options.seeds:
        pairs = [pair for fold in "1234" for pair in run_fold(examples, fold, TrainSettings(steps=options.steps), seed)]
        segment = event_metrics([recording.events for recording, _ in pairs], [found for _, found in pairs])["segment"]
        print(f"seed {seed}: segment F1 {segment['f1']:.4f}, error rate {segment['error_rate']:.4f}", flush=True)


if __name__ == "__main__":
    main()
