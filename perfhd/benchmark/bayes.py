"""BayesHD's speed: on large jobs, on a busy machine, and beside Optuna's own Gaussian process."""

import importlib.util
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
import pandas as pd
import torch

from perfhd import datasets
from perfhd.bayes import BayesHD
from perfhd.benchmark.clock import Job, Row, Works, in_new_process, interleaved
from perfhd.study import Study

STEPS = 5  # of a sampler, in each try


def at_scale(job: Job) -> Iterator[Row]:
    """Each measurement, in a process of its own."""
    for measure in (_large_jobs, _beside_other_work, _sampler_steps):
        yield from in_new_process(measure, job) if job.isolated else measure(job)


def _large_jobs(job: Job) -> list[Row]:
    X, y, candidates, _ = datasets.simulate(10 * job.n_train, job.n_candidates)
    model = BayesHD(device=job.device).fit(X[: job.n_train], y[: job.n_train])
    runs, n_columns = X.assign(accuracy=y.iloc[:, -1]), 2 * job.n_train
    wide = pd.DataFrame(np.random.default_rng(0).choice([8, 16, 32], (300, n_columns))).add_prefix("width_")

    def suggest(n_rows: int) -> None:
        Study(runs[:n_rows], device=job.device).suggest()

    def fit(table: pd.DataFrame) -> None:
        BayesHD(device=job.device).fit(table, table.sum(axis=1))

    works: Works = {
        "BayesHD, predict with return_std (s)": partial(model.predict, candidates, return_std=True),
        f"fit and suggest, {job.n_train:,} rows (s)": partial(suggest, job.n_train),
        f"fit and suggest, {len(runs):,} rows (s)": partial(suggest, len(runs)),
        f"fit, {n_columns // 10:,} columns (s)": partial(fit, wide.iloc[:, : n_columns // 10]),
        f"fit, {n_columns:,} columns (s)": partial(fit, wide),
    }
    times = interleaved(works, job.repeats)
    _, few_rows, many_rows, few_columns, many_columns = times.to_numpy().T
    return [
        *(Row(name, times[name]) for name in works),
        Row("ten times the rows: time ÷ time", many_rows / few_rows, at_most=12),
        Row("ten times the columns: time ÷ time", many_columns / few_columns, at_most=12),
    ]


def _beside_other_work(job: Job) -> list[Row]:
    X, y, candidates, _ = datasets.simulate(job.n_train, job.n_candidates // 10)
    n_threads = torch.get_num_threads()

    def work(threads: int) -> None:
        torch.set_num_threads(threads)
        BayesHD(device=job.device).fit(X, y).predict(candidates)
        torch.set_num_threads(n_threads)

    work(n_threads)
    rows = []
    for state, n_hogs, most in (("idle", 0, 1.0), ("busy", n_threads, 1.3)):
        with _hogs(n_hogs):
            times = interleaved({"all": partial(work, n_threads), "one": partial(work, 1)}, job.repeats)
        rows.append(
            Row(f"BayesHD, all threads ÷ one thread, {state} machine", times["all"] / times["one"], at_most=most)
        )
    return rows


@contextmanager
def _hogs(count: int) -> Iterator[None]:
    """Processes that keep a core busy each, until this one stops them or ends."""
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(10**6))"
    with ExitStack() as stack:
        for _ in range(count):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", spin])).kill)
        yield


def _sampler_steps(job: Job) -> list[Row]:
    if importlib.util.find_spec("optuna") is None:
        return [Row("a step of BayesHDSampler ÷ one of GPSampler", np.nan)]
    import optuna

    from perfhd.integrations.optuna import BayesHDSampler

    def ranges(trial: optuna.Trial) -> float:
        return sum((i + 1) * (trial.suggest_float(name, 0, 1) - 0.1 * i) ** 2 for i, name in enumerate("abcdef"))

    def cell(trial: optuna.Trial) -> float:
        edges = ("0to1", "0to2", "1to2", "0to3", "1to3", "2to3")
        ops = [trial.suggest_categorical(f"op_{edge}", ["a", "b", "c", "d", "none"]) for edge in edges]
        return sum((i + 1) * len(op) * ord(op[0]) for i, op in enumerate(ops))

    def cell_and_cost(trial: optuna.Trial) -> tuple[float, float]:
        return cell(trial), sum("dcba".find(op) + 1 for op in trial.params.values())

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    rows = []
    for objective, n_objectives in ((ranges, 1), (cell, 1), (cell_and_cost, 2)):
        for n_trials in (50, 200) if job.isolated else (12,):
            works = {}
            for name, sampler in {
                "ours": BayesHDSampler(seed=0, device=job.device),
                "GP": optuna.samplers.GPSampler(seed=0),
            }.items():
                study = optuna.create_study(
                    sampler=optuna.samplers.RandomSampler(0), directions=["minimize"] * n_objectives
                )
                study.optimize(objective, n_trials - STEPS)
                study.sampler = sampler
                study.optimize(objective, 1)
                works[name] = partial(study.optimize, objective, STEPS)
            times = interleaved(works, job.repeats)
            what = f"a step of BayesHDSampler ÷ one of GPSampler: {objective.__name__}, {n_trials} trials"
            rows.append(Row(what, times["ours"] / times["GP"], at_most=0.5))
    return rows
