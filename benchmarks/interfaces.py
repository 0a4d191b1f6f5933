"""Each feature through `dvc repro`, the command line and Python, on a usual input and on one ten times its size.

The inputs are synthesised afresh. Step counts are cut, since a step's cost and their number are known apart.
"""

import argparse
import contextlib
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
import soxr
from timing import timed

import diffcrnn
from diffcrnn.corpus import audio
from diffcrnn.corpus.dataset import EVENT_COLUMNS
from diffcrnn.corpus.support.files import table_writer
from diffcrnn.pipelines.project import demo, graph

CLIPS_A_CLASS = 24
SETTINGS = {
    "generator.vae_steps": 20,
    "generator.steps": 20,
    "generate.clips_per_class": 4,
    "generate.min_accepted": 0,
    "train.steps": 40,
}


def sound(label: int, rng: np.random.Generator) -> np.ndarray:
    """A class is one of the demo's sounds at a pitch of its own."""
    makers = list(demo.SOUNDS.values())
    samples = soxr.resample(makers[label % len(makers)](rng), demo.RATE * 1.04 ** (label // len(makers)), 44100)
    return (0.5 * samples / audio.peak(samples)).astype(np.float32)


def write_data(folder: Path, classes: int, minutes: int) -> None:
    """Class folders, and one long recording with an event every ten seconds."""
    rng = np.random.default_rng()
    for number in range(classes * CLIPS_A_CLASS):
        path = folder / f"clips/class{number % classes}/{number}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(audio.encode(sound(number % classes, rng), 44100))
    with (
        table_writer(folder / "long/events.tsv", EVENT_COLUMNS) as add,
        soundfile.SoundFile(folder / "long/long.wav", "w", 44100, 1) as file,
    ):
        for number in range(6 * minutes):
            scene, event = 0.01 * rng.standard_normal(441_000, np.float32), sound(number % classes, rng)
            scene[: len(event)] += event
            file.write(scene)
            add([("long.wav", 10 * number, 10 * number + len(event) / 44100, f"class{number % classes}")])


def measure(classes: int) -> None:
    model, generator = graph.DETECTOR, graph.GENERATOR
    write_data(Path("in"), classes, 60 * classes // 100)
    calls: dict[str, Callable[[], object]] = {}

    def feature(title: str, command: str, call: Callable[[], object] | None = None) -> None:
        cost = timed(*command.split())
        print(f"{title}: {cost.wall:.2f} s, {cost.peak_mb:.0f} MB", flush=True)
        calls.update({title: call} if call else {})

    feature("--help", "diffcrnn --help")
    feature("check", "diffcrnn check in/clips", lambda: diffcrnn.check("in/clips"))
    options = " ".join(f"--set {key}={value}" for key, value in SETTINGS.items())
    feature("init", f"diffcrnn init . --train in/clips --test in/long {options}")
    for stage in graph.STAGES:
        feature(f"dvc repro {stage}", f"dvc repro -q {stage}")
    feature("dvc repro, with nothing to do", "dvc repro -q")
    feature("gate", f"diffcrnn gate --baseline {graph.TEST_METRICS}", lambda: diffcrnn.gate(graph.TEST_METRICS))
    count = 10 * classes
    feature("mix", f"diffcrnn mix in/clips a --count {count}", lambda: diffcrnn.mix("in/clips", "b", count=count))
    feature("verify", "diffcrnn verify a", lambda: diffcrnn.verify("a"))
    feature(
        "generate",
        f"diffcrnn generate {generator} class1 -o c --count {classes}",
        lambda: diffcrnn.generate(generator, "class1", "d", count=classes),
    )
    feature(
        "detect",
        f"diffcrnn detect {model} in/long -o found.tsv",
        lambda: diffcrnn.Detector.load(model).detect("in/long/long.wav"),
    )
    feature("score", "diffcrnn score in/long found.tsv", lambda: diffcrnn.score("in/long", "found.tsv"))
    feature("evaluate", f"diffcrnn evaluate {model} in/long", lambda: diffcrnn.evaluate(model, "in/long"))
    feature(
        "tag train",
        "diffcrnn tag train in/clips -o e --set steps=20",
        lambda: diffcrnn.train_tagger("in/clips", "f", settings={"steps": 20}),
    )
    feature("tag predict", "diffcrnn tag predict e in/long", lambda: list(diffcrnn.predict_tags("e", "in/long")))
    # Last, since a child process inherits the peak memory of a parent that has loaded torch.
    for name in diffcrnn.__all__:  # these figures are for a program that is already running
        getattr(diffcrnn, name)
    for title, call in calls.items():
        started = time.perf_counter()
        call()
        print(f"{title}, from Python: {time.perf_counter() - started:.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--classes", type=int, default=10, help="of 24 clips each; with 100, the recording is an hour")
    classes = parser.parse_args().classes
    with tempfile.TemporaryDirectory() as work, contextlib.chdir(work):
        measure(classes)


if __name__ == "__main__":
    main()
