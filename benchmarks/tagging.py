"""The default tagger beside the paper's recipe on AudioSet's balanced set, and memory at the full set's size."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

import h5py
import numpy as np
import torch
from timing import timed

from diffcrnn.corpus.learning.spill import Spill
from diffcrnn.detect.models.heads import tag_loss
from diffcrnn.detect.tagging import audioset
from diffcrnn.detect.tagging.audioset import Embeddings, read_embeddings
from diffcrnn.detect.tagging.network import EmbeddingNetwork, NetworkConfig
from diffcrnn.detect.tagging.settings import PRESETS, TagSettings
from diffcrnn.detect.tagging.tagger import EmbeddingTagger
from diffcrnn.detect.tagging.training import BalancedBatches, train_on_embeddings
from diffcrnn.pipelines.commands.tag import score_embeddings

PAPER = PRESETS["paper"]
VALIDATION_SHARE = 0.15
CHECKPOINT_STEPS = 100
PATIENCE_STEPS = 200
FULL_SIZE = 2_084_320


def split(data: Embeddings) -> list[Embeddings]:
    """A training and a validation part."""
    rows, held = data.rows.read(), np.random.default_rng(0).random(len(data.rows)) < VALIDATION_SHARE
    spill = Spill(data.rows.width, np.uint8)
    return [
        Embeddings(spill.add([rows[chosen]]), data.tags[np.flatnonzero(chosen)], data.classes)
        for chosen in (~held, held)
    ]


def report(title: str, tagger: EmbeddingTagger, seconds: float, data: Embeddings) -> None:
    found = score_embeddings(tagger, data)
    figures = f"mAP {found['map']:.4f}, AUC {found['auc']:.4f}, d-prime {found['d_prime']:.3f}"
    print(f"{title}, {seconds:.0f} CPU-seconds: {figures}", flush=True)


def recipe_checkpoints(
    data: Embeddings, config: NetworkConfig, steps: int
) -> Iterator[tuple[int, float, EmbeddingNetwork]]:
    """The paper's recipe, with its step and its CPU-seconds so far. Its rate is constant, so it can stop anywhere."""
    batches = BalancedBatches(data, PAPER["batch_size"], PAPER["frames"], PAPER["mixup"])
    torch.manual_seed(0)
    network, rng, seconds = EmbeddingNetwork(config), np.random.default_rng(0), 0.0
    optimiser = torch.optim.Adam(network.parameters(), PAPER["learning_rate"])
    for step in range(1, steps + 1):
        started = time.process_time()
        embeddings, tags = batches(rng)
        optimiser.zero_grad()
        tag_loss(network(embeddings), tags).backward()
        optimiser.step()
        seconds += time.process_time() - started
        if step % CHECKPOINT_STEPS == 0:
            yield step, seconds, deepcopy(network).eval()


def best_recipe(training: Embeddings, validation: Embeddings, steps: int) -> tuple[str, EmbeddingTagger, float]:
    """The best on validation of every checkpoint, alone and averaged with those before it as the paper does."""
    config = NetworkConfig(training.classes, PAPER["head"], "relu", PAPER["width"], PAPER["layers"], PAPER["dropout"])
    kept: list[EmbeddingNetwork] = []
    best = 0.0
    for step, seconds, network in recipe_checkpoints(training, config, steps):
        kept.append(network)
        for count in range(1, min(len(kept), PAPER["checkpoints"]) + 1, 2):
            tagger = EmbeddingTagger(config, kept[-count:])
            title, found = f"the recipe at step {step}, mean of {count}", score_embeddings(tagger, validation)["map"]
            print(f"{title}: validation mAP {found:.4f}", flush=True)
            if found > best:
                best, best_step, chosen = found, step, (title, tagger, seconds)
        if step - best_step >= PATIENCE_STEPS:
            break
    return chosen


def compare(archive: Path, recipe_steps: int, seeds: list[int]) -> None:
    """Both train on the same part."""
    training, validation = split(read_embeddings(archive, ["bal_train"]))
    test = read_embeddings(archive, ["eval"])
    for seed in seeds:
        started = time.process_time()
        tagger = train_on_embeddings(training, TagSettings(), seed)
        report(f"default, seed {seed}", tagger, time.process_time() - started, test)
    if recipe_steps:
        report(*best_recipe(training, validation, recipe_steps), test)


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
    parser.add_argument("--recipe-steps", type=int, default=3000, help="at most; it stops once it is past its best")
    parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2])
    parser.add_argument("--memory", action="store_true")
    options = parser.parse_args()
    if options.archive:
        compare(options.archive, options.recipe_steps, options.seeds)
    if options.memory:
        memory()


if __name__ == "__main__":
    main()
