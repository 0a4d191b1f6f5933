"""The base of every group of settings."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict

Optimiser = Literal["soap", "muon", "adam"]
OPTIMISERS = "`soap` or `muon`, each with Adam for small weights, or `adam`."

# A setting that names files says so in its type, so that no list of such settings is kept anywhere.
NAMES_DATA, NAMES_MODEL, NAMES_FOLDER = "names data", "names a model", "names a folder"
DataName = Annotated[str | None, NAMES_DATA]  # a path, or a public set's name
ModelName = Annotated[str | None, NAMES_MODEL]  # a folder, or a name on the Hugging Face hub
ModelFolder = Annotated[str | None, NAMES_MODEL, NAMES_FOLDER]  # a saved model, which is never on the hub


class Settings(BaseModel):
    """Frozen and closed: an unknown key is an error. A field's description is its entry in the manual."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )
