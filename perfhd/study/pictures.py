"""The plots of a study. Names from the user's table are drawn as they are written, never as formulas."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from perfhd import evaluation, plots, ranks
from perfhd.core.ranker import Ranker
from perfhd.errors import InputError, option
from perfhd.io.training import Training
from perfhd.search import pareto_front
from perfhd.space import Target
from perfhd.study import trust

if TYPE_CHECKING:
    from perfhd.bayes import BayesHD

MOST_TARGETS = 8  # a panel each
MOST_CHOICES = 24  # rows in a panel of effects


def held_out(ranker: Ranker, training: Training, targets: list[Hashable]) -> Figure:
    """The results against the places that they were given while held out, in five folds."""
    X, y, splits, _ = trust.folds(training, targets, 1, 0)
    places = pd.DataFrame(np.nan, y.index, y.columns)
    for _, split, scores in evaluation.held_out_scores({"": ranker.within(training.space)}, X, y, splits):
        places.iloc[split.test] = 100 * (1 - (ranks.ranks(scores) + 0.5) / len(scores))  # folds' scores do not compare
    with _panels(targets) as (figure, panels):
        for ax, task in panels:
            goal, known = training.space.targets[task], training.y[task][y.index].notna() & places[task].notna()
            ax.scatter(places[task][known], goal.sign * y[task][known], s=14, alpha=0.6, linewidth=0)
            ax.set(
                title="Each run, while held out", xlabel="Predicted percentile in its fold", ylabel=_label(task, goal)
            )
    return figure


def effects(model: "BayesHD", targets: list[Hashable]) -> Figure:
    """The choices of the columns that matter most, with 90% intervals."""
    table, tables = model.effects(), {}
    for task in targets[:MOST_TARGETS]:
        own, sign = table[table.task == task], model.space_.targets[task].sign
        spans = own.groupby("column").effect.transform(np.ptp)
        own = own.loc[spans.sort_values(ascending=False, kind="stable").index]
        ends = own.groupby("column", sort=False).size().cumsum()
        own = own[: max(ends[ends <= MOST_CHOICES], default=MOST_CHOICES)]  # whole columns, if any fits
        labels = [f"{_short(column)} = {_short(choice)}" for column, choice in zip(own.column, own.choice, strict=True)]
        tables[task] = (sign * own[["effect", "low", "high"]]).rename(columns={"effect": "mean"}).set_axis(labels)
    height = 1.2 + 0.2 * max(map(len, tables.values()))
    with _panels(targets, width=5.5, height=height, n_columns=2) as (figure, panels):
        for ax, task in panels:
            plots.intervals(ax, tables[task])
            ax.axvline(0, color=plots.BLACK, linewidth=1)
            ax.set(
                title="Against the column's average choice",
                xlabel=f"Change in {_label(task, model.space_.targets[task])}",
            )
    return figure


def progress(training: Training, targets: list[Hashable]) -> Figure:
    """Each result in the order of the table, and the best so far."""
    with _panels(targets) as (figure, panels):
        for ax, task in panels:
            goal, results = training.space.targets[task], training.y[task].dropna().to_numpy()
            numbers = np.arange(1, len(results) + 1)
            ax.scatter(numbers, goal.sign * results, s=14, color=plots.GREY, linewidth=0)
            ax.step(numbers, goal.sign * np.maximum.accumulate(results), where="post")
            ax.xaxis.set_major_locator(MaxNLocator(integer=True))
            ax.set(
                title=f"Best so far: {goal.sign * results.max():.5g}", xlabel="Finished runs", ylabel=_label(task, goal)
            )
    return figure


def pareto(training: Training, targets: list[Hashable], costs: pd.DataFrame) -> Figure:
    """The first target against each other target and each cost, with the runs that nothing beats on both."""
    gains = pd.concat(
        [training.y[targets].reset_index(drop=True), -costs.drop(columns=targets, errors="ignore")], axis=1
    )
    if gains.shape[1] < 2:
        raise InputError(
            f"A Pareto front needs two things to trade off. Add a target, or a cost with {option('against')}."
        )
    first, *others = gains.columns
    goals = dict.fromkeys(costs, Target(minimize=True)) | dict(training.space.targets)
    with _panels(others) as (figure, panels):
        for ax, other in panels:
            pair = gains[[other, first]].dropna().to_numpy()
            shown = pair * [goals[other].sign, goals[first].sign]
            ax.scatter(shown[:, 0], shown[:, 1], s=14, color=plots.GREY, linewidth=0)
            ax.step(*shown[pareto_front(pair)].T, where="post", marker="o")
            ax.set(
                title="Pareto front of the runs", xlabel=_label(other, goals[other]), ylabel=_label(first, goals[first])
            )
    return figure


@contextmanager
def _panels(
    names: list[Hashable], width: float = 4.2, height: float = 3.2, n_columns: int = 3
) -> Iterator[tuple[Figure, list[tuple[Axes, Hashable]]]]:
    names = names[:MOST_TARGETS]
    n_columns = min(n_columns, len(names))
    n_rows = -(-len(names) // n_columns)
    with plt.style.context([plots.STYLE, {"text.parse_math": False}]):
        figure, axes = plt.subplots(n_rows, n_columns, figsize=(width * n_columns, height * n_rows), squeeze=False)
        plt.close(figure)  # or a notebook would show it twice
        for spare in axes.flat[len(names) :]:
            spare.remove()
        yield figure, list(zip(axes.flat, names, strict=False))


def _label(task: Hashable, goal: Target) -> str:
    return f"{_short(task)}{' (lower is better)' * goal.minimize}"


def _short(name: object) -> str:
    if isinstance(name, float) or pd.isna(name):
        return "blank" if pd.isna(name) else f"{name:.4g}"
    text = str(name)
    return text if len(text) <= 32 else f"{text[:15]}…{text[-16:]}"
