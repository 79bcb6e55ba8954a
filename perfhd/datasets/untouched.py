"""Two benchmarks that played no part in BayesHD's design, and must never tune it. data/README.md has their credits."""

import json
import tarfile

import numpy as np
import pandas as pd

from perfhd.datasets.cells import ArraysOnly
from perfhd.datasets.fetch import Source, fetch

ACCEL_NASBENCH = Source.on_github(
    "afzalxo/Accel-NASBench",
    "42603572d530310e6bac7191d00cf45625a6b197",
    "anb_dataset/anb_dataset_jsons.tar.gz",
    "3520992d42e368b7c08c99fc3f6612855b5b366bf98668a7f19d49f3131aa4ae",
)
_THUMNLAB = "THUMNLab/NAS-Bench-Graph", "be42534b56f6aaab2c3d6145b10eda9cbde10193"
NASBENCH_GRAPH = {
    task: Source.on_github(*_THUMNLAB, f"nas-bench-graph/light/{task}.bench", sha256)
    for task, sha256 in [
        ("cora", "5e69b2f9bb08d8927d9ffd4921f8494a3cea349c9c3a461334cb9dc9e11701a8"),
        ("arxiv", "7ee21a7653297a806c0ed1be3efe6ecc06acc84e48e942da0bfde0e5d287debe"),
    ]
}

# A network's number is a digit that picks the four nodes' inputs, and then a digit for each node's operation.
_INPUTS = ("0000", "0001", "0011", "0012", "0013", "0111", "0112", "0122", "0123")
_OPERATIONS = ("gat", "gcn", "gin", "cheb", "sage", "arma", "graph", "fc", "skip")


def load_accel_nasbench(with_costs: bool = False) -> tuple[pd.DataFrame, ...]:
    """5,138 networks of seven blocks and their ImageNet accuracy (%); on request also their `params` and `macs`."""
    with tarfile.open(fetch(ACCEL_NASBENCH)) as archive:
        entries = [json.load(file) for file in map(archive.extractfile, archive) if file]
    X, metrics, costs = (
        pd.DataFrame([entry[part] for entry in entries]) for part in ("architecture", "metrics", "model_info")
    )
    return (X, metrics["val_top1"].to_frame("imagenet"), costs[["params", "macs"]] * 1e6)[: 2 + with_costs]


def load_nasbench_graph(with_costs: bool = False) -> tuple[pd.DataFrame, ...]:
    """26,206 graph networks as cells, with validation and test accuracy (%) on Cora and on arXiv.

    On request also their parameter counts, which differ between the two.
    """
    results, costs = dict[str, pd.Series](), dict[str, pd.Series]()
    for task, source in NASBENCH_GRAPH.items():
        with fetch(source).open("rb") as file:
            table = pd.DataFrame.from_dict(ArraysOnly(file).load(), orient="index").sort_index()
        results |= {f"{task}_valid": 100 * table["valid_perf"], f"{task}_test": 100 * table["perf"]}
        costs[f"{task}_params"] = 1e6 * table["para"]
    X, y = pd.DataFrame(map(_graph_cell, table.index)), pd.DataFrame(results).reset_index(drop=True)
    return (X, y, pd.DataFrame(costs).reset_index(drop=True))[: 2 + with_costs]


def _graph_cell(number: int) -> dict[str, list]:
    """The nodes that feed no other are joined into the output."""
    wiring, *operations = map(int, f"{number:05}")
    matrix = np.zeros((6, 6), dtype=int)
    matrix[list(map(int, _INPUTS[wiring])), range(1, 5)] = 1
    matrix[:5, 5] = ~matrix[:5].any(axis=1)
    return {"matrix": matrix.tolist(), "ops": ["input", *(_OPERATIONS[digit] for digit in operations), "output"]}
