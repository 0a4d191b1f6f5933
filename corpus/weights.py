"""A model on disk: config.json with a format version, beside weights in safetensors."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from corpus.errors import InputError
from corpus.files import replacing, write_json

CONFIG = "config.json"
WEIGHTS = "model.safetensors"


def save_model(folder: Path, model: nn.Module, kind: str, format_version: int, config: dict[str, Any]) -> None:
    with replacing(folder / WEIGHTS) as draft:
        draft.write_bytes(save({name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}))
    write_json(folder / CONFIG, {"kind": kind, "format_version": format_version, **config})


def load_weights(folder: Path, model: nn.Module) -> None:
    try:
        model.load_state_dict(load_file(folder / WEIGHTS))
    except (SafetensorError, OSError, RuntimeError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{folder / WEIGHTS}: missing or damaged ({reason}); copy the whole folder again") from None
    model.eval()
