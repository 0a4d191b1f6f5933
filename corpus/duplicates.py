"""Finding the same audio under another name, format, rate or gain, or as an excerpt.

Each frame gets a 32-bit code from the signs of its spectral changes (Haitsma and Kalker, ISMIR 2002). Equal codes
suggest an alignment of two recordings, which counts only if their codes and levels agree along the whole overlap,
and their waveforms at its loudest point. Two beeps with one rhythm and another pitch differ only in the last.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from diffcrnn.corpus import audio
from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.mel import Mel
from diffcrnn.corpus.support.progress import progress
from diffcrnn.corpus.support.threads import threaded
from diffcrnn.corpus.units import Samples

MEL = Mel(rate=8000, size=2048, hop=128, bands=35, low_hz=150)
MIN_SHARED_FRAMES = 190  # three seconds; shorter sounds must match nearly whole
MAX_BIT_ERRORS = 0.25
MAX_LEVEL_SPREAD_DB = 1.0
AUDIBLE_RANGE_DB = 45
MIN_CORRELATION = 0.9
COMPARED_FRAMES = 32  # to each side of the loudest point
HITS_A_CODE = 4
ALIGNMENTS_TRIED = 8


@dataclass(frozen=True)
class Fingerprint:
    name: str
    file: audio.AudioFile
    content: str
    codes: NDArray[np.uint32]
    level_db: NDArray[np.float32]
    audible: NDArray[np.bool_]


def _fingerprint(recording: Recording) -> Fingerprint:
    file = recording.file
    # The top bands are left out, since resamplers differ there.
    power = np.concatenate(list(MEL.stream(audio.blocks(file, MEL.rate))))[:, :33]
    slopes = np.diff(power, axis=1)
    codes = np.packbits(np.diff(slopes, axis=0, prepend=slopes[:1]) > 0, axis=1).view(np.uint32)[:, 0]
    level_db = 10 * np.log10(power.sum(axis=1) + 1e-20)
    audible = (level_db > level_db.max() - AUDIBLE_RANGE_DB) & (codes != 0)
    return Fingerprint(recording.name, file, audio.digest_audio(file), codes, level_db, audible)


def fingerprints(recordings: list[Recording]) -> list[Fingerprint]:
    return list(progress(threaded(_fingerprint, recordings), "Looking for duplicates", len(recordings)))


def _around(fingerprint: Fingerprint, first: int, last: int) -> Samples:
    """The samples of some frames, with zeros beyond the ends of the file."""
    start, stop = first * MEL.hop, last * MEL.hop
    (samples,) = audio.excerpts(fingerprint.file, MEL.rate, [(max(0, start) / MEL.rate, stop / MEL.rate)])
    return np.pad(samples, (max(0, -start), stop - max(0, start) - len(samples)))


def _same_waveform(first: Fingerprint, second: Fingerprint, start: int, stop: int, shift: int) -> bool:
    """Within two frames of the suggested alignment."""
    own, other = _around(first, start, stop), _around(second, start + shift - 2, stop + shift + 2)
    energy = np.concatenate([[0], np.cumsum(np.square(other), dtype=np.float64)])
    scale = np.sqrt((energy[len(own) :] - energy[: -len(own)]) * (own @ own) + 1e-30)
    return bool((abs(np.correlate(other, own)) / scale).max() > MIN_CORRELATION)


def _agree(first: Fingerprint, second: Fingerprint, shift: int) -> bool:
    """Whether frame i of `first` is frame i + shift of `second`."""
    here = np.arange(max(0, -shift), min(len(first.codes), len(second.codes) - shift))
    here = here[first.audible[here] | second.audible[here + shift]]
    if len(here) < max(4, min(MIN_SHARED_FRAMES, 0.8 * first.audible.sum(), 0.8 * second.audible.sum())):
        return False
    errors = np.bitwise_count(first.codes[here] ^ second.codes[here + shift]).mean() / 32
    difference = first.level_db[here] - second.level_db[here + shift]
    spread = np.quantile(np.abs(difference - np.median(difference)), 0.93)
    if errors >= MAX_BIT_ERRORS or spread >= MAX_LEVEL_SPREAD_DB:
        return False
    loudest = here[first.level_db[here].argmax()]
    start, stop = max(here[0], loudest - COMPARED_FRAMES), min(here[-1], loudest + COMPARED_FRAMES) + 1
    return _same_waveform(first, second, int(start), int(stop), shift)


def find_duplicates(candidates: list[Fingerprint], held_out: list[Fingerprint]) -> dict[str, str]:
    """For each candidate that shares audio with a held-out recording, that recording's name."""
    if not held_out:
        return {}
    by_content = {other.content: other.name for other in held_out}
    frames = np.concatenate([np.flatnonzero(other.audible) for other in held_out])
    owners = np.repeat(np.arange(len(held_out)), [other.audible.sum() for other in held_out])
    codes = np.concatenate([other.codes[other.audible] for other in held_out])
    order = np.argsort(codes, kind="stable")
    codes = codes[order]
    found = {}
    for candidate in candidates:
        if candidate.content in by_content:
            found[candidate.name] = by_content[candidate.content]
            continue
        own = np.flatnonzero(candidate.audible)
        first, last = (np.searchsorted(codes, candidate.codes[own], side) for side in ("left", "right"))
        votes: Counter[tuple[int, int]] = Counter()
        for rank in range(HITS_A_CODE):
            hit = first + rank < last
            places = order[first[hit] + rank]
            votes.update(zip(owners[places].tolist(), (frames[places] - own[hit]).tolist(), strict=True))
        for (owner, shift), _ in votes.most_common(ALIGNMENTS_TRIED):
            if _agree(candidate, held_out[owner], shift):
                found[candidate.name] = held_out[owner].name
                break
    return found
