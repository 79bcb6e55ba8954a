"""Using several cores in a way that costs nothing when they are busy.

OpenMP's and BLAS's workers spin while they wait for each other, so one that loses its core stalls them all. We hold
those libraries to one thread, and give whole tasks, folds or batches to Python's threads, which sleep instead.
"""

import contextvars
import functools
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import joblib
from threadpoolctl import ThreadpoolController

from perfhd.core import progress

_allowance: contextvars.ContextVar[int | None] = contextvars.ContextVar("allowance", default=None)

# Every fit sets and resets one logger for the whole process, so two at once can crash it (CatBoost's issue 2620).
ONE_CATBOOST_AT_A_TIME = threading.Lock()


class _Hold:
    """BLAS's and PyTorch's limits are the whole process's, so the last of our threads to leave puts them back."""

    lock = threading.Lock()
    holders = 0
    cores = 1  # what was allowed before
    undo = ExitStack()


def available() -> int:
    """How many threads this one may keep busy: as OMP_NUM_THREADS and PyTorch allow, and 1 in one of our workers."""
    if allowance := _allowance.get():
        return allowance
    if _Hold.holders:
        return _Hold.cores
    if torch := sys.modules.get("torch"):
        return torch.get_num_threads()
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(asked)) if asked.isdigit() else joblib.cpu_count(only_physical_cores=True)


@contextmanager
def libraries_on_one() -> Iterator[None]:
    """Hold BLAS, OpenMP and PyTorch to one thread. It may be nested, and entered from several threads."""
    libraries, torch = _libraries(len(sys.modules)), sys.modules.get("torch")
    with _Hold.lock:
        if not _Hold.holders:
            _Hold.cores = torch.get_num_threads() if torch else available()
            _Hold.undo.enter_context(libraries.limit(limits=1, user_api="blas"))
        _Hold.holders += 1
    before = torch.get_num_threads() if torch else 1
    try:
        with libraries.limit(limits=1, user_api="openmp"):  # this one is each thread's own
            if torch:
                torch.set_num_threads(1)
            yield
    finally:
        with _Hold.lock:
            _Hold.holders -= 1
            if torch:
                torch.set_num_threads(before if _Hold.holders else _Hold.cores)
            if not _Hold.holders:
                _Hold.undo.close()


def each[T, R](function: Callable[[T], R], items: Iterable[T], worthwhile: bool = True, label: str = "") -> list[R]:
    """`function` of each item, in the threads available, unless the work is too small to be `worthwhile`.

    label: what to call the work, if its progress is to be shown.
    """
    items = list(items)
    n_threads = min(available(), len(items)) if worthwhile else 1
    if n_threads <= 1:
        return list(map(function, progress.track(items, label if len(items) > 1 else "")))
    context, share = contextvars.copy_context(), available() // n_threads

    def alone(item: T) -> R:
        _allowance.set(share)
        progress.SHOWN.set(False)
        with libraries_on_one():
            return function(item)

    with libraries_on_one(), ThreadPoolExecutor(n_threads) as pool:
        results = pool.map(lambda item: context.copy().run(alone, item), items)
        return list(progress.track(results, label, len(items)))


@functools.lru_cache(maxsize=1)
def _libraries(n_modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, so look again only when something new has been imported."""
    return ThreadpoolController()
