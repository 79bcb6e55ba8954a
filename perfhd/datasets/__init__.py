"""The named benchmarks, fetched by checksum; the simulated one; and the numbers that papers report."""

from perfhd.datasets.benchmarks import load_autoformer, load_nasbench201, load_nasbench_macro
from perfhd.datasets.cells import load_darts, load_nasbench101, load_nasbench201_hardware, load_nasbench201_proxies
from perfhd.datasets.fetch import DataUnavailable
from perfhd.datasets.published import reported
from perfhd.datasets.simulated import Benchmark, load_simulated, simulate
from perfhd.datasets.untouched import load_accel_nasbench, load_nasbench_graph
from perfhd.datasets.vimer_ufo import load_vimer_ufo

__all__ = [
    "Benchmark",
    "DataUnavailable",
    "load_accel_nasbench",
    "load_autoformer",
    "load_darts",
    "load_nasbench101",
    "load_nasbench201",
    "load_nasbench201_hardware",
    "load_nasbench201_proxies",
    "load_nasbench_graph",
    "load_nasbench_macro",
    "load_simulated",
    "load_vimer_ufo",
    "reported",
    "simulate",
]
