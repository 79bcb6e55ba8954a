"""The figures' style, the kinds of picture that several notebooks draw, and saving them reproducibly."""

from collections.abc import Iterable, Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import NullLocator

BLUE, RED, GREEN, PINK, ORANGE, SKY, BLACK, GREY = (f"C{i}" for i in range(8))
MARKERS = "osD^vP*X"  # so that colour is never all that tells two series apart
DIVERGING = "RdBu"  # negative is red and positive is blue

STYLE = Path(__file__).with_name("matplotlibrc")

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


def band(ax: Axes, table: pd.DataFrame, **style: Any) -> None:
    """A line through `mean` along the index, shaded from `low` to `high`."""
    (line,) = ax.plot(table.index, table["mean"], **style)
    ax.fill_between(table.index, table["low"], table["high"], color=line.get_color(), alpha=0.15, linewidth=0)


def log_ticks(ax: Axes, ticks: Iterable[float]) -> None:
    """A logarithmic x axis that is labelled at these values only."""
    ticks = list(ticks)
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{tick / 1000:g}k" if tick >= 1000 else f"{tick:g}" for tick in ticks])
    ax.xaxis.set_minor_locator(NullLocator())


def heatmap(ax: Axes, table: pd.DataFrame, limit: float | None = None, digits: int | None = None) -> AxesImage:
    """Signed numbers as colours from −limit to +limit, and written out to `digits` places if that is given."""
    cells = table.to_numpy(dtype=float)
    limit = limit or np.nanmax(np.abs(cells))
    image = ax.imshow(cells, cmap=DIVERGING, vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest")
    ax.set_xticks(range(cells.shape[1]), map(str, table.columns))
    ax.set_yticks(range(cells.shape[0]), map(str, table.index))
    ax.set(xlabel=table.columns.name or "", ylabel=table.index.name or "")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    for (row, column), cell in np.ndenumerate(cells):
        if digits is not None and np.isfinite(cell):
            ink = "white" if abs(cell) > 0.6 * limit else "black"
            ax.text(column, row, f"{cell:z.{digits}f}", ha="center", va="center", color=ink, fontsize=8)
    return image


def diagram(ax: Axes, boxes: Mapping[str, tuple[Any, ...]], arrows: Iterable[tuple[str, ...]]) -> None:
    """Boxes on a grid, joined by arrows.

    boxes: name → (column, row, text) or (column, row, text, colour). Row 0 is the top.
    arrows: (from, to) or (from, to, label).
    """
    places = {name: np.array(box[:2], dtype=float) for name, box in boxes.items()}
    outlines = {}
    for name, (column, row, text, *colour) in boxes.items():
        edge = colour[0] if colour else BLUE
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
