"""The training set of the CVPR 2022 NAS challenge, track 2."""

import pandas as pd

from perfhd.datasets.fetch import Source, fetch
from perfhd.io import challenge

VIMER_UFO = Source.on_github(
    "hellinger1988/CVPR2022-NAS-competition-Track-2-1th-solution",
    "797612b18f3351dcc7e7f62d5f44a217ef80d0f0",
    "CVPR_2022_NAS_Track2_train.json",
    "9f15a919f04d2a7c1433ebdd1de80cba8a07869650240645d3de141e5f49a7ab",
)


def load_vimer_ufo() -> tuple[pd.DataFrame, pd.DataFrame]:
    """500 ViTs, and their negated ranks on eight tasks (so higher is better)."""
    return challenge.read_training(fetch(VIMER_UFO))
