"""Finding a published data file, or downloading it, and checking that it is the very file we pinned."""

import hashlib
import os
import time
from dataclasses import dataclass
from pathlib import Path

from perfhd.errors import InputError

TIMEOUT_SECONDS = 10
RETRY_SECONDS = (1, 3, 9)
BUSY = (429, 500, 502, 503, 504)

_CHECKOUT_DATA = Path(__file__).parents[2] / "data"


class DataUnavailable(InputError):
    """A data set is not on this machine, and could not be downloaded."""


@dataclass(frozen=True)
class Source:
    """A file at a fixed address."""

    url: str
    sha256: str

    @classmethod
    def on_github(cls, repository: str, commit: str, path: str, sha256: str) -> "Source":
        """A file of one commit in a public repository."""
        return cls(f"https://raw.githubusercontent.com/{repository}/{commit}/{path}", sha256)

    @property
    def name(self) -> str:
        """The file's name."""
        return self.url.rsplit("/", 1)[1]


def download_folder() -> Path:
    """`data/` in a checkout, and otherwise a folder in the user's cache."""
    import pooch

    return _CHECKOUT_DATA if (_CHECKOUT_DATA / "reported").is_dir() else pooch.os_cache("perfhd") / "data"


def fetch(source: Source) -> Path:
    """The file, from PERFHD_DATA, the download folder or its address, in that order. PERFHD_OFFLINE=1 stops at two."""

    remedy = f"Download {source.url} into a folder, and set PERFHD_DATA to that folder."
    for folder in filter(None, [os.environ.get("PERFHD_DATA", ""), str(download_folder())]):
        if (path := Path(folder).expanduser() / source.name).is_file():
            if hashlib.sha256(path.read_bytes()).hexdigest() != source.sha256:
                raise InputError(f"{path} is not the published file: its SHA-256 differs. Remove it. {remedy}")
            return path
    if os.environ.get("PERFHD_OFFLINE", "0") not in ("", "0"):
        raise DataUnavailable(f"{source.name} is not on this machine, and PERFHD_OFFLINE forbids a download. {remedy}")
    try:
        return _download(source)
    except OSError as error:  # requests' errors are all of this kind, and some are ValueErrors too
        raise DataUnavailable(f"{source.name} could not be downloaded ({_cause(error)}). {remedy}") from error
    except ValueError as error:
        cause = "its SHA-256 differs" if "SHA256" in str(error) else type(error).__name__
        raise DataUnavailable(f"{source.name} could not be downloaded ({cause}). {remedy}") from error


def _download(source: Source) -> Path:
    """Again after a while, if the server says that it is busy."""
    import pooch

    waits, downloader = iter(RETRY_SECONDS), pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
    while True:
        try:
            return Path(
                pooch.retrieve(source.url, source.sha256, source.name, download_folder(), downloader=downloader)
            )
        except OSError as error:
            if _status(error) not in BUSY or (wait := next(waits, None)) is None:
                raise
            time.sleep(wait)


def _status(error: OSError) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _cause(error: OSError) -> str:
    return f"the server answered {_status(error)}" if _status(error) else type(error).__name__
