"""`check`, `detect` and scoring, the last beside sed_eval and sed_scores_eval."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
from timing import timed

from diffcrnn.corpus.dataset import EVENT_COLUMNS, Event
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.spans import merge
from diffcrnn.corpus.support.files import table_writer
from diffcrnn.detect.metrics.psds import SCENARIOS, Scores, psds
from diffcrnn.detect.metrics.summary import event_metrics

sys.path.append(str(Path(__file__).parent.parent / "tests"))


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def checking(work: Path) -> None:
    for rows in (100_000, 400_000):
        with table_writer(work / "labels.tsv", EVENT_COLUMNS) as add:
            add((f"{n // 5}.wav", n % 5 * 1.5, n % 5 * 1.5 + 1.25, f"class {n % 50}") for n in range(rows))
        print(f"check, {rows} rows: {timed('diffcrnn', 'check', work / 'labels.tsv').wall:.2f} s", flush=True)


def detecting(work: Path, model: Path) -> None:
    rng = np.random.default_rng(0)
    with soundfile.SoundFile(work / "hour.wav", "w", 44100, 1) as file:
        for _ in range(3600):
            file.write((rng.standard_normal(44100, np.float32) * 10 ** rng.uniform(1.5, 3.5)).astype(np.int16))
    cost = timed("diffcrnn", "detect", model, work / "hour.wav", cores={0})
    print(
        f"detect, an hour on one core: {cost.wall:.1f} s, {3600 / cost.wall:.0f} times real time, {cost.peak_mb:.0f} MB"
    )


def scoring(reference_file: Path, estimate_file: Path) -> None:
    from oracles import oracle_meters, oracle_psds

    truth, found = (
        {r.name: r.events for r in read_dataset(p, audio_required=False).recordings}
        for p in (reference_file, estimate_file)
    )
    reference, estimate = list(truth.values()), [found.get(name, ()) for name in truth]
    ours, theirs = (cpu_seconds(lambda f=f: f(reference, estimate)) for f in (event_metrics, oracle_meters))
    print(f"segment and event metrics: {ours:.3f} s, sed_eval {theirs:.2f} s, ratio {theirs / ours:.0f}")
    classes, rng, scores = sorted({e.label for events in reference for e in events}), np.random.default_rng(0), []
    for events in estimate:  # the estimate, with noise on it, as frame scores
        values = 0.3 * rng.random((156, len(classes)))
        for onset, offset, label in events:
            values[round(onset / 0.064) : round(offset / 0.064), classes.index(label)] += 0.7 * rng.random()
        scores.append(Scores(values, np.arange(157) * 0.064))
    merged = [
        [Event(*s, c) for c in classes for s in merge(e[:2] for e in events if e.label == c)] for events in reference
    ]
    ours = cpu_seconds(lambda: psds(merged, scores, classes))
    theirs = cpu_seconds(lambda: [oracle_psds(merged, scores, classes, scenario) for scenario in SCENARIOS.values()])
    print(f"PSDS1 and PSDS2: {ours:.2f} s, sed_scores_eval {theirs:.1f} s, ratio {theirs / ours:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--detect", type=Path, metavar="MODEL")
    parser.add_argument("--score", type=Path, nargs=2, metavar=("REFERENCE", "ESTIMATE"), help="of 10 s recordings")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        if options.check:
            checking(Path(work))
        if options.detect:
            detecting(Path(work), options.detect)
    if options.score:
        scoring(*options.score)


if __name__ == "__main__":
    main()
