"""The figures' style, the kinds of picture that several notebooks draw, and saving them reproducibly."""

from collections.abc import Iterable, Mapping
from io import BytesIO
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib import rc_params_from_file
from matplotlib.axes import Axes
from matplotlib.collections import Collection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike

STYLE = Path(__file__).with_name("matplotlibrc")
_CYCLE = rc_params_from_file(STYLE, use_default_template=False)["axes.prop_cycle"]
BLUE, RED, GREEN, PINK, ORANGE, SKY, BLACK, GREY = _CYCLE.by_key()["color"]
MARKERS = "osD^vP*X"  # so that colour is never all that tells two series apart
DIVERGING = "RdBu"  # negative is red and positive is blue

_COLOURS = {
    **dict.fromkeys(["BayesHD", "suggest"], BLUE),
    **dict.fromkeys(["PerfHD", "Record", "Gram"], RED),
    "Ridge": GREEN,
    **dict.fromkeys(["Matérn", "Optuna GP"], PINK),
    "LightGBM": ORANGE,
    "CatBoost": SKY,
    **dict.fromkeys(["Stack", "plain GP"], BLACK),
    "GP-NAS": "#7F4F24",
    "Optuna TPE": "#6A3D9A",
    **dict.fromkeys(["regularised", "Optuna NSGA"], "#B2B200"),
    "greedy": "#556B2F",
    **dict.fromkeys(["Parameter count", "random search"], GREY),
}

_NO_DATES: dict[str, dict[str, None]] = {"png": {"Software": None}, "pdf": {"CreationDate": None}}


def use_style() -> None:
    """Draw every later figure in the house style."""
    plt.style.use(STYLE)


def render(figure: Figure, kind: str, dpi: int = 150) -> bytes:
    """The figure as a "png" or "pdf" file. The same figure always gives the same bytes."""
    file = BytesIO()
    figure.savefig(file, format=kind, dpi=dpi, metadata=_NO_DATES[kind])
    return file.getvalue()


def footnote(figure: Figure, text: str, warning: bool = False) -> None:
    """Small print below a finished figure."""
    if figure.legends:  # pin them, or they would follow the saved picture's edge down onto the note
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        for legend in figure.legends:
            legend.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)
    color, weight = (RED, "bold") if warning else ("0.45", "normal")
    figure.text(0.995, -0.005, text, ha="right", va="top", size=7, color=color, weight=weight)


def intervals(ax: Axes, table: pd.DataFrame, color: str = BLUE, **style: Any) -> None:
    """A dot at `mean` and a line from `low` to `high` for each row, top down, as `evaluation.summarise` gives them.

    With a two-level index, the first level names the rows and the second the series drawn within each.
    """
    if table.index.nlevels == 1:
        series = [({"color": color, "marker": "o"}, table)]
    else:
        series = [
            ({"color": f"C{i}", "marker": MARKERS[i % len(MARKERS)], "label": str(name)}, part.droplevel(1))
            for i, (name, part) in enumerate(table.groupby(level=1, sort=False))
        ]
    rows = table.index if table.index.nlevels == 1 else table.index.unique(level=0)
    for i, (look, part) in enumerate(series):
        places = np.arange(len(rows)) if table.index.nlevels == 1 else rows.get_indexer(part.index)
        heights = places + (i - (len(series) - 1) / 2) * 0.6 / len(series)
        ax.hlines(heights, part["low"], part["high"], color=look["color"])
        dots: dict[str, Any] = {"linestyle": "", **look, **style}
        ax.plot(part["mean"], heights, **dots)
    ax.set_yticks(range(len(rows)), map(str, rows))
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.grid(False, axis="y")


def colour(method: str) -> str:
    """The colour that a method has in every figure. Its variants, such as "LightGBM, tuned", share it."""
    return next((colour for name, colour in _COLOURS.items() if method.startswith(name)), GREY)


def band(ax: Axes, table: pd.DataFrame, **style: Any) -> None:
    """A line through `mean` along the index, shaded from `low` to `high`."""
    import seaborn as sns

    ends = table[["low", "mean", "high"]].apply(lambda end: end.fillna(table["mean"])).to_numpy(dtype=float)
    shading = {"errorbar": ("pi", 100), "err_kws": {"alpha": 0.15, "linewidth": 0}, "markeredgewidth": 0}
    sns.lineplot(
        x=table.index.to_numpy().repeat(3), y=ends.ravel(), estimator="median", legend=False, ax=ax, **shading, **style
    )


def curves(ax: Axes, table: pd.DataFrame, ylabel: str = "Kendall's τ") -> None:
    """A `band` for each method, from `evaluation.summarise` by method and size."""
    methods = table.index.unique(level=0)
    for method, color in zip(methods, _distinct_colours(list(map(str, methods))), strict=True):
        marker = MARKERS[list(_COLOURS.values()).index(color) % len(MARKERS) if color != GREY else -1]
        width = 2.4 if method == "BayesHD" else 1.1
        line = {"linewidth": width, "zorder": 2 + width, "linestyle": ":" if _is_variant(str(method)) else "-"}
        band(ax, table.loc[method], color=color, marker=marker, label=str(method), **line)
    log_ticks(ax, table.index.unique(level=1))
    ax.set(xlabel="Training rows", ylabel=ylabel)


