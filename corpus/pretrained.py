"""Loading a pretrained model by its Hugging Face name or from a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from corpus.errors import InputError


@contextmanager
def loading(name: str, setting: str) -> Iterator[dict[str, bool]]:
    """Options for `from_pretrained`. A model that is already here is used without asking the hub anything."""
    from huggingface_hub import try_to_load_from_cache
    from transformers import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield {
            "local_files_only": Path(name).is_dir()
            or isinstance(try_to_load_from_cache(name, "model.safetensors"), str)
        }
    except (OSError, ValueError) as error:
        raise InputError(
            f"{setting}: cannot load {name} ({str(error).splitlines()[0]}); "
            "check the name and the network, or give a folder that holds the model"
        ) from None
