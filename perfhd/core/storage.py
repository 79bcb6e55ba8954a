"""A fitted model as one safetensors file: arrays, a JSON description, a format version and a checksum."""

import hashlib
import json

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from perfhd.core.files import StrPath, write_bytes
from perfhd.core.upgrade import Arrays, Json, upgrade
from perfhd.errors import InputError

FORMAT = 3


def write(path: StrPath, description: Json, arrays: Arrays) -> None:
    """Write the file whole or not at all."""
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = json.dumps(description, default=np.generic.item)
    metadata = {"perfhd_format": str(FORMAT), "description": text, "sha256": _checksum(text, arrays)}
    write_bytes(path, safetensors.numpy.save(arrays, metadata))


def read(path: StrPath) -> tuple[Json, Arrays]:
    """What `write` was given, brought up to this format. Nothing in the file is executed."""
    damaged = InputError(f"{path} is damaged, or is not a perfhd model. Copy it again, or fit and save the model anew.")
    try:
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        version, text = int(metadata["perfhd_format"]), metadata["description"]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error}. Check the path.") from error
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise damaged from error
    if version > FORMAT:
        raise InputError(f"{path} has model format {version}, newer than this perfhd's {FORMAT}. Upgrade perfhd.")
    if metadata.get("sha256") != _checksum(text, arrays):
        raise damaged
    description = json.loads(text)
    upgrade(version, description, arrays)
    return description, arrays


def _checksum(text: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