def searches(ax: Axes, runs: pd.DataFrame) -> None:
    """For each strategy of a `replay`, the share of its seeds that had reached the goal after so many trainings."""
    finished = runs["trainings"][np.isfinite(runs["trainings"])]
    edge = 1.5 * max(finished, default=10)
    strategies = list(runs["strategy"].unique())
    for strategy, color in zip(strategies, _distinct_colours(strategies), strict=True):
        counts = runs["trainings"][runs["strategy"] == strategy]
        reached = np.sort(counts[np.isfinite(counts)])  # the line stops there, since a search may have given up
        corners = np.append(reached[:1], reached)
        ax.step(corners, np.arange(len(corners)) / len(counts), where="post", color=color, label=strategy)
    log_ticks(ax, [step * 10**power for power in range(6) for step in (1, 3)])
    ax.set(xlim=(1, edge), ylim=(0, 1.02), xlabel="Trainings", ylabel="Share of seeds that reached the goal")


def _is_variant(method: str) -> bool:
    return "," in method


def _distinct_colours(methods: list[str]) -> list[str]:
    """Each method's own colour. One that has none, or would look like an earlier one, gets one that is not in use."""
    owners: dict[tuple[str, bool], str] = {}
    for method in methods:
        if method.startswith(tuple(_COLOURS)):
            owners.setdefault((colour(method), _is_variant(method)), method)
    own = {method: color for (color, _), method in owners.items()}
    palette = list(dict.fromkeys(_COLOURS.values()))
    spare = cycle([color for color in palette if color not in own.values()] or palette)
    return [own.get(method) or next(spare) for method in methods]


def by_method(ax: Axes, table: pd.DataFrame) -> None:
    """`intervals` for a table with a row per method, each in its own colour."""
    for method in table.index:
        intervals(
            ax,
            table[["mean", "low", "high"]].where(pd.Series(table.index == method, table.index), axis=0),
            colour(method),
        )


def log_ticks(ax: Axes, ticks: Iterable[float]) -> None:
    """A logarithmic x axis that is labelled at these values only."""
    ticks = list(ticks)
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{tick / 1000:g}k" if tick >= 1000 else f"{tick:g}" for tick in ticks])
    ax.xaxis.set_minor_locator(NullLocator())


def heatmap(ax: Axes, table: pd.DataFrame, limit: float | None = None, digits: int | None = None) -> Collection:
    """Signed numbers as colours from −limit to +limit, and written out to `digits` places if that is given."""
    import seaborn as sns

    table = table.astype(float)
    limit = limit or table.abs().max(axis=None)
    writing = {"annot": digits is not None, "fmt": f"z.{digits}f", "annot_kws": {"size": 8}}
    sns.heatmap(table, vmin=-limit, vmax=limit, cmap=DIVERGING, cbar=False, yticklabels=True, ax=ax, **writing)
    ax.tick_params(length=0, labelrotation=0)
    return ax.collections[-1]


def diagram(
    ax: Axes,
    boxes: Mapping[str, tuple[Any, ...]],
    arrows: Iterable[tuple[str, ...]],
    vectors: Mapping[str, ArrayLike] | None = None,
) -> None:
    """Boxes on a grid, joined by arrows.

    boxes: name → (column, row, text) or (column, row, text, colour). Row 0 is the top.
    arrows: (from, to) or (from, to, label).
    vectors: name → the first elements of one or several real hypervectors, to draw under that box.
    """
    places = {name: np.array(box[:2], dtype=float) for name, box in boxes.items()}
    outlines = {}
    for name, (column, row, text, *colours) in boxes.items():
        edge = colours[0] if colours else BLUE
        look = {"boxstyle": "round,pad=0.55", "edgecolor": edge, "facecolor": to_rgba(edge, 0.12)}
        outlines[name] = ax.text(column, row, text, ha="center", va="center", bbox=look).get_bbox_patch()
    for start, end, *label in arrows:
        ends = {"patchA": outlines[start], "patchB": outlines[end], "shrinkA": 3, "shrinkB": 3}
        arrow = {"arrowstyle": "-|>", "color": "0.3", **ends}
        ax.annotate("", tuple(places[end]), tuple(places[start]), arrowprops=arrow, zorder=4)  # after the boxes
        if label:
            middle = tuple((places[start] + places[end]) / 2)
            upright = places[start][0] == places[end][0]
            offset, ha, va = ((5, 0), "left", "center") if upright else ((0, 4), "center", "bottom")
            ax.annotate(label[0], middle, offset, textcoords="offset points", ha=ha, va=va, size=8, style="italic")
    (left, top), (right, bottom) = np.min([*places.values()], axis=0), np.max([*places.values()], axis=0)
    ax.set(xlim=(left - 0.5, right + 0.5), ylim=(bottom + 0.5, top - 0.5))
    ax.set_axis_off()
    for name, elements in (vectors or {}).items():
        rows = np.atleast_2d(np.asarray(elements, dtype=float))
        column, row = places[name]
        strip = ax.inset_axes((column - 0.32, row + 0.3, 0.64, 0.07 * min(len(rows) + 1, 4)), transform=ax.transData)
        limit = np.abs(rows).max()
        strip.imshow(rows, cmap=DIVERGING, vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest")
        strip.set_axis_off()
