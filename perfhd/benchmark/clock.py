"""The job that is timed, the machine that it runs on, and the clock."""

import math
import platform
import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import torch
from joblib.externals.loky import ProcessPoolExecutor, get_reusable_executor
from numpy.typing import ArrayLike

from perfhd.core import devices

Works = Mapping[str, Callable[[], object]]


class Job(NamedTuple):
    """Fit on the simulated benchmark's training rows, then score its candidates on eight tasks."""

    dim: int = 100_000
    n_train: int = 500
    n_candidates: int = 99_500
    repeats: int = 3  # tries of each measurement
    device: str = "cpu"
    isolated: bool = True  # each method in a process of its own


PAPER = Job()
SMALL = Job(dim=5_000, n_train=100, n_candidates=2_000, repeats=1, isolated=False)


class Row(NamedTuple):
    """A measurement in each of several tries, and the range that it should lie in."""

    measure: str
    values: ArrayLike
    at_least: float = math.nan
    at_most: float = math.nan


def seconds(work: Callable[[], object]) -> float:
    """The wall time that `work` takes, with whatever it left running on any GPU."""
    start = time.perf_counter()
    work()
    if torch.cuda.is_initialized():
        for device in range(torch.cuda.device_count()):
            torch.cuda.synchronize(device)
    return time.perf_counter() - start


def interleaved(works: Works, repeats: int) -> pd.DataFrame:
    """A column of seconds for each work. They take turns, so that a slow spell of the machine falls on all alike."""
    return pd.DataFrame([{name: seconds(work) for name, work in works.items()} for _ in range(repeats)])


def in_new_process[T](function: Callable[..., T], *arguments: object) -> T:
    """Thread pools and memory that one measurement leaves behind can slow the next."""
    with ProcessPoolExecutor(max_workers=1) as pool:
        return pool.submit(_then_stop_workers, function, *arguments).result()


def _then_stop_workers[T](function: Callable[..., T], *arguments: object) -> T:
    result = function(*arguments)
    get_reusable_executor().shutdown()  # or the process waits minutes for joblib's idle workers
    return result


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
