"""The job that is timed, the machine that it runs on, and the clock."""

import math
import platform
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch

from perfhd.core import devices


class Job(NamedTuple):
    """Fit on the simulated benchmark's training rows, then score its candidates on eight tasks."""

    dim: int = 100_000
    n_train: int = 500
    n_candidates: int = 99_500
    repeats: int = 3  # a time is the best of so many
    device: str = "cpu"
    isolated: bool = True  # each method in a process of its own


PAPER = Job()
SMALL = Job(dim=5_000, n_train=100, n_candidates=2_000, repeats=1, isolated=False)


class Row(NamedTuple):
    """A measurement, and the range that it should lie in."""

    measure: str
    value: float
    at_least: float = math.nan
    at_most: float = math.nan


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    """The least wall time that `work` takes."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


def machine(device: str = "cpu") -> str:
    """The hardware, in words."""
    name = from_proc("cpuinfo", "model name") or platform.processor() or platform.machine()
    cpu = f"{name} ({torch.backends.cpu.get_cpu_capability()}), {torch.get_num_threads()} threads"
    return f"{torch.cuda.get_device_name(device)}; {cpu}" if devices.resolve(device).type == "cuda" else cpu


def from_proc(file: str, field: str) -> str | None:
    """What Linux says of the machine or this process; None on other systems."""
    path = Path("/proc") / file
    found = re.search(rf"^{field}\s*:\s*(.+)$", path.read_text(), re.MULTILINE) if path.exists() else None
    return found[1] if found else None
