"""The mel VAE. Bands are its channels and it convolves over time only, which a CPU can afford."""

import torch
from torch import Tensor, nn

COMPRESSION = 2  # picture frames for each latent frame


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = nn.Conv1d(width, width, 3, padding=1), nn.Conv1d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(nn.functional.silu(self.first(nn.functional.silu(x))))


class MelVAE(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, bands: int, width: int, channels: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            nn.Conv1d(bands, width, COMPRESSION, COMPRESSION), _Residual(width), nn.Conv1d(width, 2 * channels, 1)
        )
        self.decoder = nn.Sequential(
            nn.Conv1d(channels, width, 3, padding=1),
            _Residual(width),
            _Residual(width),
            nn.ConvTranspose1d(width, bands, COMPRESSION, COMPRESSION),
        )
        # Set after training, so that the denoiser sees latents of zero mean and unit variance overall.
        self.register_buffer("mean", torch.zeros(channels, 1))
        self.register_buffer("deviation", torch.ones(()))

    def encode(self, pictures: Tensor) -> Tensor:
        return (self.encoder(pictures).chunk(2, dim=1)[0] - self.mean) / self.deviation

    def decode(self, latents: Tensor) -> Tensor:
        return self.decoder(latents * self.deviation + self.mean)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """A reconstruction from a sample of the posterior, and that posterior's KL divergence for each picture cell."""
        mean, log_variance = self.encoder(pictures).chunk(2, dim=1)
        log_variance = (log_variance - 4).clamp(-20, 5)
        sample = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        divergence = (mean.square() + log_variance.exp() - 1 - log_variance).sum() / 2
        return self.decoder(sample), divergence / pictures.numel()
