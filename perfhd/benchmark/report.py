"""Running the measurements, and saying which meet their targets."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from perfhd.benchmark import bayes, methods, processes, scorer
from perfhd.benchmark.clock import PAPER, SMALL, Row, machine
from perfhd.errors import check_choice
from perfhd.experiments.scale import FULL, QUICK

PARTS = ("scorer", "shapes", "process", "methods", "bayes")


class Report(NamedTuple):
    """One run of the benchmark."""

    machine: str
    speeds: pd.DataFrame  # by measure: its median `value`, `low` and `high`, any `target`, and whether that is `met`
    methods: pd.DataFrame  # by method: `fit` and `predict` seconds


def measure(parts: Iterable[str] = PARTS, small: bool = False, device: str = "cpu") -> Report:
    """Run the named parts. The targets are for the papers' job; a `small` one only shows that all of this runs."""
    parts = list(parts)
    for part in parts:
        check_choice("A part", part, PARTS)
    job, hardware = (SMALL if small else PAPER)._replace(device=device), machine(device)
    rows: list[Row] = []
    for part, run in [
        ("scorer", scorer.against_peers),
        ("shapes", scorer.on_other_shapes),
        ("process", processes.as_a_process),
        ("bayes", bayes.at_scale),
    ]:
        rows += run(job) if part in parts else []
    times = pd.DataFrame()
    if "methods" in parts:
        times = methods.times(job, QUICK if small else FULL)
        rows += methods.ratios(times)
    return Report(hardware, pd.DataFrame([_judge(row, small) for row in rows]).set_index("measure"), times)


def _judge(row: Row, small: bool) -> dict[str, object]:
    bounds = {
        sign: bound for sign, bound in [("≥", row.at_least), ("≤", row.at_most)] if np.isfinite(bound) and not small
    }
    low, value, high = np.quantile(np.asarray(row.values, dtype=float), [0, 0.5, 1])
    kept = [not (end < row.at_least or end > row.at_most) for end in (low, high)]
    met = "yes" if all(kept) else "in some tries" if any(kept) else "NO"
    return {
        "measure": row.measure,
        "value": value,
        "low": low,
        "high": high,
        "target": " ".join(f"{sign} {bound:.4g}" for sign, bound in bounds.items()),
        "met": "not measured" if np.isnan(value) else met if bounds else "",
    }
