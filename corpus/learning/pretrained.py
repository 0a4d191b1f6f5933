"""Loading a pretrained model by its Hugging Face name or from a folder.

What is already on this machine is used without asking the hub anything.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from diffcrnn.corpus.support.errors import InputError


@contextmanager
def loading(name: str, setting: str, last_file: str = "model.safetensors") -> Iterator[dict[str, bool]]:
    """Options for `from_pretrained`. The model is taken to be here if the last file that it needs is."""
    from huggingface_hub import try_to_load_from_cache
    from transformers import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield {"local_files_only": Path(name).is_dir() or isinstance(try_to_load_from_cache(name, last_file), str)}
    except (OSError, ValueError) as error:
        raise InputError(
            f"{setting}: cannot load {name} ({str(error).strip().splitlines()[0]}); "
            "check the name and the network, or give a folder that holds the model"
        ) from None


@dataclass(frozen=True)
class Published:
    """A model of several files and parts."""

    name: str
    setting: str  # that named it, for messages

    def __post_init__(self) -> None:
        path = Path(self.name)
        if not path.is_dir() and (len(path.parts) != 2 or path.parent.is_dir()):  # a mistyped path stays off the hub
            raise InputError(f"{self.setting}: {self.name} is no folder, and no Hugging Face name such as owner/model")

    def find(self, file: str) -> Path | None:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import RemoteEntryNotFoundError

        if Path(self.name).is_dir():
            return path if (path := Path(self.name) / file).is_file() else None
        with loading(self.name, self.setting):
            try:
                found = try_to_load_from_cache(self.name, file) or hf_hub_download(self.name, file)
            except RemoteEntryNotFoundError:
                return None
        return Path(found) if isinstance(found, str) else None  # the cache also remembers what the hub lacks

    def file(self, name: str) -> Path:
        if not (path := self.find(name)):
            raise InputError(f"{self.setting}: {self.name} has no {name}; give the whole model")
        return path

    def load(self, kind: Any, **options: Any) -> Any:
        """A part or a pipeline, from safetensors."""
        try:
            return kind.from_pretrained(self.name, use_safetensors=True, local_files_only=True, **options)
        except OSError:
            return kind.from_pretrained(self.name, use_safetensors=True, **options)

    def licence(self, usual: str) -> str:
        """What the model's card says, or else the licence that its kind was published under."""
        from huggingface_hub import metadata_load

        card = (metadata_load(path) if (path := self.find("README.md")) else None) or {}
        stated = card.get("license_name") or card.get("license")
        return f"{Path(self.name).name}: {stated or f'{usual}, unless its makers say otherwise'}"
