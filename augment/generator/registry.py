"""Every kind of generator. A new kind is a module in `kinds/` and an entry here."""

from diffcrnn.augment.generator.kind import Preset, Pretrained
from diffcrnn.augment.generator.kinds import compact, diffusers_pipelines, paper, tango

KINDS: dict[str, Preset | Pretrained] = {
    "compact": compact.PRESET,
    "paper": paper.PRESET,
    "AudioLDM 2": diffusers_pipelines.AUDIOLDM2,
    "Stable Audio Open": diffusers_pipelines.STABLE_AUDIO,
    "TANGO": tango.PRETRAINED,
}


def presets() -> dict[str, Preset]:
    """By the name that `generator.preset` takes."""
    return {name: kind for name, kind in KINDS.items() if isinstance(kind, Preset)}


def pretrained() -> dict[str, Pretrained]:
    """By the name that messages give them."""
    return {name: kind for name, kind in KINDS.items() if isinstance(kind, Pretrained)}
