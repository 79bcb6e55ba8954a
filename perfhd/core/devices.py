"""Choosing where PyTorch computes."""

import torch

from perfhd.errors import InputError


def resolve(device: str) -> torch.device:
    """The named device; "auto" is a CUDA GPU if there is one, and otherwise the CPU."""
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, dtype=torch.float64, device=device).device
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:  # each back end fails in its own way
        raise InputError(f"Device {device!r} is not available here. Use device='cpu' or 'auto'.") from error
