"""Matching the names in label files with audio files, or with the names in another label file."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import chain

from diffcrnn.corpus.audio import is_audio

YOUTUBE_CLIP = re.compile(r"(?P<id>[\w-]{11})_\d+")
YOUTUBE_FILE = re.compile(r"([\w-]{11})(?:_(\d+)(?:\.\d+)?(?:_[\d.]+)?)?")
UNTIDY = re.compile(r"\\|/\.?/")
MOST_COMPARED = 200  # namesakes that their last folders do not tell apart; more are simply ambiguous
UNDECODED_BYTE = re.compile("[\udc80-\udcff]")  # how Python holds a byte of a file's name that is not UTF-8

Key = tuple[str, ...]


def printable(name: str) -> str:
    """A file's name as valid text. A byte that is not UTF-8 is written as in a URL: `caf%E9.wav`."""
    return name if name.isascii() else UNDECODED_BYTE.sub(lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", name)


def tidy(name: str) -> str:
    """One spelling for `a/b.wav`, `a//b.wav`, `./a/b.wav` and `a\\b.wav`."""
    if name.isascii() and not UNTIDY.search(f"/{name}/"):
        return name
    name = printable(name)
    parts = unicodedata.normalize("NFC", name).replace("\N{NO-BREAK SPACE}", " ").replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", "."))


def base_name(name: str) -> str:
    return name.replace("\\", "/").rpartition("/")[2]


def _folders(path: str) -> Key:
    return tuple(part for part in tidy(path).casefold().split("/") if part not in ("", "audio", ".."))


def _key(name: str) -> Key:
    """Folders and stem, in lower case."""
    folder, _, last = tidy(name).casefold().rpartition("/")
    return (*_folders(folder), last.rpartition(".")[0] if is_audio(last) else last)


def could_be_one(first: str, second: str) -> bool:
    """Whether the folders of one path are the tail of the other's."""
    folders = (reversed(_key(name)[:-1]) for name in (first, second))
    return all(a == b for a, b in zip(*folders, strict=False))


class Names:
    """Known paths, found again from a name that may have other folders before it, another case or no suffix."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = {tidy(name): name for name in names}

    @cached_property
    def _index(self) -> tuple[dict[Key, list[str]], dict[Key, list[str]]]:
        """Paths by their whole key, and by each tail of it."""
        by_whole, by_tail = defaultdict(list), defaultdict(list)
        for name in self._exact.values():
            *folders, stem = _key(name)
            # Clips from YouTube are saved as ID, ID_start or ID_start_end, with or without a leading Y.
            videos = filter(None, map(YOUTUBE_FILE.fullmatch, {stem, stem.removeprefix("y")}))
            for known_as in (stem, *(f"youtube {video[1]} {video[2] or ''}" for video in videos)):
                key = (*folders, known_as)
                by_whole[key].append(name)
                for start in range(len(key)):
                    by_tail[key[start:]].append(name)
        return dict(by_whole), dict(by_tail)

    def _matches(self, key: Key, near: Key) -> list[str]:
        """Paths that end in the key, below as much of `near` as may be. Else the longest that the key ends in."""
        by_whole, by_tail = self._index
        longer = (by_tail.get(near[start:] + key) for start in range(len(near) + 1))
        shorter = (by_whole.get(key[start:]) for start in range(1, len(key)))
        return next(filter(None, chain(longer, shorter)), [])

    def find(self, name: str, near: str = "") -> list[str]:
        """The best matches for a name written in the folder `near`: none, one, or several that tie."""
        for folder in (near, f"{near}/audio", "", "audio"):
            if exact := self._exact.get(tidy(f"{folder}/{name}")):
                return [exact]
        (*folders, stem), around = _key(name), _folders(near)
        stems = [stem]
        if YOUTUBE_CLIP.fullmatch(stem):
            stems += [f"youtube {stem[:11]} {stem[12:]}", f"youtube {stem[:11]} "]
        found = next(filter(None, (self._matches((*folders, known_as), around) for known_as in stems)), [])
        if not 1 < len(found) <= MOST_COMPARED:
            return found
        last = base_name(tidy(name))
        merits = {known: (base_name(known) == last, len(set(around) & set(_key(known)[:-1]))) for known in found}
        best = max(merits.values())
        return [known for known, merit in merits.items() if merit == best]

    def find_owner(self, label_file: str) -> list[str]:
        """The recording that `a_labels.txt`, `a.wav.txt` or `a.Table.1.selections.txt` belongs to."""
        folder, _, stem = label_file.rpartition("/")
        # Only a suffix without a number of its own is dropped: a_2.txt must not be taken for a.wav.
        stem = re.sub(r"(?i)\.table\.\d+", "", stem)
        while shorter := re.fullmatch(r"(.+)[._ -][^\W\d_]+", stem):
            stem = shorter[1]
            if found := self.find(stem, folder):
                return found
        return []
