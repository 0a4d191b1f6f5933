"""Sharing a training step between threads, each with a part of the batch.

Torch's own threads meet after every operation, and a small network's are too short for that to pay: a second core
adds little, and a busy one holds up the other. Shards meet once a step.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@contextmanager
def shard_threads(count: int) -> Iterator[Map]:
    """A `map` over `count` threads, which divide torch's own threads among them."""
    if count == 1:
        yield map
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(max(1, threads // count))
    try:
        with ThreadPoolExecutor(count, initializer=torch.set_num_threads, initargs=(max(1, threads // count),)) as pool:
            yield pool.map
    finally:
        torch.set_num_threads(threads)


class Replicas:
    """Copies of a model that share its weights. Only the first keeps the model's batch norm statistics."""

    def __init__(self, model: nn.Module, count: int) -> None:
        self.weights = [weight for weight in model.parameters() if weight.requires_grad]
        self.models = [model, *(deepcopy(model, {id(w): w for w in model.parameters()}) for _ in range(count - 1))]

    def backward(self, loss_of: Callable[[nn.Module, int], Tensor], run: Map) -> float:
        """Give each weight the gradient of the shards' mean loss, summed in a fixed order, and return that loss."""

        def of_shard(shard: int) -> tuple[float, tuple[Tensor, ...]]:
            loss = loss_of(self.models[shard], shard) / len(self.models)
            return loss.item(), torch.autograd.grad(loss, self.weights)

        losses, gradients = zip(*run(of_shard, range(len(self.models))), strict=True)
        for weight, *parts in zip(self.weights, *gradients, strict=True):
            weight.grad = torch.empty_like(weight).copy_(sum(parts[1:], parts[0]))  # in the weight's memory layout
        return sum(losses)
