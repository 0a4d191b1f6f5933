"""Where models run."""

import os

import torch


def best_device() -> torch.device:
    """A CUDA GPU if there is one, and under `accelerate launch` the one of this process. Otherwise the CPU.

    Apple's `mps` is never chosen: it has no float64, which SOAP needs.
    """
    if not torch.cuda.is_available() or os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true", "yes"):
        return torch.device("cpu")
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")) % torch.cuda.device_count())
