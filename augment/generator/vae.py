"""The mel VAE."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

COMPRESSION = 2  # spectrogram frames for each latent frame


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = nn.Conv1d(width, width, 3, padding=1), nn.Conv1d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(nn.functional.silu(self.first(nn.functional.silu(x))))


class VAE(nn.Module, ABC):
    """Between (batch, bands, frames) of spectrograms and their latents."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, *mean_shape: int) -> None:
        super().__init__()
        # Set after training, so that the denoiser sees latents of zero mean and unit variance overall.
        self.register_buffer("mean", torch.zeros(mean_shape))
        self.register_buffer("deviation", torch.ones(()))

    @abstractmethod
    def posterior(self, log_mels: Tensor) -> tuple[Tensor, Tensor]:
        """Its mean and log-variance."""

    @abstractmethod
    def rebuild(self, latents: Tensor) -> Tensor: ...

    def encode(self, log_mels: Tensor) -> Tensor:
        return (self.posterior(log_mels)[0] - self.mean) / self.deviation

    def decode(self, latents: Tensor) -> Tensor:
        return self.rebuild(latents * self.deviation + self.mean)

    def standardise(self, latents: Tensor) -> None:
        """From latents that `encode` gave before any earlier call."""
        self.mean.copy_(latents.transpose(0, 1).flatten(1).mean(dim=1).view_as(self.mean))
        self.deviation.copy_((latents - self.mean).std().clamp(min=1e-6))

    def forward(self, log_mels: Tensor) -> tuple[Tensor, Tensor]:
        """A reconstruction from a sample of the posterior, and its KL divergence for each spectrogram cell."""
        mean, log_variance = self.posterior(log_mels)
        log_variance = (log_variance - 4).clamp(-20, 5)
        sample = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        divergence = (mean.square() + log_variance.exp() - 1 - log_variance).sum() / 2
        return self.rebuild(sample), divergence / log_mels.numel()


class MelVAE(VAE):
    """Bands are its channels and it convolves over time only, which a CPU can afford."""

    def __init__(self, bands: int, width: int, channels: int) -> None:
        super().__init__(channels, 1)
        self.encoder = nn.Sequential(
            nn.Conv1d(bands, width, COMPRESSION, COMPRESSION), _Residual(width), nn.Conv1d(width, 2 * channels, 1)
        )
        self.decoder = nn.Sequential(
            nn.Conv1d(channels, width, 3, padding=1),
            _Residual(width),
            _Residual(width),
            nn.ConvTranspose1d(width, bands, COMPRESSION, COMPRESSION),
        )

    def posterior(self, log_mels: Tensor) -> tuple[Tensor, Tensor]:
        return self.encoder(log_mels).chunk(2, dim=1)

    def rebuild(self, latents: Tensor) -> Tensor:
        return self.decoder(latents)
