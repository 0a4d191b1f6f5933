"""Where models run."""

import os
from functools import cache

import torch


def best_device() -> torch.device:
    """A CUDA GPU if there is one, and under `accelerate launch` the one of this process. Otherwise the CPU.

    Apple's `mps` is never chosen: it has no float64, which SOAP needs.
    """
    if not torch.cuda.is_available() or os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true", "yes"):
        return torch.device("cpu")
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")) % torch.cuda.device_count())


@cache
def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Where it is emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def flatten_recurrent(model: torch.nn.Module) -> None:
    """A copied recurrent layer has its weights apart in memory, and cuDNN would gather them at every call."""
    for module in model.modules():
        if isinstance(module, torch.nn.RNNBase):
            module.flatten_parameters()
