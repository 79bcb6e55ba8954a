"""Spaces with a random mix of layers, conditions, ranges, rules, lists, cells and tasks, and tables of their runs."""

import numpy as np
import pandas as pd

from perfhd import Space
from perfhd.search import Domain

OPERATIONS = ["conv", "pool", "skip"]
DATASETS = ["cifar10", "noisy_cifar10"]


def some(rng, options, least=2):
    chosen = rng.choice(len(options), rng.integers(least, len(options) + 1), replace=False)
    return [options[i] for i in sorted(chosen)]


def layers(rng):
    depth = int(rng.integers(2, 5))
    filler = {"filler": 0} if rng.random() < 0.3 else {}
    kernels = {"values": some(rng, [1, 3, 5, 7]), "depth": "depth", **filler}
    return {"choices": {"depth": list(range(1, depth + 1)), f"kernel_{{1..{depth}}}": kernels}}


def conditions(rng):
    momentum = {"values": some(rng, [0.0, 0.5, 0.9]), "when": {"optimizer": ["sgd"]}}
    return {"choices": {"optimizer": ["adam", "sgd"], "momentum": momentum}}


def ranges(rng):
    spans = [
        {"lr": {"low": 1e-5, "high": 0.1, "log": True}},
        {"dropout": {"low": 0.0, "high": 0.5, "step": 0.1}},
        {"hidden_size": {"low": 16, "high": 1024}},
    ]
    return {"choices": {name: span for chosen in some(rng, spans, 1) for name, span in chosen.items()}}


def rules(rng):
    rule = ["embed_dim % heads == 0", "embed_dim >= 32 * heads", "heads == 2 or embed_dim > 96"][rng.integers(3)]
    return {"choices": {"embed_dim": [64, 96, 128, 192], "heads": [2, 3, 4]}, "rules": [rule]}


def lists(rng):
    widths = some(rng, [32, 64, 128])
    choices = {"units[0]": widths, "units[1]": {"values": widths, "optional": True}}
    return {"choices": choices, "nested": {"units": ["python", "json", "tuples"][rng.integers(3)]}}


def dictionaries(rng):
    return {"choices": {"head.norm": [True, False], "head.kind": ["mean", "max"]}, "nested": {"head": "python"}}


def cells(rng):
    forms = [
        {"cell": "string", "nodes": 3, "operations": ["none", *OPERATIONS]},
        {"cell": "matrix", "nodes": 5, "operations": OPERATIONS, "ops": "ops", "max_edges": 7},
        {"cell": "genotype", "nodes": 2, "operations": OPERATIONS},
    ]
    form = forms[rng.integers(3)]
    return {"choices": {"matrix" if form["cell"] == "matrix" else "cell": form}}


def tasks(rng):
    return {"task": "dataset"}


PARTS = (layers, conditions, ranges, rules, lists, dictionaries, cells, tasks)


def declaration(rng, certain):
    choices = {"width": [16, 32, 64, 128], "activation": ["gelu", "relu", "silu"], "batch_size": [32, 64, 128, 256]}
    declared = {"targets": {"accuracy": "maximize"}, "choices": choices}
    for part in (part for part in PARTS if rng.random() < 0.35 or part is certain):
        for key, value in part(rng).items():
            declared[key] = declared.get(key, {}) | value if isinstance(value, dict) else value
    return declared


def results(space, X, rng):
    """Accuracies that depend on the choices."""
    values = np.nan_to_num(space.values(X))
    weights = np.random.default_rng(0).normal(size=values.shape[1])
    return (70 + 10 * np.tanh(np.log1p(values) @ weights / 10) + rng.normal(0, 0.3, len(X))).round(3)


def runs(space, n_rows, rng):
    """With a name, a measured cost and a state, as a log has."""
    X = space.frame(Domain(space, most_listed=100).sample(n_rows, rng))
    table = X.assign(run_id=[f"run-{number}" for number in rng.integers(10**9, size=len(X))])
    if space.task:
        table[space.task] = np.resize(DATASETS, len(X))
    latency = rng.uniform(5, 50, len(X)).round(2)
    return table.assign(latency=latency, state="COMPLETE", accuracy=results(space, X, rng))


def inferring(space):
    """The options that a table of this space needs, without the space."""
    return {"task": space.task or (), "feature": "units" if {"depth", "units"} <= set(space.headers) else ()}


def example(seed, n_rows=24):
    """A space, a table of its runs, the options to read that with, and the generator."""
    rng = np.random.default_rng(seed)
    space = Space.declare(declaration(rng, PARTS[seed % len(PARTS)]))
    options = {"space": space} if rng.random() < 0.5 else inferring(space)
    options["target"] = f"accuracy_{DATASETS[0]}" if space.task else "accuracy"
    return space, runs(space, n_rows, rng), options, rng


def assert_same_answers(one, other):
    for ask in (lambda study: study.search(top=3), lambda study: study.suggest(count=3)):
        pd.testing.assert_frame_equal(ask(one), ask(other), check_like=True, rtol=1e-5)
