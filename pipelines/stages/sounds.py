"""Sounds that several stages use: the user's backgrounds and impulse responses, and the validation split's events."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from diffcrnn.augment.bank.cutting import build_bank
from diffcrnn.augment.bank.store import Bank
from diffcrnn.corpus import store
from diffcrnn.corpus.dataset import Recording
from diffcrnn.pipelines.project.graph import SPLITS

# Every split hears every background, and no two hear the same samples.
BACKGROUND_PARTS = {"train": (0.0, 0.7), "validation": (0.7, 0.85), "test": (0.85, 1.0)}


def load(kind: str) -> list[Recording]:
    return [recording for recording in store.load(SPLITS / "sounds") if recording.name.startswith(f"{kind}/")]


@contextmanager
def held_out_bank(rate: int) -> Iterator[Bank]:
    with tempfile.TemporaryDirectory() as folder:
        yield build_bank(store.load(SPLITS / "validation"), Path(folder), rate, for_mixing=False)
