"""The methods that the two papers compare, and ridge regression, behind the same interface as PerfHD."""

from perfhd.baselines.boosters import CatBoost, LightGBM
from perfhd.baselines.gp import GPNASRegressor
from perfhd.baselines.gpnas import GPNAS, GPNASEnsemble
from perfhd.baselines.ridge import Ridge
from perfhd.baselines.stack import Stack

__all__ = ["GPNAS", "CatBoost", "GPNASEnsemble", "GPNASRegressor", "LightGBM", "Ridge", "Stack"]
