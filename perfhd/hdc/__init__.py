"""Hyperdimensional computing, and PerfHD (Ma, Zhao and Jiao, 2023) built from it."""

from perfhd.hdc.encodings import Codebook, codebook, encode
from perfhd.hdc.estimator import PerfHD
from perfhd.hdc.operations import (
    bind,
    bipolarise,
    bundle,
    cap,
    cosine,
    fractional_power,
    item_memory,
    permute,
    random_angles,
    random_vectors,
    recall,
)
from perfhd.hdc.training import retrain, schedule, train

__all__ = [
    "Codebook",
    "PerfHD",
    "bind",
    "bipolarise",
    "bundle",
    "cap",
    "codebook",
    "cosine",
    "encode",
    "fractional_power",
    "item_memory",
    "permute",
    "random_angles",
    "random_vectors",
    "recall",
    "retrain",
    "schedule",
    "train",
]
