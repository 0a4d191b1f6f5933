"""The memory that fine-tuning TANGO needs, counted on fake tensors, so that it takes no GPU and next to no memory.

It leaves out what CUDA itself needs: its context, its workspaces and the gaps in its allocator.
"""

import argparse
import weakref
from dataclasses import replace
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from diffcrnn.augment.generator.kinds import paper
from diffcrnn.augment.generator.model import Generator
from diffcrnn.augment.generator.settings import GeneratorSettings
from diffcrnn.augment.generator.text import MAX_TOKENS
from diffcrnn.augment.generator.training import configure

TEXT_WIDTH, HIFIGAN_CHANNELS = 1024, 1024  # of the published checkpoint
GB = 1e9


class PeakMemory(TorchDispatchMode):
    """The most bytes that the tensors made under it have held at one time."""

    def __init__(self) -> None:
        super().__init__()
        self.live: dict[int, int] = {}
        self.now = self.peak = 0

    def _freed(self, key: int) -> None:
        self.now -= self.live.pop(key)

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        for tensor in tree_leaves(result):
            if isinstance(tensor, torch.Tensor) and id(storage := tensor.untyped_storage()) not in self.live:
                self.live[id(storage)] = storage.nbytes()
                self.now += storage.nbytes()
                weakref.finalize(storage, self._freed, id(storage))
        self.peak = max(self.peak, self.now)
        return result


def peak_bytes(clips: int, *, checkpointing: bool) -> int:
    """At a micro-batch that is not the first, with the longest captions."""
    config = replace(
        configure(GeneratorSettings(preset="paper"), paper.RATE, TEXT_WIDTH), hifigan_channels=HIFIGAN_CHANNELS
    )
    with torch.device("meta"):
        generator = Generator(config, paper.PRESET)
    # The vocoder and the text encoder stay off the GPU.
    shapes = {part: {k: v.shape for k, v in part.state_dict().items()} for part in (generator.vae, generator.denoiser)}
    with FakeTensorMode(), PeakMemory() as memory:
        for part, of_part in shapes.items():
            part.load_state_dict({name: torch.empty(shape) for name, shape in of_part.items()}, assign=True)
        denoiser = generator.denoiser.train()
        if checkpointing and paper.PRESET.checkpoint_gradients:
            paper.PRESET.checkpoint_gradients(denoiser)
        held = []  # the running mean of the weights, and AdamW's two moments
        for weight in denoiser.parameters():
            weight.grad = torch.empty_like(weight)
            held += [torch.empty_like(weight) for _ in range(3)]
        with torch.no_grad():
            latents = generator.vae.encode(torch.empty(clips, generator.vocoder.bands, generator.frames))
        text, mask = torch.empty(clips, MAX_TOKENS, TEXT_WIDTH), torch.ones(clips, MAX_TOKENS, dtype=torch.bool)
        denoiser(latents, torch.zeros(clips, dtype=torch.long), text, mask).square().mean().backward()
    return memory.peak


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    whole = GeneratorSettings().batch_size
    for clips, checkpointing in ((paper.PRESET.micro_batch or whole, True), (whole, False)):
        peak = peak_bytes(clips, checkpointing=checkpointing)
        print(f"micro_batch: {clips}, gradient_checkpointing: {checkpointing}: {peak / GB:.1f} GB", flush=True)


if __name__ == "__main__":
    main()
