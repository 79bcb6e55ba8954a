"""Progress on standard error, for work that turns out to be slow. Only the command line turns it on."""

import sys
from collections.abc import Iterable, Iterator
from contextvars import ContextVar

SHOWN: ContextVar[bool] = ContextVar("shown", default=False)


def track[T](items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """The items. Of loops within each other, only the outermost is shown."""
    if not (label and SHOWN.get()):
        yield from items
        return
    from tqdm import tqdm

    delay, interval = (1.5, 0.2) if sys.stderr.isatty() else (10, 10)  # a log file wants few lines
    SHOWN.set(False)
    try:
        yield from tqdm(items, label, total, leave=False, delay=delay, mininterval=interval, ascii=True)
    finally:
        SHOWN.set(True)
