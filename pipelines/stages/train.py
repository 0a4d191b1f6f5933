"""Train the detector on the corpus and the real recordings, and fit its thresholds on validation data."""

from pathlib import Path

import numpy as np

from diffcrnn.corpus import card, heard, store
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
    VALIDATION_CORPUS,
)

PLOT_POINTS = 100


def _write_loss_plot(findings: Findings) -> None:
    """The mean training loss of each stretch of steps, and the validation loss if it was measured within it."""
    stretches = np.array_split(np.arange(len(findings.losses)), min(PLOT_POINTS, len(findings.losses)))
    with table_writer(LOSS_PLOT, ("step", "loss", "validation_loss")) as add:
        for steps in stretches:
            measured = [f"{loss:.5f}" for step, loss in findings.validation_losses if steps[0] < step <= steps[-1] + 1]
            add([(steps[-1] + 1, f"{np.take(findings.losses, steps).mean():.5f}", *(measured[-1:] or [""]))])


def run(params: Params, scratch: Path) -> None:
    detector, findings = train_detector(
        CORPUS if card.is_corpus(CORPUS) else None,
        EVAL / "validation",
        recordings=store.load(SPLITS / "train"),
        validation_corpus=VALIDATION_CORPUS if card.is_corpus(VALIDATION_CORPUS) else None,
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
