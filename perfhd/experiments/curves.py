"""Learning curves: the peers as a competent user would set them up, and what the curves say."""

import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from perfhd import evaluation
from perfhd.baselines import CatBoost, GPNASEnsemble, LightGBM, Matern, Ridge
from perfhd.core.files import StrPath
from perfhd.core.ranker import Ranker
from perfhd.evaluation.splits import Split
from perfhd.experiments.recipes import Recipe
from perfhd.experiments.scale import Scale
from perfhd.hdc import PerfHD
from perfhd.space import Space, SpaceSource
from perfhd.space.spec import inference

COUNT = "params"


class Count(Ranker):
    """The control that learns nothing: the more parameters, the better."""

    def __init__(self, space: SpaceSource | None = None) -> None:
        self.space = space

    def _fit(self, values: np.ndarray, y: np.ndarray) -> None:
        self.n_tasks_ = y.shape[1]

    def _predict(self, values: np.ndarray) -> np.ndarray:
        return np.tile(values[:, [self.space_.index[COUNT]]], self.n_tasks_)


def peers(tuned: bool) -> dict[str, Ranker]:
    """Each also sees the position-free totals and counts, and any known column."""
    return {
        "Ridge": Ridge(totals=True),
        "Matérn GP": Matern(totals=True),
        "LightGBM": LightGBM(tuned=tuned, totals=True),
        "CatBoost": CatBoost(tuned=tuned, totals=True),
        **({"CatBoost, fixed": CatBoost(tuned=False, totals=True)} if tuned else {}),
    }


def with_count(X: pd.DataFrame, counts: pd.Series) -> tuple[pd.DataFrame, Space]:
    """The architectures beside their parameter counts, and the space in which those are a known column."""
    X = X.assign(**{COUNT: np.asarray(counts, dtype=float)})
    return X, Space.specified(inference.learn(X, known=[COUNT]))


def beside_peers(
    plain: dict[str, Ranker],
    helped: dict[str, Ranker],
    X: pd.DataFrame,
    y: pd.DataFrame | pd.Series,
    counts: pd.Series,
    sizes: list[int],
    n_draws: int,
    cache: StrPath | None = None,
) -> pd.DataFrame:
    """Learning curves on the same training sets. Only the `helped` rankers are told the parameter counts."""
    counted, space = with_count(X, counts)
    tables = []
    for size in sizes:
        splits = evaluation.draws(X, size, n_draws)
        tables.append(evaluation.cross_validate(plain, X, y, splits, cache=cache).assign(size=size))
        tables.append(evaluation.cross_validate(helped, counted, y, splits, space=space, cache=cache).assign(size=size))
    return pd.concat(tables)


def few_rows(X: pd.DataFrame, y: pd.DataFrame, scale: Scale, cache: StrPath | None = None) -> pd.DataFrame:
    """PerfHD beside its rivals and a neural network, on 25 and 50 rows. `overfit` is training less held-out τ."""
    network = MLPRegressor(hidden_layer_sizes=(64,), alpha=1.0, solver="lbfgs", max_iter=200, random_state=0)
    rankers = {
        "PerfHD": PerfHD(dim=scale.dim),
        "Neural network": Recipe(network, "one-hot", "normal scores"),
        "LightGBM": LightGBM(tuned=False),
        "CatBoost": CatBoost(tuned=False),
        "GP-NAS Ensemble": GPNASEnsemble(),
        "Ridge": Ridge(),
    }
    splits = [split for size in (25, 50) for split in evaluation.draws(X, size, scale.n_draws)]
    on_training = [split._replace(test=split.train) for split in splits]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        held_out, training = (evaluation.cross_validate(rankers, X, y, it, cache=cache) for it in (splits, on_training))
    return held_out.assign(size=held_out["n_train"], overfit=training["tau"] - held_out["tau"])


def on_every_row(
    rankers: dict[str, Ranker],
    X: pd.DataFrame,
    train_on: pd.Series,
    score_on: pd.Series,
    splits: list[Split],
    cache: StrPath | None = None,
) -> pd.DataFrame:
    """PINAT's protocol: learn from one result, and be scored against another on every row, the training rows too."""
    splits = [split._replace(test=np.arange(len(X))) for split in splits]
    scored = evaluation.held_out_scores(rankers, X, train_on.to_frame(), splits, cache=cache)
    tables = (
        evaluation.measure(score_on.to_frame(), split, scores).assign(method=name) for name, split, scores in scored
    )
    return pd.concat(tables, ignore_index=True)


def of_rows(X: pd.DataFrame, size: int, n_draws: int) -> list[Split]:
    """Training sets of `size` rows drawn as other papers draw them, so that some may be one network twice."""
    orders = (np.random.default_rng([size, draw]).permutation(len(X)) for draw in range(n_draws))
    return [Split(draw, 0, order[:size], order[size:], 0.0) for draw, order in enumerate(orders)]


def rows_needed(curve: pd.Series, tau: float) -> float:
    """How many rows a learning curve (τ by size) needs to reach `tau`, interpolated in log size; NaN beyond it."""
    return float(np.exp(np.interp(tau, curve.cummax(), np.log(curve.index.to_numpy(dtype=float)), np.nan, np.nan)))


def leads(results: pd.DataFrame, method: str = "BayesHD") -> pd.DataFrame:
    """For each benchmark and size: the best other method, chosen with hindsight, and `method`'s paired lead over it."""
    rows = {}
    for place, part in results.groupby(["benchmark", "size"], sort=False):
        means = part.groupby("method")["tau"].mean()
        peer = means.drop(method).idxmax()
        lead = evaluation.paired(part, peer).loc[method].rename({"mean": "lead"})
        rows[place] = {"best peer": peer, "its τ": means[peer], f"{method}'s τ": means[method], **lead}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["benchmark", "size"])
