import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from perfhd import plots


@pytest.fixture
def ax():
    with plt.rc_context():
        plots.use_style()
        figure, ax = plt.subplots()
        yield ax
        plt.close(figure)


@pytest.mark.parametrize("kind", ["png", "pdf"])
def test_the_same_picture_gives_the_same_bytes_and_no_date(kind):
    def draw():
        figure, ax = plt.subplots()
        ax.plot([1, 3, 2])
        plt.close(figure)
        return plots.render(figure, kind)

    assert draw() == draw()
    assert b"CreationDate" not in draw()


def test_each_dot_sits_on_the_row_of_its_name_even_if_a_series_lacks_one(ax):
    index = pd.MultiIndex.from_tuples([("b", "x"), ("a", "x"), ("a", "y")])
    plots.intervals(ax, pd.DataFrame({"mean": [1, 2, 3], "low": 0, "high": 4}, index=index))
    names = [label.get_text() for label in ax.get_yticklabels()]
    dots = {(names[round(y)], line.get_label()): x for line in ax.lines for x, y in line.get_xydata()}
    assert dots == {("b", "x"): 1, ("a", "x"): 2, ("a", "y"): 3}
    assert ax.yaxis_inverted()
    assert len({line.get_marker() for line in ax.lines}) == 2


def test_a_heatmap_is_centred_on_zero_and_leaves_blanks_unwritten(ax):
    image = plots.heatmap(ax, pd.DataFrame([[-0.001, 3.0], [np.nan, -1.0]]), digits=1)
    assert image.get_clim() == (-3, 3)
    assert [text.get_text() for text in ax.texts] == ["0.0", "3.0", "-1.0"]


def test_an_arrow_runs_between_its_boxes_without_entering_them(ax):
    plots.diagram(ax, {"a": (0, 0, "first box"), "b": (1, 0, "second box")}, [("a", "b")])
    ax.figure.canvas.draw()
    first, second, arrow = ax.texts
    span = arrow.arrow_patch.get_window_extent()
    assert first.get_bbox_patch().get_window_extent().x1 <= span.x0 < span.x1
    assert span.x1 <= second.get_bbox_patch().get_window_extent().x0


def test_every_curve_looks_different_and_known_methods_keep_their_colours(ax):
    methods = ["mine", "BayesHD", "yours", "Ridge", "RidgeCV", "Ridge, raw", 7]
    index = pd.MultiIndex.from_product([methods, [10, 20]])
    plots.curves(ax, pd.DataFrame({"mean": 0.5, "low": 0.4, "high": 0.6}, index=index), ylabel="ρ")
    colours = {line.get_label(): line.get_color() for line in ax.lines}
    assert colours["BayesHD"] == plots.BLUE
    assert colours.pop("Ridge, raw") == colours["Ridge"] == plots.GREEN  # a variant is dotted instead
    assert len(set(colours.values())) == 6
    assert ax.get_ylabel() == "ρ"


def test_a_search_that_gave_up_never_joins_those_that_reached_the_goal(ax):
    runs = pd.DataFrame({"strategy": ["mine"] * 4 + ["random search"], "trainings": [8, 2, np.inf, 4, 20]})
    plots.searches(ax, runs)
    mine, random = ax.lines
    points = mine.get_xydata()
    assert points[points[:, 0] <= ax.get_xlim()[1]].tolist() == [[2, 0], [2, 0.25], [4, 0.5], [8, 0.75]]
    assert mine.get_color() != random.get_color() == plots.GREY
