"""The user's backgrounds and impulse responses, as the stages share them out."""

from corpus import store
from corpus.dataset import Recording
from pipelines.graph import SPLITS

# Every split hears every background, and no two hear the same samples.
BACKGROUND_PARTS = {"train": (0.0, 0.7), "validation": (0.7, 0.85), "test": (0.85, 1.0)}


def load(kind: str) -> list[Recording]:
    return [recording for recording in store.load(SPLITS / "sounds") if recording.name.startswith(f"{kind}/")]
