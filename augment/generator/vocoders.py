"""How a generator's spectrograms are made from sound, and turned back into it."""

from abc import ABC, abstractmethod

import numpy as np
import scipy.fft
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn

from diffcrnn.augment.generator import spectrogram
from diffcrnn.corpus.mel import Mel
from diffcrnn.corpus.units import Samples


class Vocoder(nn.Module, ABC):
    rate: int
    hop: int
    bands: int

    @abstractmethod
    def power(self, samples: Samples) -> Samples:
        """(frames, bands), which may be summed to mix sounds."""

    @abstractmethod
    def log_mel(self, power: Samples) -> Samples:
        """(bands, frames), as the VAE takes them."""

    @abstractmethod
    def render(self, log_mel: Tensor, iterations: int, rng: torch.Generator) -> Samples: ...

    @abstractmethod
    def vary(self, original: Samples, before: Tensor, after: Tensor) -> Samples:
        """The sound of spectrogram `after`, given that `before` is the VAE's reconstruction of `original`."""


class GriffinLim(Vocoder):
    def __init__(self, rate: int, most_bands: int) -> None:
        super().__init__()
        self.mel = Mel.usual(rate, min(most_bands, Mel.usual(rate, most_bands).size // 4))
        self.rate, self.hop, self.bands = rate, self.mel.hop, self.mel.bands

    def power(self, samples: Samples) -> Samples:
        return self.mel(samples)

    def log_mel(self, power: Samples) -> Samples:
        return spectrogram.to_log_mel(power)

    def render(self, log_mel: Tensor, iterations: int, rng: torch.Generator) -> Samples:
        return spectrogram.griffin_lim(self.mel, log_mel.cpu(), iterations, rng)

    def vary(self, original: Samples, before: Tensor, after: Tensor) -> Samples:
        # Measured against the original's own reconstruction, the change holds none of the VAE's blur.
        return spectrogram.reshape_sound(self.mel, original, (after - before).cpu())


class HifiGan(Vocoder):
    """TANGO's vocoder, and the spectrograms that it was trained on: the log of Slaney mel magnitudes."""

    rate, hop, bands = 16000, 160, 64
    size, peak, floor = 1024, 0.5, 1e-5

    def __init__(self, channels: int) -> None:
        from transformers import SpeechT5HifiGan, SpeechT5HifiGanConfig
        from transformers.audio_utils import mel_filter_bank

        super().__init__()
        config = SpeechT5HifiGanConfig(
            model_in_dim=self.bands,
            sampling_rate=self.rate,
            upsample_initial_channel=channels,
            upsample_rates=[5, 4, 2, 2, 2],
            upsample_kernel_sizes=[16, 16, 8, 4, 4],
            normalize_before=False,
        )
        self.network = SpeechT5HifiGan(config)
        self.filters = mel_filter_bank(self.size // 2 + 1, self.bands, 0, self.rate / 2, self.rate, "slaney", "slaney")

    def power(self, samples: Samples) -> Samples:
        padded = np.pad(samples * (self.peak / max(abs(samples).max(), 1e-9)), self.size // 2, "reflect")
        frames = sliding_window_view(padded, self.size)[: len(samples) : self.hop] * np.hanning(self.size + 1)[:-1]
        return np.square(abs(scipy.fft.rfft(frames)) @ self.filters).astype(np.float32)

    def log_mel(self, power: Samples) -> Samples:
        return np.log(np.maximum(np.sqrt(power.T), self.floor)).astype(np.float32)

    def _sound(self, log_mel: Tensor) -> Samples:
        return self.network(log_mel.T)[: log_mel.shape[1] * self.hop].cpu().numpy()

    def render(self, log_mel: Tensor, iterations: int, rng: torch.Generator) -> Samples:
        return self._sound(log_mel)

    def vary(self, original: Samples, before: Tensor, after: Tensor) -> Samples:
        return self._sound(after)[: len(original)]
