"""Loading a pretrained model by its Hugging Face name or from a folder.

What is already on this machine is used without asking the hub anything. In a project, a hub model is always
loaded at the commit that inputs.lock names.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.inputs_lock import INPUTS_LOCK, lock, locked


def _could_be_on_hub(name: str) -> bool:
    """A mistyped path stays off the hub."""
    return len(Path(name).parts) == 2 and not Path(name).parent.is_dir()


def _newest_commit(name: str) -> str | None:
    """That of the copy on this machine, or else the hub's. None if there is neither."""
    from huggingface_hub import constants, hf_hub_download

    reference = Path(constants.HF_HUB_CACHE, "--".join(["models", *name.split("/")]), "refs", "main")
    if not reference.is_file():
        with suppress(OSError, ValueError):  # the hub names the commit even where it has no such file
            hf_hub_download(name, "config.json")
    return reference.read_text("ascii").strip() if reference.is_file() else None


def pinned_commit(name: str) -> str | None:
    """The commit of a hub model, which a project pins at its first use. None for a folder, or outside a project."""
    if not INPUTS_LOCK.is_file() or Path(name).exists() or (Path(name).parent.name and not _could_be_on_hub(name)):
        return None
    if name not in locked("models") and (commit := _newest_commit(name)):
        lock("models", locked("models") | {name: commit})
    return locked("models").get(name)


@contextmanager
def loading(name: str, setting: str, last_file: str = "model.safetensors") -> Iterator[dict[str, Any]]:
    """Options for `from_pretrained`. The model is taken to be here if the last file that it needs is."""
    from huggingface_hub import try_to_load_from_cache
    from transformers import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        commit = pinned_commit(name)
        is_here = Path(name).is_dir() or isinstance(try_to_load_from_cache(name, last_file, revision=commit), str)
        yield {"local_files_only": is_here} | ({"revision": commit} if commit else {})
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
        if not Path(self.name).is_dir() and not _could_be_on_hub(self.name):
            raise InputError(f"{self.setting}: {self.name} is no folder, and no Hugging Face name such as owner/model")

    def find(self, file: str) -> Path | None:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import RemoteEntryNotFoundError

        if Path(self.name).is_dir():
            return path if (path := Path(self.name) / file).is_file() else None
        with loading(self.name, self.setting):
            commit = pinned_commit(self.name)
            try:
                cached = try_to_load_from_cache(self.name, file, revision=commit)
                found = cached or hf_hub_download(self.name, file, revision=commit)
            except RemoteEntryNotFoundError:
                return None
        return Path(found) if isinstance(found, str) else None  # the cache also remembers what the hub lacks

    def file(self, name: str) -> Path:
        if not (path := self.find(name)):
            raise InputError(f"{self.setting}: {self.name} has no {name}; give the whole model")
        return path

    def load(self, kind: Any, **options: Any) -> Any:
        """A part or a pipeline, from safetensors."""
        if commit := pinned_commit(self.name):
            options["revision"] = commit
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
