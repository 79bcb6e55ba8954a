"""Parameter and FLOP counts of a plain vision transformer, from its depth, heads and MLP ratios."""

import re

import numpy as np
import pandas as pd

from perfhd import vit
from perfhd.errors import InputError

ASSUMPTIONS = "224-pixel images, 16-pixel patches, 64 dimensions a head, 1,000 classes; a FLOP is one multiply-add"
CHALLENGE_EMBED_DIM = 768
_SYNONYMS = re.compile("^(num|n)_heads_")  # AutoFormer's own name, and another usual one


def vit_costs(
    X: pd.DataFrame, *, image_size: int = 224, patch_size: int = 16, head_dim: int = 64, n_classes: int = 1_000
) -> pd.DataFrame:
    """`params` and `flops` for each row of `heads_1`, `mlp_ratio_1`, …, `embed_dim` and, if given, `depth`.

    The network has a class token, learnt positions, biases and a linear head. FLOPs are the multiply-adds of its
    matrix products for one image. Only the challenge's ViTs may leave out `embed_dim`.
    """
    if "heads_1" not in X:
        X = X.rename(columns=lambda name: _SYNONYMS.sub("heads_", str(name)))
    layers = np.arange(1, sum(f"heads_{layer}" in X for layer in range(1, X.shape[1] + 1)) + 1)
    names = [[f"{field}_{layer}" for layer in layers] for field in ("heads", "mlp_ratio")]
    if not layers.size or not set(names[0] + names[1]) <= set(X.select_dtypes("number").columns):
        raise InputError("Built-in costs are for ViTs with numbers in heads_1, mlp_ratio_1, heads_2, and so on.")
    heads, ratios = (X[columns].to_numpy(dtype=float) for columns in names)
    present = layers <= X[["depth"]].to_numpy() if "depth" in X else ~np.isnan(heads)
    if "embed_dim" in X:
        width = X["embed_dim"].to_numpy(dtype=float)
    elif set(X.columns) == set(vit.COLUMNS) and not np.setdiff1d(heads[present & (heads > 0)], vit.HEADS).size:
        width = np.full(len(X), float(CHALLENGE_EMBED_DIM))
    else:
        raise InputError("Built-in costs need the width of these ViTs. Add a column embed_dim.")

    patches, pixels = (image_size // patch_size) ** 2, 3 * patch_size**2
    tokens, d = patches + 1, width[:, None]
    attention, hidden = head_dim * heads, np.floor(ratios * d)
    weights = 4 * d * attention + 2 * d * hidden
    block_params = weights + 3 * attention + hidden + 6 * d  # two norms and two output biases make 6 d
    block_flops = tokens * weights + 2 * tokens**2 * attention
    # Around the blocks: the patch embedding and its bias, the class token, positions, the last norm and the head.
    params = width * (pixels + 1 + 1 + tokens + 2 + n_classes) + n_classes + block_params.sum(axis=1, where=present)
    flops = width * (patches * pixels + n_classes) + block_flops.sum(axis=1, where=present)
    return pd.DataFrame({"params": params, "flops": flops}, index=X.index)
