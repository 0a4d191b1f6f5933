"""The `data` section of params.yaml."""

from typing import Any

from pydantic import Field, model_validator

from diffcrnn.corpus.support.settings import DataName, Settings


class DataSource(Settings):
    path: str = Field(min_length=1)
    rename: dict[str, str] = Field({})
    reviewed_classes: list[str] | None = None
    licence: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value


class DataSettings(Settings):
    train: list[DataSource] = Field(
        [DataSource(path="demo")],
        min_length=1,
        description="Training sets: paths or public names, or {path, rename, reviewed_classes, licence}.",
    )
    test: DataName = Field(None, description="The test set. Null: it is split from the training sets.")
    backgrounds: DataName = Field(None, description="Background audio. Null: unlabelled stretches, or noise.")
    impulse_responses: DataName = Field(None, description="Rooms for mix.reverb. Null: synthetic ones.")
    generated: DataName = Field(None, description="Labelled clips generated elsewhere. No generator is then trained.")
    unlabelled: DataName = Field(None, description="Recordings without labels, learnt from through a mean teacher.")
    captioned: DataName = Field(
        None, description="Audio that only the generator learns from: captions, tags or class folders, of any classes."
    )
    rename: dict[str, str] = Field({}, description="Renames or merges classes, in every set.")
    classes: list[str] | None = Field(
        None, min_length=1, description="The classes to detect, after renaming. Null: all."
    )
    skip_missing: bool = Field(False, description="Leave out labels whose audio is missing, as in sets from YouTube.")

    @model_validator(mode="before")
    @classmethod
    def _one_set(cls, value: Any) -> Any:
        lone = isinstance(value, dict) and isinstance(value.get("train"), str | dict)
        return value | {"train": [value["train"]]} if lone else value
