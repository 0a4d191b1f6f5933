"""A bank of the audio that only the generator learns from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

from diffcrnn.augment import captions
from diffcrnn.augment.bank.cutting import build_bank
from diffcrnn.augment.bank.store import Bank
from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.support.errors import InputError


def _with_caption(recording: Recording) -> Recording:
    """A bank keeps a recording of several tags only if it has a caption, so the tags become one."""
    if recording.kind != "weak" or recording.captions or not recording.tags:
        return recording
    return replace(recording, captions=(reduce(captions.join, map(captions.class_caption, recording.tags)),))


def captioned_bank(recordings: Sequence[Recording], folder: Path, rate: int) -> Bank:
    bank = build_bank([_with_caption(recording) for recording in recordings], folder, rate, for_mixing=False)
    if not bank.with_role("event") and not bank.with_role("captioned"):
        raise InputError("data.captioned: none of its audio has a caption, a tag or a class folder; add them")
    return bank
