import numpy as np
import pandas as pd

from examples import LOGS
from perfhd import Space, Study
from perfhd.search import Domain


def test_a_column_that_exists_only_above_a_threshold_is_blank_below_it():
    study = Study(LOGS / "threshold_condition.csv", minimize="value")
    drawn = study.space.frame(Domain(study.space).sample(500, np.random.default_rng(0)))
    for picks in (study.suggest(count=4), drawn):
        assert (picks.params_groups.notna() == (picks.params_n > 50)).all()


def test_a_condition_that_was_only_inferred_erases_nothing_and_a_stated_one_does():
    X = pd.DataFrame({"optimizer": ["sgd", "adam"] * 6, "momentum": [0.9, np.nan, 0.5, np.nan] * 3})
    choices = {"optimizer": ["sgd", "adam"], "momentum": {"values": [0.5, 0.9], "when": {"optimizer": "sgd"}}}
    inferred, declared = Space.learn(X), Space.declare({"choices": choices})
    assert inferred["momentum"].when.choices == ("sgd",)
    candidate = {"optimizer": ["adam"], "momentum": [0.9]}
    np.testing.assert_array_equal([space.values(candidate)[0, 0] for space in (inferred, declared)], [0.9, np.nan])


def test_once_for_alls_proxyless_form_has_six_stages_and_the_last_one_block():
    rng = np.random.default_rng(0)
    nets = [
        {
            "ks": rng.choice([3, 5, 7], 21).tolist(),
            "e": rng.choice([3, 6], 21).tolist(),
            "d": rng.choice([2, 3, 4], 6).tolist(),
        }
        for _ in range(40)
    ]
    study = Study(pd.DataFrame({"net": nets, "acc": [70 + sum(net["d"][:5]) / 4 for net in nets]}))
    assert [(study.space[f"net.ks[{i}]"].depth, study.space[f"net.ks[{i}]"].layer) for i in (19, 20)] == [
        ("net.d[4]", 4),
        ("net.d[5]", 1),
    ]
    assert {(len(net["ks"]), len(net["e"]), net["d"][5]) for net in study.suggest().net} == {(21, 21, 2)}


def test_padding_among_names_is_written_back():
    X = pd.DataFrame({"depth": [1, 2] * 4, "op_1": list("abbaabba"), "op_2": ["pad", "a", "pad", "b"] * 2})
    space = Space.learn(X)
    assert space.choices["op_#"] == ("a", "b") and space.including(X) == space
    assert space.frame(space.values(X)).op_2.tolist() == X.op_2.tolist()


def test_a_list_of_depths_may_end_in_one_that_is_always_blank():
    table = pd.DataFrame({"net": ['{"d": [2, nan], "ks": [5, 7, 3]}', '{"d": [1, nan], "ks": [3, 7, 3]}']})
    assert Space.learn(table)["net.ks[1]"].depth == "net.d[0]"


def test_a_key_of_a_layer_follows_that_layers_type():
    rng, kinds = np.random.default_rng(0), [{"type": "conv", "k": 3}, {"type": "conv", "k": 5}, {"type": "pool"}]
    space = Space.learn(pd.DataFrame({"layers": [rng.choice(kinds, rng.integers(1, 4)).tolist() for _ in range(60)]}))
    listed = space.frame(Domain(space).listed.X.values).layers
    assert len(listed) == 3 + 9 + 27 and all(layer in kinds for layers in listed for layer in layers)
