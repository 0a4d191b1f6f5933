"""Opening a generator of any kind: one of ours, a pretrained one, or a folder of ours that names a pretrained one."""

from pathlib import Path

from diffcrnn.augment.generator import diffusers_models, tango
from diffcrnn.augment.generator.interface import Sampler
from diffcrnn.augment.generator.latent_sampler import LatentSampler
from diffcrnn.augment.generator.model import FORMAT_VERSION, KIND, Generator
from diffcrnn.corpus.learning.devices import best_device
from diffcrnn.corpus.learning.pretrained import Published
from diffcrnn.corpus.learning.weights import CONFIG
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import read_versioned, write_json
from diffcrnn.corpus.support.progress import notice
from diffcrnn.corpus.units import Seconds


def _is_ours(name: str) -> bool:
    return (Path(name) / CONFIG).is_file()


def _is_tango(model: Published) -> bool:
    if model.find(diffusers_models.INDEX):
        return False
    if not model.find(tango.MAIN_CONFIG):
        raise InputError(
            f"{model.name}: not a generator; give one of diffcrnn's, TANGO, AudioLDM 2 or Stable Audio Open"
        )
    return True


def name_pretrained(name: str, seconds: Seconds | None, folder: Path) -> None:
    """Write a generator's folder that holds no weights, but says where they are."""
    if not _is_ours(name) and not _is_tango(model := Published(name, "generator.pretrained")):
        diffusers_models.pipeline_name(model)
    named = {"pretrained": str(Path(name).resolve()) if Path(name).is_dir() else name, "clip_seconds": seconds}
    write_json(folder / CONFIG, {"kind": KIND, "format_version": FORMAT_VERSION, **named})


def open_trainable(name: str) -> Generator:
    if _is_ours(name) and "pretrained" not in read_versioned(Path(name) / CONFIG, KIND, FORMAT_VERSION):
        return Generator.load(Path(name))
    if _is_ours(name) or not _is_tango(model := Published(name, "generator.start_from")):
        raise InputError(f"generator.start_from: {name} cannot be fine-tuned; name it in generator.pretrained instead")
    return tango.load_tango(model)


def open_sampler(name: str, seconds: Seconds | None = None) -> Sampler:
    if _is_ours(name):
        saved = read_versioned(Path(name) / CONFIG, KIND, FORMAT_VERSION)
        if "pretrained" in saved:
            return open_sampler(saved["pretrained"], saved["clip_seconds"])
        sampler: Sampler = LatentSampler(Generator.load(Path(name)).to(best_device()))
    elif _is_tango(model := Published(name, "the generator")):
        sampler = LatentSampler(tango.load_tango(model).to(best_device()))
    else:
        sampler = diffusers_models.PipelineSampler(model, seconds)
    notice(f"The generator's licence: {sampler.licence}")
    return sampler
