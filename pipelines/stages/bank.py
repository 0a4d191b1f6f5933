"""Isolated events and backgrounds, from the training split alone."""

from pathlib import Path

from augment.cutting import build_bank
from corpus import store
from corpus.errors import InputError
from pipelines.graph import BANK, SPLITS
from pipelines.params import Params
from pipelines.stages import sounds


def run(params: Params, scratch: Path) -> None:
    bank = build_bank(
        store.load(SPLITS / "train"),
        BANK,
        params.sample_rate,
        backgrounds=sounds.load("backgrounds"),
        background_part=sounds.BACKGROUND_PARTS["train"],
        impulses=sounds.load("impulses"),
    )
    if not bank.with_role("event"):
        raise InputError("no class is ever heard alone in the training data, so there is nothing to mix; add clips")
