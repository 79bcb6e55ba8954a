import numpy as np
import pandas as pd
import pytest

from examples import LOGS, N_TRIALS
from perfhd import Space, Study


def test_once_for_all_is_five_stages_of_four_layers():
    rng = np.random.default_rng(0)
    nets = [
        {
            "wid": None,
            "ks": rng.choice([3, 5, 7], 20).tolist(),
            "e": rng.choice([3, 4, 6], 20).tolist(),
            "d": rng.choice([2, 3, 4], 5).tolist(),
            "r": [224],
        }
        for _ in range(N_TRIALS)
    ]
    study = Study(pd.DataFrame({"net": map(str, nets), "acc": [70 + sum(net["d"]) / 4 for net in nets]}))
    layer = study.space.columns[study.space.index["net.ks[6]"]]
    assert (layer.depth, layer.layer) == ("net.d[1]", 3)
    best = study.search(top=1).net[0]
    assert (best["wid"], best["d"], best["r"], len(best["ks"]), len(best["e"])) == (None, [4] * 5, [224], 20, 20)


def test_answers_come_back_in_the_users_form_and_types():
    assert Study(LOGS / "dict_cell.csv").search(top=1).net[0] == {"k": [7, 7, 7, 7], "e": [6, 6, 6, 6]}
    assert Study(LOGS / "list_cells.csv").search(top=1).kernels[0] == [7, 7, 7, 7]
    best = Study(LOGS / "types.csv").search(top=1).to_dict("records")[0]
    assert [type(best[name]) for name in ("width", "residual", "groups")] == [int, bool, type(None)]


def test_an_item_of_a_list_is_there_whole_or_not_at_all():
    rng = np.random.default_rng(0)
    lengths = rng.integers(2, 5, N_TRIALS)
    layers = [
        [{"op": str(rng.choice(["a", "b"])), "skip": [None, 0][rng.integers(2)]} for _ in range(n)] for n in lengths
    ]
    pairs = [rng.integers(3, size=(n - 1, 2)).tolist() for n in rng.permutation(lengths)]
    picks = Study(pd.DataFrame({"layers": layers, "pairs": pairs, "acc": rng.random(N_TRIALS)})).suggest(count=40)
    assert {tuple(layer) for net in picks.layers for layer in net} == {("op", "skip")}
    assert {len(pair) for net in picks.pairs for pair in net} == {2}


@pytest.mark.parametrize("keys", [(0, 1), ("0", "1"), (0.5, True), ("a.b", "c[0]")], ids=str)
def test_a_dictionarys_keys_come_back_as_they_were(keys):
    X = pd.DataFrame({"weights": [dict(zip(keys, pair, strict=True)) for pair in ((1, 2), (2, 1))]})
    space = Space.learn(X)
    assert repr(space.frame(space.values(X)).weights.tolist()) == repr(X.weights.tolist())
