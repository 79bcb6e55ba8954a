"""Choosing where PyTorch computes, whatever its user has set for their own work."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

import torch

from perfhd.errors import InputError, option


def resolve(device: str) -> torch.device:
    """The named device. "auto" is a CUDA GPU if there is one that this build of PyTorch can compute on."""
    if (device := os.environ.get("PERFHD_DEVICE", "auto") if device == "auto" else device) != "auto":
        return _tried(device)
    with suppress(InputError):
        if torch.cuda.is_available():
            return _tried("cuda")
    return torch.device("cpu")


@contextmanager
def plain_torch() -> Iterator[None]:
    """Set aside the caller's inference mode, autocasting and default device."""
    on_cpu = nullcontext() if torch.get_default_device().type == "cpu" else torch.device("cpu")
    uncast = (
        torch.autocast(kind, enabled=False) if torch.is_autocast_enabled(kind) else None for kind in ("cpu", "cuda")
    )
    with torch.inference_mode(False), torch.no_grad(), on_cpu, next(filter(None, uncast), nullcontext()):
        yield


def _tried(device: str) -> torch.device:
    try:
        probe = torch.ones(1, dtype=torch.float64, device=device)
        (probe + probe).cpu()  # a GPU that is too old fails only at its first kernel
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:  # each back end fails in its own way
        raise InputError(f"Device {device!r} is not available here. Use {option('device', 'cpu')}.") from error
    return probe.device
