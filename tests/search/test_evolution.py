import numpy as np
import pandas as pd
import pytest

from examples import domain_of, rows_of
from perfhd import vit
from perfhd.costs import vit_costs
from perfhd.search.evolution import Effort, explore


@pytest.mark.parametrize("limit", [50, 60, 90])
def test_evolution_solves_a_knapsack_as_dynamic_programming_does(limit):
    rng = np.random.default_rng(limit)
    gain, weight = np.sort(rng.random((24, 3))), np.sort(rng.integers(1, 8, (24, 3)))
    weight[:, 0] = 2  # so that 48 is the least, far below any random draw
    best = {0: 0.0}
    for gains, weights in zip(gain, weight, strict=True):
        steps = sorted((w + dw, g + dg) for w, g in best.items() for dw, dg in zip(weights, gains, strict=True))
        best = {w: g for w, g in steps if w <= limit}

    def total(table, values):
        return table[np.arange(24), values.astype(int)].sum(axis=1)

    domain = domain_of(pd.DataFrame({f"x_{j}": [0, 1, 2] for j in range(24)}))
    gains, violation = (
        lambda X: total(gain, X.values)[:, None],
        lambda X: np.maximum(total(weight, X.values) - limit, 0),
    )
    found = explore(domain, gains, violation, Effort(), rng).values
    assert len(rows_of(found)) == len(found)
    assert total(weight, found).max() <= limit
    assert total(gain, found).max() == pytest.approx(max(best.values()))


def test_when_nothing_fits_evolution_returns_the_cheapest():
    domain = domain_of(vit.sample(100))
    found, _ = explore(
        domain,
        None,
        lambda X: vit_costs(domain.space.frame(X.values)).params.to_numpy(),
        Effort(),
        np.random.default_rng(0),
    )
    assert vit.encode(domain.space.frame(found[:1])) == ["j" + "331" * 10 + "000000"]
