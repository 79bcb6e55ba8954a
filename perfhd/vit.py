"""The challenge's space of vision transformers, and its 37-character architecture strings."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from perfhd.errors import InputError, check_count

TASKS = ("cplfw", "market1501", "dukemtmc", "msmt17", "veri", "vehicleid", "veriwild", "sop")
DEPTHS = (10, 11, 12)  # the letters j, k, l
HEADS = (12, 11, 10)  # the digits 1, 2, 3: the first is the largest
MLP_RATIOS = (4.0, 3.5, 3.0)
N_LAYERS = max(DEPTHS)
COLUMNS = ("depth", *(f"{field}_{layer}" for layer in range(1, N_LAYERS + 1) for field in ("heads", "mlp_ratio")))
SIZE = sum((len(HEADS) * len(MLP_RATIOS)) ** depth for depth in DEPTHS)

_LAYER = "(?:[123][123]1)"
_ARCH = re.compile(f"j{_LAYER}{{10}}000000|k{_LAYER}{{11}}000|l{_LAYER}{{12}}")


def decode(archs: Iterable[str], names: Iterable[str] | None = None) -> pd.DataFrame:
    """Architecture strings to a table of real values, with NaN for an absent layer. `names` become its index."""
    archs = [archs] if isinstance(archs, str) else list(archs)
    index = pd.RangeIndex(len(archs)) if names is None else pd.Index(list(names))
    for row, arch in enumerate(archs):
        if not (isinstance(arch, str) and _ARCH.fullmatch(arch)):
            raise InputError(
                f"Entry {index[row]} has the malformed architecture {arch!r:.60}. Write j, k or l for 10, 11 or 12 "
                "layers, then 12 triples: heads (1-3), MLP ratio (1-3) and 1 for a layer, 000 for an absent one."
            )
    characters = np.frombuffer("".join(archs).encode(), dtype=np.uint8).reshape(len(archs), 1 + 3 * N_LAYERS)
    digits = (characters[:, 1:] - ord("0")).reshape(len(archs), N_LAYERS, 3)
    return _table(np.array(DEPTHS)[characters[:, 0] - ord("j")], digits[..., :2]).set_axis(index)


def encode(X: pd.DataFrame) -> list[str]:
    """A table of real values to architecture strings: the inverse of `decode`."""
    if missing := [name for name in COLUMNS if name not in X.columns]:
        raise InputError(f"Only the challenge's ViTs have architecture strings, and these lack {missing[0]!r}.")
    characters = np.full((len(X), 1 + 3 * N_LAYERS), ord("0"), dtype=np.uint8)
    depth = _option(X["depth"], DEPTHS)
    characters[:, 0] = ord("j") + depth
    for layer in range(1, N_LAYERS + 1):
        present = np.array(DEPTHS)[depth] >= layer
        characters[present, 3 * layer - 2] = ord("1") + _option(X[f"heads_{layer}"][present], HEADS)
        characters[present, 3 * layer - 1] = ord("1") + _option(X[f"mlp_ratio_{layer}"][present], MLP_RATIOS)
        characters[present, 3 * layer] = ord("1")
    return characters.view(f"S{characters.shape[1]}").ravel().astype(str).tolist()


def sample(n: int, random_state: int = 0) -> pd.DataFrame:
    """n distinct architectures. Each depth is equally likely, as in the challenge, though the deepest has the most."""
    check_count("n", n, least=0)
    rng = np.random.default_rng(random_state)
    depths = rng.choice(DEPTHS, n)
    digits = np.zeros((n, 2 * N_LAYERS), dtype=np.uint8)
    for depth in DEPTHS:
        numbers = rng.choice(9**depth, (depths == depth).sum(), replace=False)
        digits[depths == depth, : 2 * depth] = numbers[:, None] // 3 ** np.arange(2 * depth) % 3 + 1
    return _table(depths, digits.reshape(n, N_LAYERS, 2))


def _table(depths: np.ndarray, digits: np.ndarray) -> pd.DataFrame:
    options = np.array([[np.nan, *HEADS], [np.nan, *MLP_RATIOS]])
    table = pd.DataFrame(options[[0, 1], digits].reshape(len(depths), 2 * N_LAYERS), columns=COLUMNS[1:])
    table.insert(0, "depth", depths)
    return table


def _option(cells: pd.Series, options: tuple[float, ...]) -> np.ndarray:
    found = pd.Index(options).get_indexer(cells)
    if (found < 0).any():
        row = found.argmin()
        raise InputError(f"Row {cells.index[row]} has {cells.name} = {cells.iloc[row]}; the challenge has {options}.")
    return found
