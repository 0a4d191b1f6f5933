"""What 200 answers in `diffcrnn review` add to a detector, beside as many seconds of audio labelled at random.

DATA has `train/` and `test/`, with onsets and offsets. For each seed, a third of `train/` is labelled from the start,
and the rest is reviewed by a script that answers from the true labels. With `--tune`, a fifth of `train/` is scored in
place of `test/`, which is then never read. Detectors learn from the recordings alone, without a mixed corpus.
Results and models are kept in WORK, so a run that was stopped resumes.

    start      the labelled third alone
    view       each answer labels all that sounds in the candidate's view (the page's W key)
    candidate  each answer confirms, corrects or rejects the candidate alone
    random     views of the same lengths as in `view`, at random places, with all that sounds in them labelled
    all        every recording, fully labelled
"""

import argparse
import shutil
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from diffcrnn.corpus import spans, splits, store
from diffcrnn.corpus.check import read_checked
from diffcrnn.corpus.dataset import EVERY_CLASS, Event, Recording
from diffcrnn.corpus.support.files import read_json, write_json
from diffcrnn.detect.detector import Detector
from diffcrnn.detect.evaluation import measure, run_detector
from diffcrnn.detect.settings import DecodeSettings, DetectorSettings, TrainSettings
from diffcrnn.detect.training.trainer import train_detector
from diffcrnn.pipelines.commands.review import review
from diffcrnn.pipelines.params.split import SplitSettings
from diffcrnn.pipelines.review.answers import overlap
from diffcrnn.pipelines.review.session import Question

RATE = 32000
TUNING_SHARE, LABELLED_SHARE = 1 / 5, 1 / 3
ARMS = ("start", "view", "candidate", "random", "all")


def true_events(question: Question, truth: Recording, *, complete: bool) -> list[Event]:
    """What a careful listener would leave on the page."""
    candidate = question.candidate
    in_view = [event for event in truth.events if overlap(event, question.view) >= 0.002]
    if complete:
        return in_view
    touched = sorted((e for e in in_view if overlap(e, candidate)), key=lambda event: -overlap(event, candidate))
    return [event for event in touched if event.label == candidate.label] or touched[:1]


