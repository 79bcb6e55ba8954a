import math

import numpy as np
import pandas as pd
import pytest

from perfhd import evaluation
from perfhd.experiments import curves, ladder, uncertainty
from perfhd.experiments.ledger import (
    DIRECTION_ONLY,
    INCONCLUSIVE,
    MATCHED,
    NOT_REPRODUCED,
    REPRODUCED,
    UNCHECKABLE,
    Claim,
)
from perfhd.experiments.scale import QUICK


def test_a_row_of_the_ladder_is_the_stack_with_those_settings(simulated):
    X, y, scale = (
        simulated.X[:60],
        simulated.y[:60][["veri"]],
        QUICK._replace(n_splits=1, paper_rounds=5, fast_rounds=4),
    )
    steps = ladder.Ladder(X, y, scale)
    stacks = {
        ladder.WINNER: scale.stack(rounds=5),
        "Average of 5": scale.stack(**ladder.PAPER["Average of 5"]._asdict()),
    }
    direct = evaluation.cross_validate(stacks, X, y, steps.splits).set_index("method").tau
    assert steps.paper().set_index("method").tau[direct.index].tolist() == direct.tolist()
    assert steps.weights().shape == (1, 7)


@pytest.mark.parametrize(
    ("numbers", "verdict"),
    [
        (("score", 0.782, 0.77, 0.76, 0.78, 0.003), REPRODUCED),
        (("score", 0.79, 0.77, 0.76, 0.78, 0.003), NOT_REPRODUCED),
        (("score", 0.77, 0.77, 0.76, 0.78, 0.003, "our settings"), MATCHED),
        (("score", 0.77, 0.77, 0.76, 0.78, 0.003, "our reconstruction"), MATCHED),
        (("score", 0.80, 0.77, 0.76, 0.78, 0.003, "our reconstruction"), UNCHECKABLE),
        (("lead", 0.01, 0.01, 0.005, 0.015), REPRODUCED),
        (("lead", 0.03, 0.01, 0.005, 0.015), DIRECTION_ONLY),
        (("lead", 0.03, 0.0, -0.01, 0.01), NOT_REPRODUCED),
        (("lead", 0.005, 0.0, -0.01, 0.01), INCONCLUSIVE),
        (("lead", 0.0011, 0.0, -0.001, 0.0007), INCONCLUSIVE),
        (("lead", math.nan, -0.02, -0.03, -0.01), NOT_REPRODUCED),
        (("no gain", math.nan, 0.0, -0.002, 0.002), REPRODUCED),
        (("no gain", math.nan, 0.01, 0.005, 0.015), NOT_REPRODUCED),
        (("ratio", 6.9, 4.0), REPRODUCED),
        (("ratio", 6.9, 1.5), DIRECTION_ONLY),
        (("ratio", 1.1, 0.9), NOT_REPRODUCED),
        (("fact", 0.75, 0.7), REPRODUCED),
        (("at least", 8, 7), NOT_REPRODUCED),
        (("out of reach", 62, 150), UNCHECKABLE),
    ],
)
def test_verdicts_follow_the_rule(numbers, verdict):
    assert Claim("", "", "", *numbers).verdict == verdict


def test_rows_needed_interpolates_in_log_size_and_never_extrapolates():
    curve = pd.Series({25: 0.5, 100: 0.7})
    assert curves.rows_needed(curve, 0.6) == pytest.approx(50)
    assert np.isnan([curves.rows_needed(curve, tau) for tau in (0.4, 0.8)]).all()


def test_the_ceiling_by_hand():
    assert uncertainty.ceiling(np.array([0, 0.5, 1.2])) == pytest.approx([1, 0.5, 0])
