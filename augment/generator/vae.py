"""What every VAE of mel spectrograms offers."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

LOG_VARIANCE_OFFSET = -4  # an untrained posterior is narrow, so that its samples say something from the start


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

    @abstractmethod
    def latent_shape(self, bands: int, frames: int) -> tuple[int, ...]:
        """Of one spectrogram's latent: channels, time, and perhaps frequency."""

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
        log_variance = (log_variance + LOG_VARIANCE_OFFSET).clamp(-20, 5)
        sample = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        divergence = (mean.square() + log_variance.exp() - 1 - log_variance).sum() / 2
        return self.rebuild(sample), divergence / log_mels.numel()
