"""Between waveforms and the log-mel spectrograms that the generator works on."""

import numpy as np
import torch
from torch import Tensor

from diffcrnn.corpus.mel import Mel
from diffcrnn.corpus.units import Samples

RANGE_DB = 70.0  # below a spectrogram's loudest cell
MOMENTUM = 0.99
LOUDEST = 2  # a log-mel spectrogram runs from minus this to this
DB_A_UNIT = RANGE_DB / (2 * LOUDEST)
HANN_POWER = 0.375  # the mean of the window's square
NEIGHBOURS = 3  # bands to each side
TONAL_DB = 5.0  # a band this far over its neighbours is a steady tone
LARGEST_CHANGE_DB = 24.0


def to_log_mel(power: Samples) -> Samples:
    """(frames, bands) of power to (bands, frames) between -2 and 2, whatever the sound's gain."""
    level = 10 * np.log10(power / max(float(power.max()), 1e-30) + 10 ** (-RANGE_DB / 10))
    return (level.T * (1 / DB_A_UNIT) + LOUDEST).astype(np.float32)


def _to_bins(mel: Mel, bands: Tensor) -> Tensor:
    """Interpolate (batch, bands, frames) onto the FFT's bins."""
    weights = mel.filters / mel.filters.max(axis=0)
    return torch.from_numpy(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)).to(bands) @ bands


def _stft(mel: Mel, samples: Tensor) -> Tensor:
    margin = (mel.size - mel.hop) // 2
    frames = torch.nn.functional.pad(samples, (margin, margin)).unfold(-1, mel.size, mel.hop)
    return torch.fft.rfft(frames * torch.from_numpy(mel.window))


def _inverse_stft(mel: Mel, spectrum: Tensor) -> Tensor:
    """Least-squares overlap-add, for frames that overlap by half."""
    window = torch.from_numpy(mel.window)
    halves = (torch.fft.irfft(spectrum) * (window / (window**2 + window.roll(mel.hop) ** 2))).unflatten(
        -1, (2, mel.hop)
    )
    pad = torch.nn.functional.pad
    samples = (pad(halves[..., 0, :], (0, 0, 0, 1)) + pad(halves[..., 1, :], (0, 0, 1, 0))).flatten(-2)
    return samples[..., mel.hop // 2 : -(mel.hop // 2)]


def griffin_lim(mel: Mel, log_mel: Tensor, iterations: int, generator: torch.Generator) -> Samples:
    """A waveform for a spectrogram, by fast Griffin-Lim (Perraudin et al., 2013).

    A spectrogram holds mean power, and real noise flickers around its mean. Away from spectral peaks the magnitudes
    are given that flicker, or the result would be smoother than any recording.
    """
    power = 10 ** ((log_mel.clamp(-LOUDEST, LOUDEST + 1) - LOUDEST) * (DB_A_UNIT / 10)) - 10 ** (-RANGE_DB / 10)
    magnitude = _to_bins(mel, power.clamp(min=0).sqrt()).T.contiguous()
    noise = _stft(mel, torch.randn(len(magnitude) * mel.hop, generator=generator)) / (HANN_POWER * mel.size) ** 0.5
    around = torch.nn.functional.avg_pool1d(log_mel.T, 2 * NEIGHBOURS + 1, 1, NEIGHBOURS, count_include_pad=False).T
    tonal = _to_bins(mel, ((log_mel - around) * DB_A_UNIT / TONAL_DB).clamp(0, 1)).T
    spectrum = magnitude * noise
    magnitude = torch.lerp(spectrum.abs(), magnitude, tonal)
    previous = torch.zeros_like(spectrum)
    for _ in range(iterations):
        rebuilt = _stft(mel, _inverse_stft(mel, spectrum))
        ahead, previous = torch.add(rebuilt, previous, alpha=-MOMENTUM / (1 + MOMENTUM)), rebuilt
        spectrum = ahead * (magnitude * (ahead.real.square() + ahead.imag.square() + 1e-30).rsqrt())
    return _inverse_stft(mel, spectrum).numpy()


def reshape_sound(mel: Mel, samples: Samples, change: Tensor) -> Samples:
    """Apply a difference between two spectrograms to a real sound, whose phase and fine structure survive."""
    change_db = (change * DB_A_UNIT).clamp(-LARGEST_CHANGE_DB, LARGEST_CHANGE_DB)
    gains = 10 ** (_to_bins(mel, change_db).T / 20)
    padded = torch.from_numpy(np.pad(samples, (0, len(gains) * mel.hop - len(samples))))
    return _inverse_stft(mel, _stft(mel, padded) * gains).numpy()[: len(samples)]