class Experiment:
    """One seed."""

    def __init__(self, options: argparse.Namespace, recordings: list[Recording], seed: int) -> None:
        self.options, self.seed = options, seed
        self.folder = options.work / f"{'tune' if options.tune else 'test'}-{options.steps}-steps" / f"seed-{seed}"
        order = [recordings[index] for index in np.random.default_rng(seed).permutation(len(recordings))]
        labelled, held_out = round(LABELLED_SHARE * len(order)), round(TUNING_SHARE * len(order)) * options.tune
        self.pool, self.held_out = order[labelled : len(order) - held_out], order[len(order) - held_out :]
        sides = splits.assign(order[:labelled], {"validation": SplitSettings().validation_share}, seed=seed)
        self.start, self.validation = (
            [r for r in order[:labelled] if sides[splits.source_of(r)] == side] for side in ("train", "validation")
        )

    @cached_property
    def scored(self) -> list[Recording]:
        return self.held_out if self.options.tune else read_checked(self.options.data / "test")

    def place(self, arm: str) -> Path:
        settings = "" if arm in ("start", "all") else f"-{self.options.answers}-{self.options.choose}"
        return self.folder / f"{arm}{settings}"

    def reviewed(self, arm: str) -> tuple[list[Recording], list[float], dict[str, Any]]:
        """The review's data set, the length of each view, and what the answers came to."""
        truth, out = {recording.file.name: recording for recording in self.pool}, self.place(arm) / "review"
        files = [Path(str(recording.file)) for recording in self.pool]
        with review(self.detector("start"), files, out, choose=self.options.choose, seed=self.seed) as session:
            while len(session.folder.answers) < self.options.answers and (questions := session.questions()):
                events = true_events(questions[0], truth[questions[0].filename], complete=arm == "view")
                session.answer(questions[0].number, events, complete=arm == "view")
            lengths = [answer.view[1] - answer.view[0] for answer in session.folder.answers]
            return read_checked(out), lengths, session.counts()

    def at_random(self, lengths: list[float]) -> list[Recording]:
        """Views are added until they hold as many seconds of different audio as the review played, repeats included."""
        rng, durations = np.random.default_rng([self.seed, 1]), np.array([r.duration for r in self.pool])
        heard: list[list[tuple[float, float]]] = [[] for _ in self.pool]
        while sum(stop - start for views in heard for start, stop in views) < min(sum(lengths), 0.95 * durations.sum()):
            index, length = rng.choice(len(self.pool), p=durations / durations.sum()), rng.choice(lengths)
            start = rng.uniform(-length, durations[index])
            heard[index] = spans.merge([*heard[index], (max(0, start), min(durations[index], start + length))])
        partly = [
            replace(recording, reviewed=tuple(Event(*view, EVERY_CLASS) for view in views))
            for recording, views in zip(self.pool, heard, strict=True)
            if views
        ]
        return [replace(r, events=tuple(r.within_reviewed(r.events)), rows=()) for r in partly]

    def added(self, arm: str) -> tuple[list[Recording], dict[str, Any]]:
        """The recordings that an arm has besides the labelled third, and facts about them."""
        if arm in ("start", "all"):
            return self.pool if arm == "all" else [], {}
        recordings, lengths, counts = self.reviewed("view" if arm == "random" else arm)
        if arm == "random":
            recordings, counts = self.at_random(lengths), {}
        return recordings, counts | {"seconds": round(sum(lengths)), "events": sum(len(r.events) for r in recordings)}

    def detector(self, arm: str) -> Detector:
        model, validation = self.place(arm) / "detector", self.folder / "validation"
        if not (model / "config.json").is_file():
            shutil.rmtree(validation, ignore_errors=True)
            store.save(self.validation, validation)
            recordings, facts = self.added(arm)
            write_json(self.place(arm) / "added.json", facts)
            train_detector(
                None,
                validation,
                recordings=self.start + recordings,
                rate=RATE,
                detector=DetectorSettings(),
                train=TrainSettings(steps=self.options.steps),
                decode=DecodeSettings(),
                seed=self.seed,
                checkpoint=self.place(arm) / "detector.pt",
            )[0].save(model)
        return Detector.load(model)

    def result(self, arm: str) -> dict[str, Any]:
        """Scored once."""
        if not (file := self.place(arm) / "metrics.json").is_file():
            detector = self.detector(arm)
            write_json(file, measure(run_detector(detector, self.scored), detector.classes))
        segment = read_json(file)["segment"]
        return {"macro_f1": segment["macro_f1"], "f1": segment["f1"]} | read_json(self.place(arm) / "added.json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK", help="use a new one after a change to the code")
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--tune", action="store_true")
    parser.add_argument("--answers", type=int, default=200)
    parser.add_argument("--choose", default="teach")
    parser.add_argument("--arms", nargs="*", choices=ARMS[1:], default=["view", "random", "candidate"])
    options = parser.parse_args()
    recordings, scores = read_checked(options.data / "train"), {arm: [] for arm in ("start", *options.arms)}
    for seed in options.seeds:
        experiment = Experiment(options, recordings, seed)
        for arm, of_arm in scores.items():
            result = experiment.result(arm)
            of_arm.append(result["macro_f1"])
            print(f"seed {seed}, {arm}:", ", ".join(f"{key} {value:.3g}" for key, value in result.items()), flush=True)
    print(f"start: segment macro F1 {np.mean(scores['start']):.3f}")
    for arm in options.arms:
        gains = 100 * (np.array(scores[arm]) - scores["start"])
        print(f"{arm}: {gains.mean():+.1f} points ({', '.join(f'{gain:+.1f}' for gain in gains)})")


if __name__ == "__main__":
    main()
