"""The methods that the two papers compare, and two that they leave out, behind the same interface as PerfHD."""

from perfhd.baselines.boosters import CatBoost, LightGBM
from perfhd.baselines.gp import GPNASRegressor
from perfhd.baselines.gpnas import GPNAS, GPNASEnsemble
from perfhd.baselines.matern import Matern
from perfhd.baselines.recipe import Recipe
from perfhd.baselines.ridge import Ridge
from perfhd.baselines.stack import Stack

__all__ = ["GPNAS", "CatBoost", "GPNASEnsemble", "GPNASRegressor", "LightGBM", "Matern", "Recipe", "Ridge", "Stack"]
