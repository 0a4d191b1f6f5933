"""What the folders above a recording may say of it: its side of a split, and its class."""

from collections import defaultdict
from collections.abc import Iterable

from diffcrnn.corpus.formats.names import tidy
from diffcrnn.corpus.formats.sides import HELD_OUT, side_of, side_within

Folder = tuple[str, ...]  # its path below the root


def folder_of(key: str) -> Folder:
    return tuple(part for part in tidy(key).split("/")[:-1] if part != "audio")


def _sides_among(siblings: set[str]) -> dict[str, str]:
    """`train` beside `car` is a class or a place, and beside `test`, or alone, a side. So is `train_set`."""
    sides = {name: side for name in siblings if (side := side_of(name))}
    if len(sides) == len(siblings) or len(set(sides.values())) > 1 or set(sides.values()) & set(HELD_OUT):
        return sides
    by_other_words: dict[str, dict[str, str]] = defaultdict(dict)
    for name in siblings:
        side, other_words = side_within(name)
        if side:
            by_other_words[other_words][name] = side
    alike = (sides for sides in by_other_words.values() if len(set(sides.values())) > 1)
    return {name: side for sides in alike for name, side in sides.items()}


class Folders:
    def __init__(self, folders: Iterable[Folder]) -> None:
        self._children: dict[Folder, set[str]] = defaultdict(set)
        for folder in folders:
            for depth, name in enumerate(folder):
                self._children[folder[:depth]].add(name)
        self._sides = {parent: _sides_among(names) for parent, names in self._children.items()}
        self._nested = {
            parent for parent, sides in self._sides.items() if any((*parent, name) in self._children for name in sides)
        }

    def sides(self, folder: Folder) -> dict[int, str]:
        """By depth."""
        return {depth: side for depth, name in enumerate(folder) if (side := self._sides[folder[:depth]].get(name))}

    def class_depths(self, folder: Folder) -> list[int]:
        """The levels that could be a class. With nothing else to be it, `train/1.wav` is of a train."""
        sides = self.sides(folder)
        depths = [depth for depth in range(len(folder)) if depth not in sides]
        return depths or ([len(folder) - 1] if folder and folder[:-1] not in self._nested else [])
