"""Train the detector on the corpus and the real recordings, and fit its thresholds on validation data."""

from pathlib import Path

import numpy as np

from diffcrnn.corpus import card, heard, store
from diffcrnn.corpus.learning.fit import is_main_process
from diffcrnn.corpus.support.files import table_writer
from diffcrnn.detect.training.trainer import train_detector
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project.graph import CORPUS, DETECTOR, EVAL, GENERATOR, HEARD, LOSS_PLOT, SPLITS

PLOT_POINTS = 100


def run(params: Params, scratch: Path) -> None:
    detector, losses = train_detector(
        CORPUS if card.is_corpus(CORPUS) else None,
        EVAL / "validation",
        recordings=store.load(SPLITS / "train"),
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
        stretches = np.array_split(np.arange(len(losses)), min(PLOT_POINTS, len(losses)))
        with table_writer(LOSS_PLOT, ("step", "loss")) as add:
            add((steps[-1] + 1, f"{np.take(losses, steps).mean():.5f}") for steps in stretches)
