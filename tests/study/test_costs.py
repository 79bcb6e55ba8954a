import numpy as np
import pandas as pd
import pytest

from examples import KERNELS, LOGS
from perfhd import InputError, Study, datasets, vit
from perfhd.baselines import Ridge
from perfhd.costs import vit_costs
from perfhd.errors import DataWarning


def test_budgets_that_cannot_be_met_or_worked_out_are_refused(study, grid):
    with pytest.raises(InputError, match="Nothing fits within latency=0.5. The closest architecture has latency=1"):
        study.search(grid, budget={"latency": 0.5})
    with pytest.raises(InputError, match="no cost 'energy'"):
        study.search(budget={"energy": 5})
    with pytest.raises(InputError, match="for ViTs"):
        study.search(budget={"params": 5})
    with pytest.raises(InputError, match="finite"):
        study.search(budget={"width": np.nan})
    with pytest.warns(DataWarning, match="only 27"):
        assert set(study.search(top=50, budget={"width": 64}).Width) == {64}


def test_an_unknown_cost_does_not_fit(study, grid):
    with pytest.warns(DataWarning, match="passed over"):
        found = study.search(grid.assign(latency=grid.latency.where(grid.Width < 256)), budget={"latency": 99})
    assert found.Width.max() < 256


def test_search_of_the_vit_space_returns_valid_vits_that_beat_a_large_sample():
    X, y = datasets.simulate(200, 0)[:2]
    study = Study(X.assign(acc=y.msmt17), ranker=Ridge())
    found = study.search(top=5, budget={"params": 62e6})
    assert len(set(vit.encode(found))) == 5
    assert found.params.tolist() == vit_costs(found[list(vit.COLUMNS)]).params.tolist()
    assert found.params.max() <= 62e6
    sample = vit.sample(20_000, random_state=1)
    assert found.acc_score.min() > study.rank(sample[vit_costs(sample).params <= 62e6]).acc_score.max()


def test_a_budget_on_a_measured_cost_is_learnt_and_most_picks_fit(sampled, truth):
    picks = Study(sampled).search(top=20, budget={"latency": 13})
    assert picks.chance_of_fitting.min() >= 0.949
    really = picks[KERNELS].merge(truth)
    assert (really.latency <= 13).mean() >= 0.9 and really.latency.max() > 12


def test_a_cost_function_sees_a_candidate_as_it_is():
    table = pd.DataFrame({"op": ["conv", "pool"] * 3, "hidden": [[8], [8, 8], [16]] * 2, "acc": range(6)})
    candidates = pd.DataFrame({"op": ["conv", "attention", "mlp", "conv"], "hidden": [[8], [8], [8], [8, 8, 8]]})
    costs = {"price": lambda X: 100 * (X.op == "attention") + X.hidden.map(len) ** 2}
    with pytest.warns(DataWarning):
        found = Study(table).search(candidates, budget={"price": 5}, costs=costs)
    assert sorted(found.op) == ["conv", "mlp"] and found.price.tolist() == [1, 1]


def test_a_cost_that_was_measured_as_infinite_does_not_fit_nor_do_those_like_it():
    table = pd.read_csv(LOGS / "inf_latency.csv")
    for runs in (table, table[:-1]):
        with pytest.warns(DataWarning, match="only 8"):
            assert "full" not in set(Study(runs).search(budget={"latency": 15}).attn)
    assert "full" not in set(Study(table).search(table, top=8, budget={"latency": 15}).attn)


EDGES = ["op_0to1", "op_0to2", "op_1to2", "op_0to3", "op_1to3", "op_2to3"]
PRICES = {"none": 0, "skip": 3, "pool": 1, "conv": 2}


def priced_cells():
    X = pd.DataFrame(np.random.default_rng(0).choice(list(PRICES), (60, 6)), columns=EDGES).assign(op_0to3="conv")
    return X, {"acc": (X != "none").sum(axis=1), "latency": X.map(PRICES.get).sum(axis=1)}


@pytest.mark.parametrize("as_string", [False, True])
def test_a_learnt_cost_counts_the_skips_and_dead_branches_that_change_no_result(as_string):
    X, results = priced_cells()
    strings = pd.DataFrame({"cell": ["|{}~0|+|{}~0|{}~1|+|{}~0|{}~1|{}~2|".format(*row) for row in X.to_numpy()]})
    picks = Study((strings if as_string else X).assign(**results)).search(top=10, budget={"latency": 9.5})
    written = picks.cell if as_string else picks[EDGES].sum(axis=1)
    really = sum(price * written.str.count(name) for name, price in PRICES.items())
    assert really.max() <= 9
    assert (picks.latency_predicted - really).abs().max() < 0.5


def test_a_cut_costs_the_same_however_it_is_written_and_the_cheapest_drawing_stands_for_its_twins():
    X, results = priced_cells()
    study, blank = Study(X.assign(**results)), X.replace("none", np.nan)
    named, unnamed = (study.search(it, budget={"latency": 9.5}).latency_predicted for it in (X, blank))
    assert named.tolist() == unnamed.tolist()
    other = Study(blank.assign(**results)).search(X, budget={"latency": 9.5})
    assert other.latency_predicted.tolist() == named.tolist()
    twins = pd.DataFrame([["none", "none", op, "conv", op, op] for op in ("skip", "none")], columns=EDGES)
    assert study.pareto(twins, against="latency").op_1to2.tolist() == ["none"]
