"""Ways to walk a latent down the noise schedule, given the denoiser's estimate of its velocity."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

Velocity = Callable[[Tensor, Tensor], Tensor]  # of latents, at a timestep


def _taken(steps: int, noise_scale: float) -> int:
    return max(1, round(noise_scale * steps))


def ddim(velocity: Velocity, schedule: Any, steps: int, noise: Tensor, start: Tensor | None, scale: float) -> Tensor:
    """Even steps of the first order. `start` holds clean latents, which are noised `scale` of the way."""
    schedule.set_timesteps(steps)
    timesteps, latents = schedule.timesteps, noise
    if start is not None:
        timesteps = timesteps[-_taken(steps, scale) :]
        latents = schedule.add_noise(start, noise, timesteps[:1])
    for timestep in timesteps:
        latents = schedule.step(velocity(latents, timestep), timestep, latents).prev_sample
    return latents


def multistep(
    velocity: Velocity, schedule: Any, steps: int, noise: Tensor, start: Tensor | None, scale: float
) -> Tensor:
    """Adams-Bashforth steps of the second order, which are shortest at both ends of the schedule.

    A clip's overall spectrum is settled at the very highest noise, and its texture at the very lowest. A dozen even
    steps pass over both, so that all clips of a class come out alike, and smooth.
    """
    highest = len(schedule.alphas_cumprod)
    if start is not None:
        steps, highest = _taken(steps, scale), round(scale * highest)
    shares = (1 + torch.cos(torch.pi * torch.arange(steps) / steps)) / 2
    timesteps = ((highest * shares).round().long() - 1).clamp(min=0).unique_consecutive()
    latents = noise if start is None else schedule.add_noise(start, noise, timesteps[:1])
    # A latent is cos(angle) of signal and sin(angle) of noise, and its velocity is its derivative by that angle.
    angles = schedule.alphas_cumprod[timesteps].sqrt().acos()
    strides = angles.diff(append=torch.zeros(1)).tolist()
    previous: tuple[Tensor, float] | None = None
    for timestep, stride in zip(timesteps, strides, strict=True):
        slope = now = velocity(latents, timestep)
        if previous:
            slope = now + (now - previous[0]) * (stride / previous[1] / 2)
        latents, previous = latents + stride * slope, (now, stride)
    return latents


SOLVERS = {"ddim": ddim, "multistep": multistep}
