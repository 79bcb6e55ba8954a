"""Every method's time on the same job (PerfHD's Table 2), and the stack's at its paper's settings."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import call
from typing import Any

import pandas as pd
from joblib.externals.loky import ProcessPoolExecutor, get_reusable_executor
from sklearn.base import clone

from perfhd import datasets
from perfhd.bayes import BayesHD
from perfhd.benchmark.clock import Job, Row, seconds
from perfhd.core.ranker import Ranker
from perfhd.experiments import table1
from perfhd.experiments.scale import Scale

PAPER_STACK = "Stack, paper's settings"
SAMPLE_SHARE = 0.05
SHORT_SECONDS = 5  # longer work is timed only once


def times(job: Job, scale: Scale) -> pd.DataFrame:
    """`fit` and `predict` seconds by method.

    The stack at its paper's settings is scaled up. It fits its members on K inner folds and then on all rows, so one
    inner fold is timed and counted K + 1 times, which flatters it a little. Its `predict` is timed on a sample.
    """
    alone = _in_new_process if job.isolated else call
    found = {name: alone(_time, ranker, job) for name, ranker in table1.rankers(scale).items()}
    members = scale.stack(rounds=scale.paper_rounds, final="average")
    n_inner, n_sample = job.n_train - job.n_train // scale.inner_folds, round(SAMPLE_SHARE * job.n_candidates)
    fit, predict = alone(_time, members, job._replace(n_train=n_inner, n_candidates=n_sample))
    found[PAPER_STACK] = fit * (scale.inner_folds + 1), predict / SAMPLE_SHARE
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


def _time(ranker: Ranker, job: Job) -> tuple[float, float]:
    X, y, candidates, _ = datasets.simulate(job.n_train, job.n_candidates)
    settings = ranker.get_params()
    ranker.set_params(**{name: getattr(job, name) for name in ("dim", "device") if name in settings})
    if "rounds" in settings:  # too slow to be tried twice, so load the stack's libraries and workers beforehand
        clone(ranker).set_params(rounds=1).fit(X, y)
    fit = _best_if_short(partial(ranker.fit, X, y), job.repeats)
    return fit, _best_if_short(partial(ranker.predict, candidates), job.repeats)


def _best_if_short(work: Callable[[], Any], repeats: int) -> float:
    first = seconds(work)
    return min(first, seconds(work, repeats - 1)) if first < SHORT_SECONDS and repeats > 1 else first


def _in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """Thread pools that one library leaves behind can halve the speed of the next."""
    with ProcessPoolExecutor(max_workers=1) as pool:
        return pool.submit(_then_stop_workers, function, *arguments).result()


def _then_stop_workers(function: Callable[..., Any], *arguments: Any) -> Any:
    result = function(*arguments)
    get_reusable_executor().shutdown()  # or the process waits minutes for joblib's idle workers
    return result
