"""Learning from tags alone, beside the same recordings with their times and no corpus, through `dvc repro`."""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import diffcrnn
from diffcrnn.corpus import store
from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.support.files import read_json, table_writer
from diffcrnn.detect.metrics.summary import event_metrics
from diffcrnn.pipelines.project import graph


def strip_times(source: Path, folder: Path) -> Path:
    with table_writer(folder / "weak.tsv", ("filename", "event_labels")) as add:
        for recording in read_dataset(source).recordings:
            shutil.copyfile(str(recording.file), folder / Path(recording.name).name)
            add([(Path(recording.name).name, ",".join(sorted(set(recording.labels))))])
    return folder


def whole_clip_f1(project: Path) -> float:
    """If each class that is detected in a recording were marked from its start to its end."""
    detected = read_dataset(project / graph.EVALUATION / "events.tsv", audio_required=False).recordings
    tags, tested = {r.name: set(r.labels) for r in detected}, store.load(project / graph.EVAL / "test")
    marked = [[Event(0, r.duration, label) for label in tags[r.name]] for r in tested]
    return event_metrics([r.events for r in tested], marked)["segment"]["f1"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--steps", type=int, default=800)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for title, data in (("tags", strip_times(options.recordings, work / "set")), ("times", options.recordings)):
            project, figures = work / title, []
            settings = {"train.steps": options.steps, "mix.count": 0}
            diffcrnn.init(project, train=data, test=options.test, settings=settings)
            for seed in options.seeds:
                params = project / "params.yaml"
                params.write_text(f"seed: {seed}\n" + params.read_text().partition("\n")[2])
                subprocess.run(["dvc", "repro", "evaluate"], cwd=project, check=True, capture_output=True)
                figures.append((read_json(project / graph.TEST_METRICS)["segment"]["f1"], whole_clip_f1(project)))
            (f1, whole), (spread, _) = np.mean(figures, axis=0), np.std(figures, axis=0, ddof=1)
            print(f"{title}: segment F1 {f1:.3f} ({spread:.3f}); marked over whole clips {whole:.3f}", flush=True)


if __name__ == "__main__":
    main()
