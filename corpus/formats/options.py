"""What the user may say about how a set is read. `settings.py` validates these, and describes each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Literal

TimeUnit = Literal["s", "ms", "us", "min", "samples"]
ClassFolders = bool | Literal["innermost"]
Unlisted = Literal["left_out", "no_events"]
ROLES = (
    *("filename", "onset", "offset", "duration", "label", "tags", "caption", "confidence", "low_hz", "high_hz"),
    *("group", "fold", "split", "licence"),
)
NAME_PARTS = ("label", "group", "fold", "split")


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str | None] = field(default_factory=dict)
    time_unit: TimeUnit | None = None
    name_pattern: str | None = None
    class_folders: ClassFolders | None = None
    unknown_labels: Sequence[str] = ()
    unlisted: Unlisted | None = None
    confirmed: bool | None = None
    merge_labels: bool | None = None
    ignore: Sequence[str] = ()

    @property
    def name_gives_label(self) -> bool:
        return "(?P<label>" in (self.name_pattern or "")

    def ignores(self, name: str) -> bool:
        """Whether a path within the set, its last parts or a folder above it matches `ignore`."""
        patterns = (pattern.strip("/") for pattern in self.ignore)
        return any(name == pattern or fnmatchcase(f"/{name}/", f"*/{pattern}/*") for pattern in patterns)


DEFAULTS = ReadOptions()


def read_options(settings: Mapping[str, Any] | None, section: str = "data") -> ReadOptions:
    """From dotted keys as in params.yaml, such as `data.columns.label`. The section may be left out."""
    if not settings:
        return DEFAULTS
    from diffcrnn.corpus.formats.settings import parse_options  # pydantic takes longer to import than most checks run

    return parse_options(settings, section)
