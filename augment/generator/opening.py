"""Opening a generator by its folder or hub name: one that diffcrnn saved, or a pretrained one of another kind.

A saved generator's folder either holds weights, or names the generator that does.
"""

from pathlib import Path
from typing import Any

from safetensors.torch import load_file

from diffcrnn.augment.generator import registry
from diffcrnn.augment.generator.config import GeneratorConfig
from diffcrnn.augment.generator.interface import Sampler
from diffcrnn.augment.generator.kind import Pretrained
from diffcrnn.augment.generator.latent_sampler import LatentSampler
from diffcrnn.augment.generator.model import FORMAT_VERSION, KIND, TEXT_WEIGHTS, Generator
from diffcrnn.corpus.learning.pretrained import Published
from diffcrnn.corpus.learning.weights import CONFIG, WEIGHTS, load_weights
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import read_versioned, write_json
from diffcrnn.corpus.support.progress import notice
from diffcrnn.corpus.units import Seconds


def _pretrained_kind(model: Published) -> Pretrained | None:
    return next((kind for kind in registry.pretrained().values() if kind.recognises(model)), None)


def _saved_config(model: Published) -> dict[str, Any]:
    if not (path := model.find(CONFIG)):
        kinds = ", ".join(registry.pretrained())
        raise InputError(f"{model.name}: not a generator; give one of diffcrnn's, or one of these: {kinds}")
    return read_versioned(path, KIND, FORMAT_VERSION)


def _config_of(fields: dict[str, Any]) -> GeneratorConfig:
    """Where an earlier format lacks a field, it gets the value that generators had then."""
    preset = fields.get("preset", "compact")
    earlier = {"preset": preset, "solver": "ddim", "guidance": 2.0 if preset == "compact" else 3.0}
    return GeneratorConfig(**earlier | fields)


def _load_saved(model: Published, saved: dict[str, Any]) -> Generator:
    config = _config_of(saved["model"])
    if config.preset not in registry.presets():
        raise InputError(f"{model.name}: this release has no generator preset {config.preset!r}; upgrade diffcrnn")
    text_weights = load_file(model.file(TEXT_WEIGHTS)) if saved.get("text_weights") else None
    generator = Generator(config, registry.presets()[config.preset], text_weights)
    load_weights(model.file(WEIGHTS).parent, generator)
    return generator


def name_pretrained(name: str, seconds: Seconds | None, folder: Path) -> None:
    """Write a generator's folder that holds no weights, but says where they are."""
    if not _pretrained_kind(model := Published(name, "generator.pretrained")):
        _saved_config(model)  # refuses what is no generator
    named = {"pretrained": str(Path(name).resolve()) if Path(name).is_dir() else name, "clip_seconds": seconds}
    write_json(folder / CONFIG, {"kind": KIND, "format_version": FORMAT_VERSION, **named})


def open_trainable(name: str) -> Generator:
    model = Published(name, "generator.start_from")
    if kind := _pretrained_kind(model):
        if kind.trainable:
            return kind.trainable(model)
    elif "pretrained" not in (saved := _saved_config(model)):
        return _load_saved(model, saved)
    raise InputError(f"generator.start_from: {name} cannot be fine-tuned; name it in generator.pretrained instead")


def open_sampler(name: str, seconds: Seconds | None = None) -> Sampler:
    model = Published(name, "the generator")
    if kind := _pretrained_kind(model):
        sampler = kind.sampler(model, seconds)
    elif "pretrained" in (saved := _saved_config(model)):
        return open_sampler(saved["pretrained"], saved["clip_seconds"])
    else:
        sampler = LatentSampler(_load_saved(model, saved))
    notice(f"The generator's licence: {sampler.licence}")
    return sampler
