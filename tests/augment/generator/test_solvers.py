"""Sampling from a Gaussian, for which the ideal denoiser is known."""

import pytest
import torch
from diffusers import DDIMScheduler

from diffcrnn.augment.generator.solvers import SOLVERS

SCHEDULE = DDIMScheduler(
    beta_schedule="squaredcos_cap_v2", prediction_type="v_prediction", clip_sample=False, timestep_spacing="trailing"
)


def ideal_velocity(deviation):
    def velocity(latents, timestep):
        signal = SCHEDULE.alphas_cumprod[timestep]
        variance = signal * deviation**2 + 1 - signal
        return (signal * (1 - signal)).sqrt() * (1 - deviation**2) / variance * latents

    return velocity


@pytest.mark.parametrize("deviation", [0.1, 10])
def test_a_dozen_multisteps_keep_the_spread_better_than_ddim(deviation):
    def kept(solver, steps):
        return SOLVERS[solver](ideal_velocity(deviation), SCHEDULE, steps, torch.ones(1), None, 1).item() / deviation

    assert kept("multistep", 200) == pytest.approx(1, abs=0.03)
    assert abs(kept("multistep", 12) - 1) < abs(kept("ddim", 12) - 1) * 0.7


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_variation_keeps_less_of_its_start_the_further_it_is_noised(solver):
    def kept(scale):
        return SOLVERS[solver](ideal_velocity(1), SCHEDULE, 100, torch.zeros(1), torch.ones(1), scale).item()

    assert [kept(0.001), kept(0.5), kept(1)] == pytest.approx([1, 0.5**0.5, 0], abs=0.02)
