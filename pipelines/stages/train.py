"""Train the detector on the corpus and the real recordings, and fit its thresholds on validation data."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from diffcrnn.augment.bank.cutting import build_bank
from diffcrnn.augment.mixer.job import MixJob
from diffcrnn.augment.mixer.settings import MixSettings
from diffcrnn.augment.mixer.writer import write_corpus
from diffcrnn.corpus import card, heard, store
from diffcrnn.corpus.dataset import class_counts
from diffcrnn.corpus.learning.fit import is_main_process
from diffcrnn.corpus.support.files import table_writer, write_json
from diffcrnn.detect.training.course import Findings
from diffcrnn.detect.training.trainer import train_detector
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project.graph import (
    CORPUS,
    DETECTOR,
    EVAL,
    GENERATOR,
    HEARD,
    LOSS_PLOT,
    SPLITS,
    TRAINING_METRICS,
)
from diffcrnn.pipelines.project.workers import runner

PLOT_POINTS = 100
LATE_WEIGHT = 2  # of a validation clip, beside a training clip
_STEMS_ALONE = {"stems": "trimmed", "pair_share": 0, "jams": False}


def _write_loss_plot(findings: Findings) -> None:
    """The mean training loss of each stretch of steps, and the validation loss if it was measured within it."""
    stretches = np.array_split(np.arange(len(findings.losses)), min(PLOT_POINTS, len(findings.losses)))
    with table_writer(LOSS_PLOT, ("step", "loss", "validation_loss")) as add:
        for steps in stretches:
            measured = [f"{loss:.5f}" for step, loss in findings.validation_losses if steps[0] < step <= steps[-1] + 1]
            add([(steps[-1] + 1, f"{np.take(findings.losses, steps).mean():.5f}", *(measured[-1:] or [""]))])


@contextmanager
def _validation_corpus(params: Params, scratch: Path) -> Iterator[Path | None]:
    """The validation clips, mixed as the corpus's were. They join late, so each is used more often."""
    made = card.read_card(CORPUS) if card.is_corpus(CORPUS) else {"classes": {}}
    clips = [r for r in store.load(SPLITS / "validation") if r.kind == "clip" and r.tags[0] in made["classes"]]
    if not (params.train.learn_validation and clips):
        yield None
        return
    learnt = sum(source["role"] == "event" and source["origin"] == "real" for source in made["sources"])
    count = math.ceil(made["items"] * min(1, LATE_WEIGHT * len(clips) / max(1, learnt)))
    by_class = {label: own for label, own in made["settings"]["classes"].items() if label in class_counts(clips)}
    settings = MixSettings.model_validate(made["settings"] | {"count": count, "classes": by_class, **_STEMS_ALONE})
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        bank = build_bank(clips, Path(folder, "bank"), made["sample_rate"], varied_backgrounds=False)
        write_corpus(MixJob([bank], settings, params.seed), Path(folder, "corpus"), runner(params.workers, None))
        yield Path(folder, "corpus")


def run(params: Params, scratch: Path) -> None:
    with _validation_corpus(params, scratch) as validation_corpus:
        detector, findings = train_detector(
            CORPUS if card.is_corpus(CORPUS) else None,
            EVAL / "validation",
            recordings=store.load(SPLITS / "train"),
            validation_corpus=validation_corpus,
            rate=params.sample_rate,
            detector=params.detector,
            train=params.train,
            decode=params.decode,
            seed=params.seed,
            checkpoint=scratch / "detector.pt",
        )
    if is_main_process():
        detector.save(DETECTOR)
        earlier = [Path(params.train.start_from)] if params.train.start_from else []
        heard.record(DETECTOR, inherit=[HEARD, GENERATOR, *earlier])
        _write_loss_plot(findings)
        write_json(TRAINING_METRICS, {"validation_loss": findings.trial, "kept": findings.kept})
