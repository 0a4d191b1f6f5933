"""Matching the names in label files with audio files, or with the names in another label file."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from diffcrnn.corpus.audio import is_audio

YOUTUBE_CLIP = re.compile(r"(?P<id>[\w-]{11})_\d+")
UNDECODED_BYTE = re.compile("[\udc80-\udcff]")  # how Python holds a byte of a file's name that is not UTF-8


def printable(name: str) -> str:
    """A file's name as valid text. A byte that is not UTF-8 is written as in a URL: `caf%E9.wav`."""
    return UNDECODED_BYTE.sub(lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", name)


def tidy(name: str) -> str:
    """One spelling for `a/b.wav`, `a//b.wav`, `./a/b.wav` and `a\\b.wav`."""
    name = printable(name)
    parts = unicodedata.normalize("NFC", name).replace("\N{NO-BREAK SPACE}", " ").replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", "."))


def _parts(name: str) -> list[str]:
    """Folders and stem, in lower case."""
    name = tidy(name).casefold()
    return (name.rpartition(".")[0] if is_audio(name) else name).split("/")


def _nested(first: list[str], second: list[str]) -> bool:
    """Whether one path is the tail of the other."""
    first, second = ([part for part in parts[:-1] if part not in ("audio", "..")] for parts in (first, second))
    return all(a == b for a, b in zip(reversed(first), reversed(second), strict=False))


class Names:
    """Known paths, found again from a name that may have other folders before it, another case or no suffix."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = {tidy(name): name for name in names}
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for name in self._exact.values():
            stem = _parts(name)[-1]
            self._by_stem[stem].append(name)
            # Clips from YouTube are saved as ID, ID_start or ID_start_end, with or without a leading Y.
            for video in {stem, stem.removeprefix("y")}:
                if found := re.fullmatch(r"([\w-]{11})(?:_(\d+)(?:\.\d+)?(?:_[\d.]+)?)?", video):
                    self._by_stem[f"youtube {found[1]} {found[2] or ''}"].append(name)

    def find(self, name: str, near: str = "") -> list[str]:
        """The best matches for a name written in the folder `near`: none, one, or several that tie."""
        for folder in (near, f"{near}/audio", "", "audio"):
            if exact := self._exact.get(tidy(f"{folder}/{name}")):
                return [exact]
        parts = _parts(name)
        found = self._by_stem.get(parts[-1], [])
        if not found and YOUTUBE_CLIP.fullmatch(parts[-1]):
            video, start = parts[-1][:11], parts[-1][12:]
            found = self._by_stem.get(f"youtube {video} {start}") or self._by_stem.get(f"youtube {video} ", [])
        last, around = tidy(name).rpartition("/")[2], set(_parts(near))
        merits = {
            known: (known.rpartition("/")[2] == last, len(around & set(_parts(known)[:-1])))
            for known in found
            if _nested(parts, _parts(known))
        }
        best = max(merits.values(), default=None)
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
