"""The bank on disk: isolated sounds at one rate, in one file of samples with an index.

Nothing but the index is held in memory, so a bank may be larger than memory.
"""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from diffcrnn.corpus import audio
from diffcrnn.corpus.support.files import digest_file, digest_json, read_versioned, write_json
from diffcrnn.corpus.units import Decibels, Samples, Seconds

FORMAT_VERSION = 2  # 1 has no lifted events
INDEX = "bank.json"
SAMPLES = "samples.pcm"

# A captioned clip has no single class, so only the generator can use it.
Role = Literal["event", "background", "impulse", "captioned"]
Origin = Literal["real", "generated", "synthetic"]


@dataclass(frozen=True)
class Source:
    role: Role
    recording: str
    onset: Seconds = 0.0  # in the recording
    label: str = ""
    origin: Origin = "real"
    licence: str = ""
    captions: tuple[str, ...] = ()
    seed: str = ""  # of a generated clip
    runs: list[tuple[int, int]] = field(default_factory=list)  # where it sounds, in samples
    position: int = 0  # in the file of samples
    length: int = 0
    # An event that was lifted out of a recording is placed as far over a new background, in its own bands, as it was
    # over its own. The bands are those of `separation`.
    band_shares: list[float] = field(default_factory=list)
    contrast_db: Decibels = 0.0  # its pressure level over the noise in those bands
    spectrum_db: list[float] = field(default_factory=list)  # of a background, over its pressure level

    @cached_property
    def id(self) -> str:
        return f"{self.origin}/{self.role}/{self.recording}@{self.onset:.3f}"


@dataclass(frozen=True)
class Bank:
    rate: int
    sources: list[Source]
    profile: dict[str, Any]  # see the module of that name
    digest: str
    samples: Path | NDArray[np.int16]

    @staticmethod
    def open(folder: Path) -> "Bank":
        index = read_versioned(folder / INDEX, "bank", FORMAT_VERSION)
        sources = [
            Source(**entry | {"runs": [tuple(run) for run in entry["runs"]], "captions": tuple(entry["captions"])})
            for entry in index["sources"]
        ]
        return Bank(index["sample_rate"], sources, index["profile"], index["digest"], folder / SAMPLES)

    def with_role(self, role: Role) -> list[Source]:
        return [source for source in self.sources if source.role == role]

    def in_memory(self) -> "Bank":
        """A copy that needs no file, for workers on other machines."""
        return replace(self, samples=np.fromfile(self.samples, "<i2")) if isinstance(self.samples, Path) else self

    def read(self, source: Source, start: int = 0, length: int | None = None) -> Samples:
        """Part of a source. The source as a whole peaks at 1."""
        first, count = source.position + start, source.length - start if length is None else length
        if isinstance(self.samples, Path):
            pcm = np.fromfile(self.samples, "<i2", count, offset=2 * first)
        else:
            pcm = self.samples[first : first + count]
        return np.multiply(pcm, 1 / audio.FULL_SCALE, dtype=np.float32)


class BankWriter:
    def __init__(self, folder: Path, rate: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / SAMPLES).write_bytes(b"")
        self.folder, self.rate = folder, rate
        self.sources: list[Source] = []
        self._position = 0

    def add(self, source: Source, samples: Samples) -> None:
        with (self.folder / SAMPLES).open("ab") as file:
            file.write(audio.to_pcm(samples / audio.peak(samples), 1).astype("<i2", copy=False).data)
        self.sources.append(replace(source, position=self._position, length=len(samples)))
        self._position += len(samples)

    def finish(self, profile: dict[str, Any]) -> Bank:
        index = {
            "sample_rate": self.rate,
            "profile": profile,
            "sources": [{f.name: getattr(s, f.name) for f in fields(s)} for s in self.sources],
        }
        digest = digest_json([index, digest_file(self.folder / SAMPLES)])
        write_json(self.folder / INDEX, {"kind": "bank", "format_version": FORMAT_VERSION, "digest": digest, **index})
        return Bank.open(self.folder)
