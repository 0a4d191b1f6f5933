"""splits.json: the side of each source, and the contents by which a source is known again under another name."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.heard import content_of
from diffcrnn.corpus.splits import SIDES, source_of
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import read_json, write_json

Contents = Mapping[str, list[str]]  # for each source, the digests of its files


def contents_of(recordings: Iterable[Recording]) -> Contents:
    contents = defaultdict(list)
    for recording in recordings:
        contents[source_of(recording)].append(content_of(recording))
    return dict(contents)


def _is_text_by_name(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(text, str) for text in value.values())


def _owners(contents: Contents) -> dict[str, set[str]]:
    owners = defaultdict(set)
    for source, digests in contents.items():
        for digest in digests:
            owners[digest].add(source)
    return owners


@dataclass(frozen=True)
class Assignments:
    settings: dict[str, Any]  # under which the sides were drawn
    sides: dict[str, str] = field(default_factory=dict)
    contents: Contents = field(default_factory=dict)

    @staticmethod
    def read(path: Path, settings: dict[str, Any]) -> "Assignments":
        """Nothing is assigned yet if there is no file, or if it was drawn under other settings."""
        stored = read_json(path) if path.is_file() else {}
        if not isinstance(stored, dict) or not all(
            _is_text_by_name(stored.get(k, {})) for k in ("sources", "contents")
        ):
            raise InputError(f"{path}: expected a side for each name in `sources`; restore the file from git")
        if stored.get("settings") != settings:
            return Assignments(settings)
        sides = stored.get("sources", {})
        if wrong := [source for source, side in sides.items() if side not in SIDES]:
            raise InputError(f"{path}: {wrong[0]} must be one of {', '.join(SIDES)}")
        contents = {source: text.split() for source, text in stored.get("contents", {}).items() if source in sides}
        return Assignments(settings, sides, contents)

    def write(self, path: Path, present: Collection[str]) -> None:
        contents = {source: " ".join(sorted(set(digests))) for source, digests in sorted(self.contents.items())}
        sides, absent = dict(sorted(self.sides.items())), sorted(self.sides.keys() - set(present))
        write_json(path, {"settings": self.settings, "sources": sides, "absent": absent, "contents": contents})

    def following(self, present: Contents) -> "Assignments":
        """The same assignments under the names that their audio has now.

        A source is known by its content, and failing that by its name, as when its file was edited. Absent sources are
        remembered, so that they return to their sides.
        """
        earlier_owners, present_owners = _owners(self.contents), _owners(present)
        unchanged = {source for source in present if set(present[source]) & set(self.contents.get(source, ()))}
        earlier_names = {
            source: {name for digest in digests for name in earlier_owners.get(digest, ())}
            for source, digests in present.items()
        }
        renamed = set().union(*earlier_names.values()) - unchanged
        sides = {source: side for source, side in self.sides.items() if source not in renamed}
        contents = {source: digests for source, digests in self.contents.items() if source not in renamed}
        for source, digests in present.items():
            names = {source} & unchanged
            for digest in set(digests) - set(self.contents.get(source, ())):  # a moved file brings its side along
                names |= earlier_owners.get(digest, set()) - present_owners[digest]
            if names:  # where sources have merged, the one that is held out furthest decides
                sides[source] = max((self.sides[name] for name in names), key=SIDES.index)
            elif earlier_names[source]:  # a copy must not be scored twice; one of held-out audio is left out later
                sides.setdefault(source, "train")
            contents[source] = digests
        return Assignments(self.settings, sides, contents)
