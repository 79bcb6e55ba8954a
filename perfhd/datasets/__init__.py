"""The named benchmarks, fetched by checksum, and the simulated one."""

from perfhd.datasets.fetch import DataUnavailable
from perfhd.datasets.simulated import Benchmark, load_simulated, simulate
from perfhd.datasets.vimer_ufo import load_vimer_ufo

__all__ = ["Benchmark", "DataUnavailable", "load_simulated", "load_vimer_ufo", "simulate"]
