"""Pictures of architectures: a vision transformer, and a cell."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from perfhd import plots, vit

_OPERATION_COLOURS = {"3x3": plots.BLUE, "1x1": plots.SKY, "pool": plots.ORANGE, "skip": plots.GREEN}


def transformer(ax: Axes, row: pd.Series) -> None:
    """One of the challenge's ViTs from left to right: each layer's attention heads as dots, and its MLP as a bar."""
    depth = int(row["depth"])
    ax.annotate("", (depth + 0.9, 0), (0.1, 0), arrowprops={"arrowstyle": "-|>", "color": "0.4"}, zorder=0)
    for layer in range(1, depth + 1):
        heads, ratio = int(row[f"heads_{layer}"]), row[f"mlp_ratio_{layer}"]
        dots = ax.scatter([layer - 0.18] * heads, (np.arange(heads) - (heads - 1) / 2) / 3, s=14, color=plots.BLUE)
        bar = ax.bar(layer + 0.15, ratio, 0.3, -ratio / 2, color=plots.ORANGE)
        ax.text(layer, 2.2, f"{heads} · {ratio:g}", ha="center", size=7.5)
    ax.text(0.05, 0, "image\npatches", ha="right", va="center", size=8)
    ax.text(depth + 0.95, 0, "output", va="center", size=8)
    ax.legend([dots, bar], ["attention heads", "MLP ratio"], loc="lower center", ncols=2, borderaxespad=0)
    ax.set(xlim=(-0.9, vit.N_LAYERS + 1.9), ylim=(-3.1, 2.7), xticks=range(1, depth + 1), yticks=[], xlabel="Layer")
    ax.spines[:].set_visible(False)
    ax.grid(False)


def cell(ax: Axes, edges: Mapping[tuple[int, int], str]) -> None:
    """A cell whose operations sit on its edges. The first node is the input, and the last the output."""
    last = max(target for _, target in edges)
    for (source, target), operation in edges.items():
        if operation == "none":
            continue
        colour = next((found for word, found in _OPERATION_COLOURS.items() if word in operation), plots.GREY)
        bend = 0 if target - source == 1 else 0.4 if source % 2 else -0.4
        arrow = {"arrowstyle": "-|>", "color": colour, "shrinkA": 13, "shrinkB": 13, "lw": 1.6}
        ax.annotate("", (target, 0), (source, 0), arrowprops=arrow | {"connectionstyle": f"arc3,rad={bend}"})
        height = -bend * (target - source) / 2 + (0.07 if target - source in (1, last) else -0.16)
        ax.text((source + target) / 2, height, operation, ha="center", color=colour, size=8.5)
    for node in range(last + 1):
        name = {0: "in", last: "out"}.get(node, f"{node:^3}")
        ax.text(node, 0, name, ha="center", va="center", bbox={"boxstyle": "circle", "facecolor": "0.95"})
    ax.set(xlim=(-0.3, last + 0.3), ylim=(-0.65, 0.2 * last + 0.25), aspect="equal")
    ax.set_axis_off()
