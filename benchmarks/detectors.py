"""One detector preset, trained on a corpus for a number of steps: its CPU time and its scores.

With `--plain`, it is trained as research baselines are: Adam, on the stored scenes, with no remixing or augmentation.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

from detect.evaluation import evaluate
from detect.settings import DecodeSettings, DetectorSettings, TrainSettings
from detect.training import train_detector

PLAIN = {
    "optimiser": "adam",
    "learning_rate": 0.001,
    "weight_decay": 0,
    "remix_share": 0,
    "augment": False,
    "ramp_up": 0.2,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "validation", "test"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plain", action="store_true")
    options = parser.parse_args()
    train = TrainSettings(steps=options.steps, batch_size=options.batch_size, **PLAIN if options.plain else {})
    shape, started = DetectorSettings(preset=options.preset), time.process_time()
    detector, _ = train_detector(
        options.corpus,
        options.validation,
        rate=32000,
        detector=shape,
        train=train,
        decode=DecodeSettings(),
        seed=options.seed,
    )
    seconds = time.process_time() - started
    with tempfile.TemporaryDirectory() as folder:
        detector.save(Path(folder))
        metrics = evaluate(folder, options.test)
    scores = {f"{kind} {name}": metrics[kind][name] for kind in ("segment", "event") for name in ("f1", "error_rate")}
    print(json.dumps({"cpu seconds": round(seconds), **scores, "psds1": metrics["psds1"], "psds2": metrics["psds2"]}))


if __name__ == "__main__":
    main()
