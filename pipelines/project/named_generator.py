"""A generator that was trained elsewhere, and that the project names or starts from: what it has heard."""

from pathlib import Path

from diffcrnn.corpus import heard, store
from diffcrnn.corpus.learning.pretrained import Published
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project.graph import SPLITS


def named(params: Params) -> Published | None:
    for key in ("pretrained", "start_from") if params.trains_generator else ():
        if name := getattr(params.generator, key):
            return Published(name, f"generator.{key}")
    return None


def folder_of_record(model: Published) -> Path | None:
    """Where its record of heard audio is. None if it has none, as TANGO and its like do not."""
    path = model.find(heard.RECORD)
    return path.parent if path else None


def refuse_if_heard(params: Params) -> None:
    """Its clips would carry what it knows of the held-out audio to the detector, whose scores would be too good."""
    if not (model := named(params)) or not (folder := folder_of_record(model)):
        return
    for side in ("test", "validation"):
        if names := heard.overlap(folder, store.load(SPLITS / side)):
            raise InputError(
                f"{model.setting}: {model.name} has learnt from {len(names)} of the {side} recordings, such as "
                f"{names[0]}; hold out other audio, or name a generator that has not heard it"
            )
