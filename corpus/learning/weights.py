"""A model on disk: config.json with a format version, beside weights in safetensors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import replacing, write_json

CONFIG = "config.json"
WEIGHTS = "model.safetensors"


def save_tensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    copies = {name: value.to("cpu", copy=True).contiguous() for name, value in tensors.items()}  # none may be shared
    with replacing(path) as draft:
        draft.write_bytes(save(copies))


def save_model(folder: Path, model: nn.Module, kind: str, format_version: int, config: dict[str, Any]) -> None:
    save_tensors(folder / WEIGHTS, model.state_dict())
    write_json(folder / CONFIG, {"kind": kind, "format_version": format_version, **config})


def load_weights(folder: Path, model: nn.Module) -> None:
    try:
        model.load_state_dict(load_file(folder / WEIGHTS))
    except (SafetensorError, OSError, RuntimeError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{folder / WEIGHTS}: missing or damaged ({reason}); copy the whole folder again") from None
    model.eval()
