"""Finding the same audio under another name, format, rate or gain, or as an excerpt.

Equal hashes of spectral peaks suggest how two recordings line up. That counts only if the highest peaks agree along the
whole overlap, and then the waveforms themselves.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import mean

import numpy as np
from numpy.typing import NDArray

from diffcrnn.corpus import audio, coherence, landmarks
from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.landmarks import AUDIBLE, FRAMES_A_SECOND, Integers, Peaks
from diffcrnn.corpus.support.progress import progress
from diffcrnn.corpus.support.threads import threaded
from diffcrnn.corpus.units import Samples, Seconds, Span, to_samples

FRAMES_APART = 1 << 32  # the index lays its recordings on one line of frames, this far apart
HITS_A_HASH = 16  # a hash that is more common than this tells little
MIN_VOTES = 2
ALIGNMENTS_TRIED = 8
MIN_OVERLAP: Seconds = 3.0  # or else MIN_COVERED of the audible peaks of one of the two
MIN_COVERED = 0.8
HIGHEST_SHARE, FEWEST_HIGHEST = 0.1, 8  # the peaks that are compared
RUMBLE_ENDS_HZ = 1000
PEAK_SLACK = 1.5  # in frames and in bins
MIN_AGREEING = 0.4
MIN_SAME_RIDGE = 0.4  # of the frames that are audible in both
COMPARED: Seconds = 3.0  # of waveform, around the highest peak of each of the two
SHIFT_SLACK: Seconds = 0.03  # by which the peaks' alignment may be off
USABLE_BAND = 0.9  # of the frequencies that a rate can hold; resamplers differ above it


@dataclass(frozen=True)
class Fingerprint:
    name: str
    file: audio.AudioFile
    content: str
    peaks: Peaks


def _fingerprint(recording: Recording) -> Fingerprint:
    file = recording.file
    return Fingerprint(recording.name, file, audio.digest_audio(file), landmarks.find_peaks(file))


def fingerprints(recordings: list[Recording]) -> list[Fingerprint]:
    return list(progress(threaded(_fingerprint, recordings), "Looking for duplicates", len(recordings)))


class _Index:
    """The hashes of many recordings."""

    def __init__(self, prints: list[Fingerprint], hashes_of: Callable[[Peaks], tuple[Integers, Integers]]) -> None:
        self.prints, self.hashes_of = prints, hashes_of
        hashes, frames = zip(*(hashes_of(other.peaks) for other in prints), strict=True)
        owners = np.repeat(np.arange(len(prints)), [len(part) for part in hashes])
        places = owners * FRAMES_APART + FRAMES_APART // 2 + np.concatenate(frames)
        joined = np.concatenate(hashes)
        order = np.argsort(joined, kind="stable")
        self.hashes, self.places = joined[order], places[order]

    def alignments(self, peaks: Peaks) -> Iterator[tuple[Fingerprint, int]]:
        """The likeliest recordings, each with the shift from a frame of `peaks` to the same frame there."""
        hashes, frames = self.hashes_of(peaks)
        first, last = (np.searchsorted(self.hashes, hashes, side) for side in ("left", "right"))
        counts = np.minimum(last - first, HITS_A_HASH)
        hits = np.repeat(last - np.cumsum(counts), counts) + np.arange(counts.sum())
        starts, votes = np.unique(self.places[hits] - np.repeat(frames, counts), return_counts=True)
        # A shift that ends in half a frame splits its votes between two neighbours. The stronger one gets them all.
        lower = np.flatnonzero(np.diff(starts) == 1)
        upper_wins = votes[lower + 1] > votes[lower]
        stronger, weaker = lower + upper_wins, lower + ~upper_wins
        votes[stronger] += votes[weaker]
        votes[weaker] = 0
        best = np.argsort(-votes, kind="stable")[:ALIGNMENTS_TRIED]
        for start in starts[best[votes[best] >= MIN_VOTES]].tolist():
            owner, shift = divmod(start, FRAMES_APART)
            yield self.prints[owner], shift - FRAMES_APART // 2


@dataclass(frozen=True)
class _Alignment:
    """Frame i of `first` would be frame i + shift of `second`."""

    first: Fingerprint
    second: Fingerprint
    shift: int

    @property
    def overlap(self) -> Span:
        """In seconds of `first`."""
        stop = min(self.first.peaks.frames, self.second.peaks.frames - self.shift)
        return max(0, -self.shift) / FRAMES_A_SECOND, stop / FRAMES_A_SECOND

    @cached_property
    def shared(self) -> NDArray[np.bool_]:
        """Which peaks of `first` lie at times and frequencies that `second` has too."""
        peaks, other = self.first.peaks, self.second.peaks
        times, hz = peaks.times + self.shift, peaks.bins * landmarks.BIN_HZ
        return (times >= -PEAK_SLACK) & (times <= other.frames) & (hz < USABLE_BAND * other.rate / 2)

    @cached_property
    def highest(self) -> Integers:
        """The highest of the shared peaks, from the top down. Rumble counts for less: backgrounds are full of it."""
        peaks, shared = self.first.peaks, np.flatnonzero(self.shared)
        weights = np.sqrt(np.minimum(peaks.bins[shared] * landmarks.BIN_HZ, RUMBLE_ENDS_HZ))
        count = max(FEWEST_HIGHEST, round(HIGHEST_SHARE * len(shared)))
        return shared[np.argsort(-peaks.heights[shared] * weights)[:count]]

    def is_long_enough(self) -> bool:
        (onset, offset), heights = self.overlap, self.first.peaks.heights
        return offset - onset >= MIN_OVERLAP or self.shared[heights > AUDIBLE * heights.max()].mean() >= MIN_COVERED

    def agreeing_share(self) -> float:
        """Of the highest peaks of `first`, how many `second` has too."""
        peaks, other, chosen = self.first.peaks, self.second.peaks, self.highest
        times = peaks.times[chosen] + self.shift
        nearest = landmarks.nearest_in_band(other, peaks.bands[chosen], times)
        distance = np.maximum(abs(other.times[nearest] - times), abs(other.bins[nearest] - peaks.bins[chosen]))
        return float((distance <= PEAK_SLACK).sum() / max(1, len(chosen)))

    def has_same_waveform(self) -> bool:
        """Around the highest peak of `first`, where two scenes over one background would differ."""
        (start, stop), rate = self.overlap, min(self.first.peaks.rate, self.second.peaks.rate)
        loudest = float(self.first.peaks.times[self.highest[0]]) / FRAMES_A_SECOND
        onset = max(start, min(loudest - COMPARED / 2, stop - COMPARED))
        offset, shift = min(stop, onset + COMPARED), self.shift / FRAMES_A_SECOND
        part = _excerpt(self.first.file, rate, onset, offset)
        around = _excerpt(self.second.file, rate, onset + shift - SHIFT_SLACK, offset + shift + SHIFT_SLACK)
        lag = coherence.best_lag(part, around)
        return coherence.same_waveform(part, around[lag : lag + len(part)], rate)


def _excerpt(file: audio.AudioFile, rate: int, onset: Seconds, offset: Seconds) -> Samples:
    """With zeros beyond the ends of the file."""
    (samples,) = audio.excerpts(file, rate, [(max(0, onset), offset)])
    before = to_samples(max(0, -onset), rate)
    return np.pad(samples, (before, max(0, to_samples(offset - onset, rate) - before - len(samples))))


def _is_copy(candidate: Fingerprint, other: Fingerprint, shift: int) -> bool:
    """The cheap tests come first. Each is made from both sides."""
    views = _Alignment(candidate, other, shift), _Alignment(other, candidate, -shift)
    onset, offset = views[0].overlap
    return (
        all(len(view.highest) for view in views)
        and any(view.is_long_enough() for view in views)
        and mean(view.agreeing_share() for view in views) >= MIN_AGREEING
        and all(view.has_same_waveform() for view in (views if offset - onset > COMPARED else views[:1]))
    )


def _is_louder_copy(candidate: Fingerprint, other: Fingerprint) -> bool:
    """Of two recordings of one length."""
    ridge, other_ridge = candidate.peaks.ridge, other.peaks.ridge
    audible = np.flatnonzero((ridge > 0) & (other_ridge > 0))
    if (ridge[audible] == other_ridge[audible]).mean() < MIN_SAME_RIDGE:
        return False
    onset, rate = float(audible[0] - 1) / FRAMES_A_SECOND, min(candidate.peaks.rate, other.peaks.rate)
    return coherence.same_but_for_gain(*(_excerpt(f.file, rate, onset, onset + COMPARED) for f in (candidate, other)))


def find_duplicates(candidates: list[Fingerprint], held_out: list[Fingerprint]) -> dict[str, str]:
    """For each candidate that shares audio with a held-out recording, that recording's name."""
    if not held_out or not candidates:
        return {}
    by_content = {other.content: other for other in held_out}
    by_peaks, by_ridge = _Index(held_out, landmarks.peak_hashes), _Index(held_out, landmarks.ridge_hashes)

    def originals(candidate: Fingerprint) -> Iterator[Fingerprint]:
        if candidate.content in by_content:
            yield by_content[candidate.content]
        yield from (other for other, shift in by_peaks.alignments(candidate.peaks) if _is_copy(candidate, other, shift))
        yield from (other for other, _ in by_ridge.alignments(candidate.peaks) if _is_louder_copy(candidate, other))

    return {candidate.name: other.name for candidate in candidates if (other := next(originals(candidate), None))}
