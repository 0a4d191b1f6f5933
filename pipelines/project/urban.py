"""URBAN-SED's soundscapes are mixed from UrbanSound8K's clips, so each set can leak into the other."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.support.progress import notice

SOUNDSCAPE = re.compile(r"(^|/)soundscape_(train|validate|test)_[a-z]+\d+\.\w+$")
CLIP = re.compile(r"(^|/)\d+-\d-\d+-\d+\.\w+$")
TRAINING_FOLDS = ("1", "2", "3", "4", "5", "6")  # 7 and 8 are behind its validation part
TEST_FOLDS = ("9", "10")


def has_urban_sed(recordings: Iterable[Recording]) -> bool:
    return any(SOUNDSCAPE.search(recording.name) for recording in recordings)


def _fold_of_clip(recording: Recording) -> str:
    in_folder = re.search(r"(?:^|/)fold(\d+)/", recording.name)
    return (recording.fold or (in_folder[1] if in_folder else "")) if CLIP.search(recording.name) else ""


def within_folds(recordings: list[Recording], folds: Collection[str], where: str) -> list[Recording]:
    """Without UrbanSound8K's clips of other folds. The rest lose their fold, so that none can be held out by it."""
    kept = [
        replace(recording, fold="") if fold else recording
        for recording in recordings
        if not (fold := _fold_of_clip(recording)) or fold in folds
    ]
    if len(kept) < len(recordings):
        notice(
            f"{where}: {len(recordings) - len(kept)} clips of UrbanSound8K are left out, since URBAN-SED's soundscapes "
            f"on another side of the split are made of them; folds {', '.join(folds)} are used"
        )
    return kept
