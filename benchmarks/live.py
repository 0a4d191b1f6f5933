"""A detector's F1 on labelled recordings that are given to it as live audio, beside its F1 on the files."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from diffcrnn.corpus import audio
from diffcrnn.corpus.check import read_checked
from diffcrnn.corpus.dataset import Recording
from diffcrnn.detect.decoding import Detection
from diffcrnn.detect.detector import Detector
from diffcrnn.detect.metrics.summary import event_metrics

BLOCK_SECONDS = 0.1


def live(detector: Detector, recording: Recording) -> Iterator[Detection]:
    rate = audio.native_rate(recording.file)
    blocks = np.array_split(audio.read(recording.file, rate), 1 + int(recording.duration / BLOCK_SECONDS))
    return detector.stream(blocks, rate)


def compare(detector: Detector, recordings: list[Recording]) -> None:
    reference, seconds = [r.within_reviewed(r.events) for r in recordings], sum(r.duration for r in recordings)
    print(f"The stated delay is {detector.delay:.2f} s")
    for name, find in (("file", lambda r: detector.detect(r.file)), ("live", lambda r: live(detector, r))):
        started = time.process_time()
        estimate = [r.within_reviewed(detection.event for detection in find(r)) for r in recordings]
        speed, metrics = seconds / (time.process_time() - started), event_metrics(reference, estimate)
        print(
            f"{name}: segment F1 {metrics['segment']['f1']:.4f}, event F1 {metrics['event']['f1']:.4f}, "
            f"{speed:.0f} times real time"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    options = parser.parse_args()
    compare(Detector.load(options.model), read_checked(options.data))


if __name__ == "__main__":
    main()
