"""The base of every group of settings."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Optimiser = Literal["soap", "muon", "adam"]
OPTIMISERS = "`soap` or `muon`, each with Adam for small weights, or `adam`."


class Settings(BaseModel):
    """Frozen and closed: an unknown key is an error. A field's description is its entry in the manual."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )
