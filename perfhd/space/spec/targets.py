"""The bounds that results keep, where none are declared."""

from dataclasses import replace

import numpy as np

from perfhd.space import names
from perfhd.space.model import Target

_UNBOUNDED = frozenset({"fps", "throughput", "speed", "speedup", "second", "reward", "return", "fitness", "psnr"})


def with_evident_bounds(target: Target, name: object, results: np.ndarray) -> Target:
    """Results of one sign keep it, and what looks like a share or a percentage stays one."""
    results = results[np.isfinite(results)]
    if not results.size or target.ranks:
        return target
    low = 0.0 if results.min() >= 0 else None
    high = 0.0 if results.max() <= 0 else None
    if low == 0 and not target.minimize and not _UNBOUNDED.intersection(names.words(str(name))):
        high = next((whole for whole in (1.0, 100.0) if results.max() <= whole), None)
    return replace(
        target, low=low if target.low is None else target.low, high=high if target.high is None else target.high
    )
