"""The default detector beside its peers, in a project that has run. CPU time is summed over threads and children."""

import argparse
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from timing import timed

from diffcrnn.augment.bank.noise import coloured_noise
from diffcrnn.augment.bank.store import Bank
from diffcrnn.corpus import audio, store
from diffcrnn.corpus.check import inspect_audio
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.detect.detector import Detector
from diffcrnn.detect.evaluation import measure, run_detector
from diffcrnn.detect.features import FrontEnd
from diffcrnn.detect.models.config import configure, usual_lengths
from diffcrnn.detect.settings import DecodeSettings, DetectorSettings, TrainSettings
from diffcrnn.detect.training.course import train_network
from diffcrnn.detect.training.thresholds import fit_rules
from diffcrnn.detect.training.training_set import TrainingSet, add_corpus
from diffcrnn.pipelines.project import graph

ADAM: dict[str, Any] = {
    "optimiser": "adam",
    "learning_rate": 0.001,
    "weight_decay": 0,
    "ramp_up": 0.2,
    "ramp_down": 0.8,
}
PROBE_STEPS = 8


class Contender:
    def __init__(self, preset: str, corpus: Path, **train: Any) -> None:
        items, bank = inspect_audio(read_dataset(corpus)).recordings, Bank.open(graph.BANK)
        events = [event for item in items for event in item.events]
        self.lengths = usual_lengths(events, sorted({event.label for event in events}))
        self.config = configure(DetectorSettings.model_validate({"preset": preset}), self.lengths, bank.rate)
        self.preset, self.training_set, self.options = preset, TrainingSet(), train
        add_corpus(self.training_set, FrontEnd(self.config.mel), corpus, items, with_stems=True)

    def _train(self, steps: int, seed: int) -> tuple[Detector, float]:
        started = time.process_time()
        network = train_network(self.training_set, self.config, TrainSettings(steps=steps, **self.options), seed=seed)[
            0
        ]
        return Detector(network, {}), time.process_time() - started

    def run(self, seconds: float, side: str, seed: int) -> None:
        """Train for about that CPU time, fit thresholds on the validation set, and score one side."""
        self._train(1, seed)
        steps = max(1, round(seconds * PROBE_STEPS / self._train(PROBE_STEPS, seed)[1]))
        (detector, spent), held_out = self._train(steps, seed), store.load(graph.EVAL / "validation")
        scores = [detector.scores(recording.file)[0] for recording in held_out]
        detector.rules = fit_rules(scores, held_out, self.lengths, self.config.frame_seconds, DecodeSettings())
        found = measure(run_detector(detector, store.load(graph.EVAL / side)), detector.classes)
        print(
            f"{self.preset}: {steps} steps in {spent:.0f} CPU-seconds; on the {side} set, segment F1 "
            f"{found['segment']['f1']:.3f}, error rate {found['segment']['error_rate']:.3f}, event F1 "
            f"{found['event']['f1']:.3f}, PSDS1 {found['psds1']:.3f}, PSDS2 {found['psds2']:.3f}",
            flush=True,
        )


def scaper_corpus(python: Path, work: Path, count: int) -> float:
    """From the bank's events, which are already trimmed to their sound. Returns its CPU time."""
    bank = Bank.open(graph.BANK)
    sounds = {f"clips/{s.label}/{n}.wav": bank.read(s) for n, s in enumerate(bank.with_role("event"))}
    sounds["backgrounds/noise/brown.wav"] = coloured_noise(30 * bank.rate, bank.rate, 2, np.random.default_rng(0))
    for name, samples in sounds.items():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_bytes(audio.encode(0.9 * samples / audio.peak(samples), bank.rate))
    folders = (work / name for name in ("clips", "backgrounds", "corpus"))
    return timed(python, Path(__file__).with_name("scaper_peer.py"), *folders, count, "transformed").cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--seconds", type=float, required=True, help="the peer's CPU time")
    parser.add_argument("--scaper", type=Path, help="Scaper's Python, for the DCASE peer; without it, Table 4.1")
    parser.add_argument("--scenes", type=int, default=600)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    python = options.scaper and options.scaper.absolute()
    os.chdir(options.project)
    if not python:
        Contender("paper", graph.CORPUS, **ADAM).run(options.seconds, "validation", options.seed)
        default = Contender("default", graph.CORPUS)
        for share in (20, 5):
            default.run(options.seconds / share, "validation", options.seed)
        return
    with tempfile.TemporaryDirectory() as work:
        spent = scaper_corpus(python, Path(work), options.scenes)
        print(f"Scaper: {options.scenes} scenes in {spent:.0f} CPU-seconds", flush=True)
        peer = Contender("dcase", Path(work) / "corpus", **ADAM | {"ramp_up": 0.04}, augment=False)
        peer.run(options.seconds - spent, "test", options.seed)


if __name__ == "__main__":
    main()
