"""The matrix optimisers against torch's Muon and against the SOAP paper."""

import numpy as np
import pytest
import torch

from diffcrnn.corpus.learning.optimisers import Muon, Soap, optimisers_for

RATE, DECAY = 0.01, 0.1


def gradients(shape, count):
    """With a steady part, and with rows and columns of unequal size, so that momentum and rotation both matter."""
    rng = np.random.default_rng(0)
    left, right = (np.linalg.qr(rng.normal(size=(n, n)))[0] * np.geomspace(1, 4, n) for n in shape)
    return left @ (0.5 * rng.normal(size=shape) + rng.normal(size=(count, *shape))) @ right.T


def changes(make, steps, shape):
    """What each step adds to a weight."""
    weight = torch.nn.Parameter(torch.full(shape, 0.5))
    optimiser, path = make([weight]), [weight.detach().clone()]
    optimiser.param_groups[0]["lr"] = RATE
    for gradient in steps:
        weight.grad = torch.tensor(gradient, dtype=torch.float32).reshape(shape)
        optimiser.step()
        path.append(weight.detach().clone())
    return np.diff(np.stack(path).reshape(len(path), *steps.shape[1:]), axis=0)


def errors(ours, reference):
    return np.linalg.norm(ours - reference, axis=(1, 2)) / np.linalg.norm(reference, axis=(1, 2))


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="torch has Muon from version 2.9")
@pytest.mark.parametrize(("shape", "matrix"), [((8, 24), (8, 24)), ((24, 8), (24, 8)), ((8, 3, 3, 3), (8, 27))])
def test_muon_takes_the_steps_of_torchs(shape, matrix):
    steps = gradients(matrix, 12)
    theirs = changes(lambda w: torch.optim.Muon(w, weight_decay=DECAY, adjust_lr_fn="match_rms_adamw"), steps, matrix)
    assert errors(changes(lambda w: Muon(w, DECAY), steps, shape), theirs).max() < 0.04  # theirs is in bfloat16


def soap_by_the_paper(steps, rotate_right):
    """Algorithm 3 of Vyas et al., with Adam's corrections of bias and the schedule that `Soap` describes."""
    weight = np.full(steps[0].shape, 0.5)
    m, v, path = np.zeros_like(weight), np.zeros_like(weight), [weight]
    left, right = steps[0] @ steps[0].T, steps[0].T @ steps[0]
    for t, g in enumerate(steps):
        if t % 2 == 0:
            left, right = 0.95 * left + 0.05 * g @ g.T, 0.95 * right + 0.05 * g.T @ g
        if t in (0, 3, 8, 16, 40):
            q_left = np.linalg.eigh(left)[1]
            q_right = np.linalg.eigh(right)[1] if rotate_right else np.eye(len(right))
        m = 0.9 * m + 0.1 * g
        v = 0.98 * v + 0.02 * (q_left.T @ g @ q_right) ** 2
        n = (q_left.T @ m @ q_right / (1 - 0.9 ** (t + 1))) / (np.sqrt(v / (1 - 0.98 ** (t + 1))) + 1e-10)
        update = q_left @ n @ q_right.T if t else 0  # the first gradient only sets the bases
        weight = weight - RATE * (update + DECAY * weight)
        path.append(weight)
    return np.diff(path, axis=0)


@pytest.mark.parametrize(("shape", "matrix"), [((6, 6), (6, 6)), ((6, 2, 3), (6, 6)), ((4, 1025), (4, 1025))])
def test_soap_takes_the_steps_of_the_paper(shape, matrix):
    steps = gradients(matrix, 45)
    reference = soap_by_the_paper(steps, rotate_right=matrix[1] <= 1024)
    assert errors(changes(lambda w: Soap(w, DECAY), steps, shape), reference).max() < 2e-3


@pytest.mark.parametrize(("name", "count"), [("soap", 3), ("muon", 3), ("adam", 1)])
def test_every_weight_has_exactly_one_optimiser(name, count):
    model = torch.nn.Sequential(*(torch.nn.Linear(64, width) for width in (64, 128, 64, 2)))
    optimisers = optimisers_for(model, name, DECAY)
    stepped = [id(weight) for optimiser in optimisers for weight in optimiser.param_groups[0]["params"]]
    assert (len(optimisers), sorted(stepped)) == (count, sorted(map(id, model.parameters())))
