"""Every method's time on the same job (PerfHD's Table 2), and the stack's at its paper's settings."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from joblib import Parallel, delayed

from perfhd import datasets
from perfhd.base import Ranker
from perfhd.baselines import libraries
from perfhd.bayes import BayesHD
from perfhd.benchmark.clock import Job, Row, seconds
from perfhd.experiments import table1
from perfhd.experiments.scale import Scale

PAPER_STACK = "Stack, paper's settings"
SAMPLE_SHARE = 0.05


def times(job: Job, scale: Scale) -> pd.DataFrame:
    """`fit` and `predict` seconds by method.

    The stack at its paper's settings is scaled up. It fits its members on K inner folds and then on all rows, so one
    inner fold is timed and counted K + 1 times, which flatters it a little. Its `predict` is timed on a sample.
    """
    X, y, candidates, _ = datasets.simulate(job.n_train, job.n_candidates)
    rankers = table1.rankers(scale)
    _warm_up(scale)
    found = {}
    for name, ranker in rankers.items():
        _configure(ranker, job)
        fit = seconds(partial(ranker.fit, X, y))
        repeats = job.repeats if fit < 5 else 1
        fit = min(fit, seconds(partial(ranker.fit, X, y), repeats - 1)) if repeats > 1 else fit
        found[name] = fit, seconds(partial(ranker.predict, candidates), min(repeats, 2))
    members = scale.stack(rounds=scale.paper_rounds, final="average")
    inner, sample = slice(len(X) // scale.inner_folds, None), candidates[: round(SAMPLE_SHARE * len(candidates))]
    fit = seconds(partial(members.fit, X[inner], y[inner])) * (scale.inner_folds + 1)
    found[PAPER_STACK] = fit, seconds(partial(members.predict, sample)) / SAMPLE_SHARE
    return pd.DataFrame(found, index=["fit", "predict"]).T.rename_axis("method")


def ratios(measured: pd.DataFrame) -> Iterator[Row]:
    """What `times` says of the stack."""
    total = measured.sum(axis=1)
    yield Row("stack at the paper's settings ÷ --method stack", total[PAPER_STACK] / total["Stack"], at_least=8)
    yield Row("stack at the paper's settings ÷ BayesHD", total[PAPER_STACK] / total["BayesHD"], at_least=200)


def bayes_at_scale(job: Job) -> Iterator[Row]:
    """BayesHD's error bars on the job, and its fit on ten times the rows."""
    X, y, candidates, _ = datasets.simulate(10 * job.n_train, job.n_candidates)
    model = BayesHD(device=job.device).fit(X[: job.n_train], y[: job.n_train])
    yield Row("BayesHD, predict with return_std (s)", seconds(partial(model.predict, candidates, return_std=True)))
    yield Row(f"BayesHD, fit on {len(X):,} rows (s)", seconds(partial(model.fit, X, y)), at_most=60)


def _configure(ranker: Ranker, job: Job) -> None:
    ranker.set_params(**{name: getattr(job, name) for name in ("dim", "device") if name in ranker.get_params()})


def _warm_up(scale: Scale) -> None:
    """Start the workers and load the libraries, so that no method is charged for that."""
    _load_libraries()
    Parallel(scale.n_jobs)(delayed(_load_libraries)() for _ in range(16))


def _load_libraries() -> None:
    libraries.lightgbm(1, 0), libraries.catboost(0), libraries.xgboost(0)
