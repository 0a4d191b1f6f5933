"""The default tagger beside the paper's recipe on AudioSet's balanced set, and memory at the full set's size."""

import argparse
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
from timing import timed

from corpus.spill import Spill
from detect.tagging import audioset
from detect.tagging.audioset import Embeddings, read_embeddings
from detect.tagging.settings import TagSettings
from detect.tagging.tagger import EmbeddingTagger
from detect.tagging.training import train_on_embeddings
from pipelines.tagging import score_embeddings

VALIDATION_SHARE = 0.15
CHECKPOINTS = 10
FULL_SIZE = 2_084_320


def split(data: Embeddings) -> list[Embeddings]:
    """A training and a validation part."""
    rows, held = data.rows.read(), np.random.default_rng(0).random(len(data.rows)) < VALIDATION_SHARE
    spill = Spill(data.rows.width, np.uint8)
    return [Embeddings(spill.add([rows[own]]), data.tags[np.flatnonzero(own)], data.classes) for own in (~held, held)]


def trained(data: Embeddings, settings: TagSettings, seed: int) -> tuple[EmbeddingTagger, float]:
    started = time.process_time()
    return train_on_embeddings(data, settings, seed), time.process_time() - started


def report(title: str, tagger: EmbeddingTagger, seconds: float, data: Embeddings) -> None:
    found = score_embeddings(tagger, data)
    figures = f"mAP {found['map']:.4f}, AUC {found['auc']:.4f}, d-prime {found['d_prime']:.3f}"
    print(f"{title}, {seconds:.0f} CPU-seconds: {figures}", flush=True)


def compare(archive: Path, recipe_steps: int, seeds: list[int]) -> None:
    """Both train on the same part. The recipe's step count is chosen on the validation part."""
    training, validation = split(read_embeddings(archive, ["bal_train"]))
    test = read_embeddings(archive, ["eval"])
    for seed in seeds:
        report(f"default, seed {seed}", *trained(training, TagSettings(), seed), test)
    if not recipe_steps:
        return
    run, seconds = trained(training, TagSettings(preset="paper", steps=recipe_steps, checkpoints=CHECKPOINTS), 0)
    alone = [EmbeddingTagger(run.config, [network]) for network in run.checkpoints]
    curve = [score_embeddings(tagger, validation)["map"] for tagger in alone]
    print("the recipe's validation mAP at each tenth of its steps:", *(f"{value:.4f}" for value in curve))
    best = int(np.argmax(curve)) + 1
    report(
        f"the recipe at step {recipe_steps * best // CHECKPOINTS}", alone[best - 1], seconds * best / CHECKPOINTS, test
    )


def memory() -> None:
    rng = np.random.default_rng(0)
    x = rng.integers(0, 256, (audioset.BLOCK, audioset.FRAMES, audioset.WIDTH), np.uint8)
    y = rng.random((audioset.BLOCK, audioset.CLASSES), np.float32) < 2 / audioset.CLASSES
    with tempfile.TemporaryDirectory() as work:
        with h5py.File(path := Path(work) / "unbal_train.h5", "w") as file:
            for name, block in (("x", x), ("y", y), ("video_id_list", np.full(len(x), b"abcdefghijk"))):
                column = file.create_dataset(name, (FULL_SIZE, *block.shape[1:]), block.dtype)
                for start in range(0, FULL_SIZE, len(block)):
                    column[start : start + len(block)] = block[: FULL_SIZE - start]
        cost = timed("diffcrnn", "tag", "train", path, "-o", Path(work) / "model", "--set", "steps=50")
    print(f"{FULL_SIZE} clips, read and 50 steps: {cost.wall:.0f} s, {cost.peak_mb:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--archive", type=Path, help="AudioSet's features.tar.gz")
    parser.add_argument("--recipe-steps", type=int, default=2000)
    parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2])
    parser.add_argument("--memory", action="store_true")
    options = parser.parse_args()
    if options.archive:
        compare(options.archive, options.recipe_steps, options.seeds)
    if options.memory:
        memory()


if __name__ == "__main__":
    main()
