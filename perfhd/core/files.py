"""Writing a file whole or not at all."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

StrPath = str | os.PathLike[str]


@contextmanager
def atomic(path: StrPath) -> Iterator[Path]:
    """Yield a scratch file, which replaces `path` only if the block succeeds, and takes over its permissions.

    It is an ordinary file beside `path`, so on Windows it inherits the folder's access list.
    """
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        mode = stat.S_IMODE(path.stat().st_mode)  # a loop of links is an OSError here
    except FileNotFoundError:
        mode = None
    scratch = path.with_name(f".perfhd-{secrets.token_hex(8)}{path.suffix[:20]}")
    try:
        scratch.touch(0o666 if mode is None else 0o600, exist_ok=False)
        yield scratch
        if mode is not None:
            scratch.chmod(mode)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: StrPath, content: bytes) -> None:
    """Write a file, whole or not at all."""
    with atomic(path) as scratch:
        scratch.write_bytes(content)
