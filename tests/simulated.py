"""Runs of an imaginary detector on one test set, with seed noise of a known kind and faults that can be planted.

`python tests/simulated.py` prints how often the gate fails them.
"""

from collections import Counter

import numpy as np

from diffcrnn.corpus.dataset import Event
from diffcrnn.detect.metrics.summary import event_metrics
from diffcrnn.pipelines.gate.calibration import calibration_from
from diffcrnn.pipelines.gate.compare import compare
from diffcrnn.pipelines.gate.settings import GateSettings

SECONDS = 10


class Project:
    """An event is found if its class's skill exceeds its difficulty, which every run shares, and some luck.

    A seed moves all classes together, each class on its own, and the rate of false alarms. None of that averages
    out over more recordings.
    """

    def __init__(self, recordings=100, skills=(1.6,) * 6, alarms=0.05, unsteadiness=1.0, seed=0):
        rng = np.random.default_rng(seed)
        self.skills, self.alarms, self.unsteadiness, self.recordings = skills, alarms, unsteadiness, recordings
        self.recording, self.column = np.nonzero(rng.random((recordings, len(skills))) < 0.7)
        self.onset = rng.uniform(0, 6, len(self.column))
        self.offset = self.onset + rng.uniform(0.5, 3, len(self.column))
        self.difficulty = rng.normal(size=len(self.column))

    def _events(self, recording, column, onset, offset):
        events = [[] for _ in range(self.recordings)]
        for row, label, *times in zip(*(array.tolist() for array in (recording, column, onset, offset)), strict=True):
            events[row].append(Event(*times, f"class {label}"))
        return events

    def run(self, seed, *, loss=0.0, lost_class=None, times_the_alarms=1):
        rng, classes, count = np.random.default_rng([1, seed]), len(self.skills), len(self.column)
        skills = np.add(self.skills, self.unsteadiness * (rng.normal(0, 0.05) + rng.normal(0, 0.17, classes))) - loss
        found = (skills[self.column] > self.difficulty + rng.normal(0, 0.5, count)) & (self.column != lost_class)
        late = rng.normal(0, 0.17 * rng.lognormal(0, 0.05 * self.unsteadiness), count).clip(-0.4, 0.4)
        rate = self.alarms * times_the_alarms * rng.lognormal(0, 0.35 * self.unsteadiness)
        false = rng.poisson(rate * self.recordings)
        estimate = self._events(
            np.append(self.recording[found], rng.integers(self.recordings, size=false)),
            np.append(self.column[found], rng.integers(classes, size=false)),
            np.append((self.onset + late).clip(0)[found], np.full(false, 9.2)),
            np.append(self.offset[found], np.full(false, 9.8)),
        )
        reference = self._events(self.recording, self.column, self.onset, self.offset)
        return event_metrics(reference, estimate, seconds=[SECONDS] * self.recordings) | {"test_set": "simulated"}


FAULTS = {
    "a class lost": {"lost_class": 5},
    "ten times the alarms": {"times_the_alarms": 10},
    "less skill": {"loss": 1},
}
PROJECTS = {
    "like the demo": {},
    "20 recordings": {"recordings": 20},
    "500 recordings": {"recordings": 500},
    "weak classes": {"skills": (0.3, 0.3, 0, -0.5, 0.6, -1.45), "alarms": 0.3},
    "twice as unsteady": {"unsteadiness": 2},
}


def failures(project, calibration_runs, *, seeds, pairs, faulty):
    """For each number of calibration runs: how many `pairs` of seeds fail, and how many `faulty` runs of each kind."""
    runs, rng = [project.run(seed) for seed in range(seeds)], np.random.default_rng(0)
    planted = {name: [project.run(seeds + n, **fault) for n in range(faulty)] for name, fault in FAULTS.items()}
    for count in calibration_runs:
        failed = Counter(dict.fromkeys(["another seed", *FAULTS], 0))
        for pair in range(pairs):
            fresh, baseline, *others = (runs[index] for index in rng.permutation(seeds))
            settings = GateSettings(calibration=calibration_from([baseline, *others][:count]) if count else None)
            tried = {"another seed": fresh} | {
                name: of_kind[pair] for name, of_kind in planted.items() if pair < faulty
            }
            failed.update(name for name, run in tried.items() if not compare(baseline, run, settings).passed)
        yield dict(failed)


if __name__ == "__main__":
    print("Failed, of 200 pairs of seeds and of 20 runs with each fault")
    for title, options in PROJECTS.items():
        counts = failures(Project(**options, seed=1), (0, 5), seeds=100, pairs=200, faulty=20)
        print(f"{title}\n  uncalibrated: {next(counts)}\n  calibrated on 5 seeds: {next(counts)}", flush=True)
