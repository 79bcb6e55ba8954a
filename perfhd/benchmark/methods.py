"""Every method's time on the same job (PerfHD's Table 2), and the stack's at its paper's settings."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import call

import pandas as pd
from sklearn.base import clone

from perfhd import datasets
from perfhd.benchmark import authors
from perfhd.benchmark.clock import Job, Row, in_new_process, seconds
from perfhd.core.ranker import Ranker
from perfhd.experiments import table1
from perfhd.experiments.scale import Scale

PAPER_STACK = "Stack, paper's settings"
SAMPLE_SHARE = 0.02
SHORT_SECONDS = 5  # longer work is timed only once


def times(job: Job, scale: Scale) -> pd.DataFrame:
    """`fit` and `predict` seconds by method.

    The stack at its paper's settings is scaled up. It fits its members on K inner folds and then on all rows, so one
    inner fold is timed and counted K + 1 times, which flatters it a little. Its `predict` is timed on a sample.
    """
    alone: Callable[..., tuple[float, float]] = in_new_process if job.isolated else call
    found = {name: alone(_time, ranker, job) for name, ranker in table1.rankers(scale).items()}
    members = scale.stack(rounds=scale.paper_rounds, final="average")
    n_inner, n_sample = job.n_train - job.n_train // scale.inner_folds, round(SAMPLE_SHARE * job.n_candidates)
    fit, predict = alone(_time, members, job._replace(n_train=n_inner, n_candidates=n_sample, repeats=1))
    found[PAPER_STACK] = fit * (scale.inner_folds + 1), predict / SAMPLE_SHARE
    return pd.DataFrame(found, index=["fit", "predict"]).T.rename_axis("method")


def table2(job: Job, scale: Scale) -> pd.Series:
    """The seconds of the paper's four baselines, and of PerfHD computed as its authors compute it."""
    baselines = list(table1.rankers(scale).items())[:4]
    found = {name: sum(_time(ranker, job._replace(repeats=1))) for name, ranker in baselines}
    return pd.Series(found | authors.seconds_for(job), name="seconds").rename_axis("method")


def ratios(measured: pd.DataFrame) -> Iterator[Row]:
    """What `times` says of the stack."""
    total = measured.sum(axis=1)
    yield Row("stack at the paper's settings ÷ --method stack", total[PAPER_STACK] / total["Stack"], at_least=8)
    yield Row("stack at the paper's settings ÷ BayesHD", total[PAPER_STACK] / total["BayesHD"], at_least=200)


def _time(ranker: Ranker, job: Job) -> tuple[float, float]:
    X, y, candidates, _ = datasets.simulate(job.n_train, job.n_candidates)
    settings = ranker.get_params()
    ranker.set_params(**{name: getattr(job, name) for name in ("dim", "device") if name in settings})
    if "rounds" in settings:  # too slow to be tried twice, so load the stack's libraries and workers beforehand
        clone(ranker).set_params(rounds=1).fit(X, y)
    fit = _best_if_short(partial(ranker.fit, X, y), job.repeats)
    return fit, _best_if_short(partial(ranker.predict, candidates), job.repeats)


def _best_if_short(work: Callable[[], object], repeats: int) -> float:
    first = seconds(work)
    return min([first, *(seconds(work) for _ in range(repeats - 1 if first < SHORT_SECONDS else 0))])
