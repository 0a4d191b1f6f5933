"""The `data` section of params.yaml."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import Discriminator, Field, Tag, field_serializer, model_validator

from diffcrnn.corpus.formats.options import ReadOptions
from diffcrnn.corpus.formats.settings import ReadSettings
from diffcrnn.corpus.support.settings import NAMES_DATA, DataName, Settings


class _Source(Settings):
    path: str = Field(min_length=1)
    rename: dict[str, str] = Field({})
    reviewed_classes: list[str] | None = None
    licence: str | None = None


class DataSource(ReadSettings, _Source):
    """One set. Its reading options add to those of `data`, and outrank them."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value


def _form(value: Any) -> str:
    return "entry" if isinstance(value, dict | DataSource) else "path"


_PathOrEntry = Annotated[Annotated[str, Tag("path")] | Annotated[DataSource, Tag("entry")], Discriminator(_form)]
LabelledSet = Annotated[_PathOrEntry | None, NAMES_DATA]


class _Sets(Settings):
    train: list[DataSource] = Field(
        [DataSource(path="demo")],
        min_length=1,
        description="Training sets: paths or public names, or {path, rename, reviewed_classes, licence, columns, ...}.",
    )
    test: LabelledSet = Field(None, description="The test set. Null: it is split from the training sets.")
    backgrounds: DataName = Field(None, description="Background audio. Null: unlabelled stretches, or noise.")
    impulse_responses: DataName = Field(None, description="Rooms for mix.reverb. Null: synthetic ones.")
    generated: LabelledSet = Field(
        None, description="Labelled clips generated elsewhere. No generator is then trained."
    )
    unlabelled: DataName = Field(None, description="Recordings without labels, learnt from through a mean teacher.")
    captioned: LabelledSet = Field(
        None, description="Audio that only the generator learns from: captions, tags or class folders, of any classes."
    )
    rename: dict[str, str] = Field({}, description="Renames or merges classes, in every set.")
    classes: list[str] | None = Field(
        None, min_length=1, description="The classes to detect, after renaming. Null: all."
    )
    skip_missing: bool = Field(False, description="Leave out labels whose audio is missing, as in sets from YouTube.")


class DataSettings(ReadSettings, _Sets):
    """The sets, and then how every one of them is read."""

    @model_validator(mode="before")
    @classmethod
    def _one_set(cls, value: Any) -> Any:
        lone = isinstance(value, dict) and isinstance(value.get("train"), str | dict)
        return value | {"train": [value["train"]]} if lone else value

    @field_serializer("test", "generated", "captioned")
    def _as_written(self, value: str | DataSource | None) -> Any:
        return value.model_dump(exclude_defaults=True) if isinstance(value, DataSource) else value

    def entry(self, key: str) -> DataSource | None:
        value = getattr(self, key)
        return DataSource(path=value) if value and isinstance(value, str) else value or None

    def paths(self) -> list[str]:
        """Of every set, or its public name."""
        others = (self.entry(key) for key, field in _Sets.model_fields.items() if NAMES_DATA in field.metadata)
        return [entry.path for entry in (*self.train, *others) if entry]

    def options_for(self, entry: DataSource) -> ReadOptions:
        given = {name: value for name, value in vars(entry.options()).items() if value is not None}
        given["columns"] = self.columns | entry.columns
        given["unknown_labels"], given["ignore"] = (
            self.unknown_labels + entry.unknown_labels,
            self.ignore + entry.ignore,
        )
        return replace(self.options(), **given)
