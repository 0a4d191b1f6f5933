"""The reading options as settings. Only a command that is given some has to import pydantic."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import Field, ValidationError, field_validator

from diffcrnn.corpus.formats.options import NAME_PARTS, ROLES, ClassFolders, ReadOptions, TimeUnit, Unlisted
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.settings import Settings

ROLE_SPELLINGS = {"file": "filename", "event_label": "label", "event_labels": "tags", "license": "licence"}


class ReadSettings(Settings):
    columns: dict[str, str | None] = Field(
        {}, description="The header for a role, as in {label: Species, onset: t0}. Null for a role: no column has it."
    )
    time_unit: TimeUnit | None = Field(
        None, description="Of times whose header names no unit: s, ms, us, min or samples. Null: seconds."
    )
    name_pattern: str | None = Field(
        None, description="A regular expression that finds (?P<label>...), group, fold or split in a file's name."
    )
    class_folders: ClassFolders | None = Field(
        None, description="Whether folders are the classes: true, false or innermost. Null: where no table has labels."
    )
    unknown_labels: list[str] = Field([], description="Labels that mean 'not sure'. Their spans are not reviewed.")
    unlisted: Unlisted | None = Field(None, description="`no_events`: audio without a row has none. Null: left out.")
    confirmed: bool | None = Field(None, description="True: a person has checked and completed a model's detections.")
    merge_labels: bool | None = Field(None, description="True: several sources of labels for one recording add up.")
    ignore: list[str] = Field([], description="Files and folders of a set that are not read, such as old/ or *.xml.")

    @field_validator("unknown_labels", "ignore", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | int) else value

    @field_validator("columns")
    @classmethod
    def _known_roles(cls, columns: dict[str, str | None]) -> dict[str, str | None]:
        columns = {ROLE_SPELLINGS.get(role, role): header for role, header in columns.items()}
        if unknown := [role for role in columns if role not in ROLES]:
            raise ValueError(f"{unknown[0]!r} is no role; the roles are {', '.join(ROLES)}")
        return columns

    @field_validator("name_pattern")
    @classmethod
    def _names_its_parts(cls, pattern: str | None) -> str | None:
        try:
            parts = re.compile(pattern or "").groupindex.keys()
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        if pattern is not None and not (parts and parts <= set(NAME_PARTS)):
            raise ValueError(f"name its groups, as in (?P<label>[a-z]+)_; the names are {', '.join(NAME_PARTS)}")
        return pattern

    def options(self) -> ReadOptions:
        return ReadOptions(**{name: getattr(self, name) for name in ReadSettings.model_fields})


def parse_options(settings: Mapping[str, Any], section: str) -> ReadOptions:
    values: dict[str, Any] = {}
    for key, value in settings.items():
        name, _, role = key.removeprefix(f"{section}.").partition(".")
        if name not in ReadSettings.model_fields:
            keys = ", ".join(f"{section}.{name}" for name in ReadSettings.model_fields)
            raise InputError(f"{key}: not a setting for reading data; those are {keys}")
        values[name] = {**values.get(name, {}), role: value} if role else value
    try:
        return ReadSettings(**values).options()
    except ValidationError as failure:
        error = failure.errors()[0]
        what = error["msg"].removeprefix("Value error, ")
        raise InputError(f"{section}.{error['loc'][0]}: {what} (got {error['input']!r})") from None
