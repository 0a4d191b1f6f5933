"""`diffcrnn compare`: what differs between two corpora, or between two revisions of a project."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.pipelines.project.versions import Source, Version, read_version


def _changed(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, list[Any]]:
    keys = dict.fromkeys([*before, *after])
    return {key: [before.get(key), after.get(key)] for key in keys if before.get(key) != after.get(key)}


def _sources(before: Mapping[str, Source], after: Mapping[str, Source]) -> dict[str, list[str]]:
    """A source whose content is known is followed to its new name."""
    vacated = {
        source.content: name
        for name, source in before.items()
        if source.content and (name not in after or after[name].content != source.content)
    }
    earlier_names = {name: vacated[source.content] for name, source in after.items() if source.content in vacated}
    taken = set(earlier_names.values())
    earlier_names |= {
        name: name for name in after if name in before and name not in taken and name not in earlier_names
    }
    pairs = [(before[earlier], after[name], earlier, name) for name, earlier in sorted(earlier_names.items())]
    return {
        "added": sorted(after.keys() - earlier_names.keys()),
        "removed": sorted(before.keys() - set(earlier_names.values())),
        "renamed": [f"{earlier} to {name}" for _, _, earlier, name in pairs if earlier != name],
        "edited": [name for old, new, _, name in pairs if old.content and new.content and old.content != new.content],
        "moved": [f"{name} ({old.use} to {new.use})" for old, new, _, name in pairs if old.use != new.use],
    }


def _differences(before: Version, after: Version) -> dict[str, Any]:
    both_have_corpora = bool(before.corpus and after.corpus)
    return {
        "names": [before.name, after.name],
        "settings": _changed(before.settings, after.settings),
        "sources": _sources(before.sources, after.sources),
        "corpus": _changed(before.corpus, after.corpus) if both_have_corpora else {},
        "classes": _changed(before.classes, after.classes) if both_have_corpora else {},
        "metrics": _changed(before.metrics, after.metrics),
        "notes": before.notes + after.notes,
    }


def compare(before: Path | str, after: Path | str = "workspace") -> dict[str, Any]:
    """What differs between two corpus folders, or two git revisions of the project in the current folder.

    Under `settings`, `corpus`, `classes` and `metrics`, whatever has changed has its two values. `sources` lists names.

    >>> _ = diffcrnn.mix("clips", "first", count=2, workers=1, settings={"mix.scene_seconds": 2})
    >>> _ = diffcrnn.mix("clips", "second", count=2, workers=1, settings={"mix.scene_seconds": 3})
    >>> diffcrnn.compare("first", "second")["corpus"]["seconds"]
    [4.0, 6.0]
    """
    versions = read_version(before), read_version(after)
    if versions[0].is_project != versions[1].is_project:
        raise InputError(f"{before} and {after}: one is a corpus and one a revision; give two of a kind")
    return _differences(*versions)
