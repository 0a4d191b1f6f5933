"""Training the VAE on the ELBO and an adversarial loss."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.func import functional_call

from diffcrnn.augment.generator.clips import Clips
from diffcrnn.augment.generator.settings import GeneratorSettings
from diffcrnn.augment.generator.vae import VAE
from diffcrnn.corpus.learning import fit
from diffcrnn.corpus.learning.devices import best_device

FRAMES = 32  # it sees only a few frames around each, so short windows give more variety a step
KL_WEIGHT = 0.01


class _WithCritic(nn.Module):
    """A VAE and the critic of its patches. One loss trains both, since each sees the other as fixed."""

    def __init__(self, vae: VAE) -> None:
        super().__init__()
        self.vae = vae
        self.critic = nn.Sequential(
            nn.Conv2d(1, 16, 4, 4),
            nn.LeakyReLU(0.2),
            nn.Conv2d(16, 32, 3, 2, 1),
            nn.LeakyReLU(0.2),
            nn.Conv2d(32, 1, 1),
        )

    def forward(self, log_mels: Tensor, adversarial_weight: float) -> Tensor:
        rebuilt, divergence = self.vae(log_mels)
        # Loud cells are what is heard, and where harmonics are, so they count more.
        loss = ((rebuilt - log_mels).abs() * (1 + log_mels.clamp(min=0))).mean() + KL_WEIGHT * divergence
        real, fake = self.critic(torch.cat([log_mels, rebuilt.detach()])[:, None]).chunk(2)
        loss = loss + (1 - real).relu().mean() + (1 + fake).relu().mean()
        if adversarial_weight:
            fixed = {name: weight.detach() for name, weight in self.critic.named_parameters()}
            loss = loss - adversarial_weight * functional_call(self.critic, fixed, rebuilt[:, None]).mean()
        return loss


def train_vae(
    vae: VAE, clips: Clips, settings: GeneratorSettings, schedule: fit.Schedule, seed: int, checkpoint: Path
) -> None:
    device = best_device()

    def loss(step: fit.Step) -> Tensor:
        log_mels = clips.batch(2 * settings.batch_size, FRAMES, settings.pair_share, step.rng)[0].to(device)
        # The critic's opinion counts from half way, when there is something worth sharpening.
        return step.model(log_mels, settings.adversarial_weight * (step.number >= schedule.steps / 2))

    torch.manual_seed(seed)
    fit.fit(_WithCritic(vae), loss, schedule, seed=seed, title="Training the VAE", checkpoint=checkpoint)
