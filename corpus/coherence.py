"""Whether two waveforms are one recording, although one of them may be coded, clipped or coarsely quantised."""

from typing import Any

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from diffcrnn.corpus.units import Samples, Seconds, to_samples

WHITENING = 0.7  # 1 would let every frequency count alike in aligning, also those that hold only a codec's noise
FRAME: Seconds = 0.04
TILE_FRAMES, TILE_BINS = 8, 8  # 160 ms by 200 Hz, in which unrelated sounds have a coherence of about 0.2
TILES_KEPT_BY_CODECS = 20  # above 4 kHz, a codec may replace all but the loud sounds with noise of the same level
LOUD, FAINT = 1e-2, 1e-6  # of the power of the loudest tile
MIN_CORRELATION = 0.7
MIN_COHERENCE = 0.6
MIN_COHERENT_SHARE = 0.45
UNCLIPPED = 0.98  # of a waveform's peak
ROUNDING = 2**-15  # a step of 16-bit samples
COARSEST_STEP = 2**-7  # that of 8-bit samples
HANN_POWER = 3 / 8  # the mean square of the window
TINY = 1e-30


def best_lag(part: Samples, whole: Samples) -> int:
    """Where in `whole` the shorter `part` fits best, by generalised cross-correlation (Knapp and Carter, 1976)."""
    size = scipy.fft.next_fast_len(len(whole))
    cross = scipy.fft.rfft(whole, size) * scipy.fft.rfft(part, size).conj()
    analytic = scipy.fft.ifft(cross / (abs(cross) + TINY) ** WHITENING, size)
    return int(abs(analytic[: len(whole) - len(part) + 1]).argmax())


def _spectrogram(samples: Samples, rate: int) -> NDArray[np.complex64]:
    """(frames, bins), less the two bins that a constant offset reaches."""
    size = to_samples(FRAME, rate)
    frames = sliding_window_view(np.pad(samples - samples.mean(), size // 2 + 1), size)[:: size // 2]
    return scipy.fft.rfft(frames * np.hanning(size).astype(np.float32))[:, 2:]


def _tiles(cells: NDArray[Any]) -> NDArray[Any]:
    """Sums over tiles, in double precision: (times, bands)."""
    rows = np.add.reduceat(cells, np.arange(0, len(cells), TILE_FRAMES)) * np.float64(1)
    return np.add.reduceat(rows, np.arange(0, rows.shape[1], TILE_BINS), axis=1)


def _correlation(cross: NDArray[np.complex128], powers: NDArray[np.float64]) -> float:
    """Mostly of the moments at which either is loud. Each band may have a fixed shift of phase, as filters give it."""
    in_phase = (cross * np.exp(-1j * np.angle(cross.sum(axis=0)))).real.sum(axis=1)
    levels = powers.sum(axis=2)
    weights = (levels / levels.sum(axis=1, keepdims=True)).max(axis=0)
    return float(np.average(in_phase / np.sqrt(levels.prod(axis=0)), weights=weights))


def _quantisation_noise(samples: Samples, rate: int) -> float:
    """Its power in a tile. That matters for 8-bit audio, whose fainter tiles hold nothing else."""
    step = np.diff(np.unique(samples)).min(initial=COARSEST_STEP)
    window_energy = HANN_POWER * to_samples(FRAME, rate)
    return float(step**2 / 12 * window_energy * TILE_FRAMES * TILE_BINS)


def _coherent_share(cross: NDArray[np.complex128], powers: NDArray[np.float64], noise: float) -> float:
    """Of the tiles that both have, faint ones included. Two takes of one beep differ only in the noise around it."""
    level = (powers / powers.max(axis=(1, 2), keepdims=True)).min(axis=0)
    counted = level > np.where(np.arange(level.shape[1]) < TILES_KEPT_BY_CODECS, FAINT, LOUD)
    counted &= powers.min(axis=0) > noise
    coherent = abs(cross) > MIN_COHERENCE * np.sqrt(powers.prod(axis=0))
    return float((coherent & counted).sum() / max(1, counted.sum()))


def same_waveform(first: Samples, second: Samples, rate: int) -> bool:
    """The two are aligned, and of one length."""
    spectrograms = _spectrogram(first, rate), _spectrogram(second, rate)
    cross = _tiles(spectrograms[0] * spectrograms[1].conj())
    powers = np.stack([_tiles(abs(spectrogram) ** 2) + TINY for spectrogram in spectrograms])
    if _correlation(cross, powers) < MIN_CORRELATION:
        return False
    noise = max(_quantisation_noise(samples, rate) for samples in (first, second))
    return _coherent_share(cross, powers, noise) >= MIN_COHERENT_SHARE


def same_but_for_gain(first: Samples, second: Samples) -> bool:
    """Sample by sample and to within rounding, wherever neither is clipped."""
    unclipped = np.logical_and(*(abs(samples) < UNCLIPPED * abs(samples).max() for samples in (first, second)))
    quieter, louder = sorted((samples[unclipped] * np.float64(1) for samples in (first, second)), key=lambda x: x @ x)
    gain = (quieter @ louder) / (quieter @ quieter + TINY)
    residual = louder - gain * quieter
    allowed = min(len(louder) * (gain * ROUNDING) ** 2, LOUD * (louder @ louder))
    return bool(residual @ residual < allowed)
