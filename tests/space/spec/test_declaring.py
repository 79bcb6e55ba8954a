import numpy as np
import pandas as pd
import pytest

from examples import LOGS
from perfhd import InputError, Space, Study
from perfhd.cli import main
from perfhd.search import Domain

SPACE = """
rules = ["embed_dim % heads == 0"]

[targets]
accuracy = "maximize"

[choices]
optimizer = ["sgd", "adam"]
momentum = { low = 0.5, high = 0.99, when = { optimizer = ["sgd"] } }
embed_dim = [192, 256, 384]
heads = [3, 4, 6]
lr = { low = 1e-5, high = 1e-1, log = true }
depth = { low = 1, high = 3 }
"kernel_{1..3}" = { values = [3, 5], depth = "depth" }
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "space.toml").write_text(SPACE)
    return tmp_path


def test_draws_keep_the_rules_the_conditions_the_depth_and_the_scale(folder):
    space = Space.read("space.toml")
    X = space.frame(Domain(space).sample(2_000, np.random.default_rng(0)))
    assert X.eval("embed_dim % heads == 0").all()
    assert (X.momentum.notna() == (X.optimizer == "sgd")).all()
    assert (X.filter(like="kernel").count(axis=1) == X.depth).all()
    assert (X.lr < 1e-3).mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("table", ["", "lr,accuracy\n"])
def test_a_search_starts_from_a_table_with_no_rows(table, folder):
    (folder / "runs.csv").write_text(table)
    assert main(["suggest", "runs.csv", "--space", "space.toml", "-o", "next.csv"]) == 0
    batch = pd.read_csv("next.csv")
    assert len(batch) == 10 and batch.embed_dim.nunique() == 3 and batch.lr.is_unique
    batch.assign(accuracy=80 + batch.depth).to_csv("runs.csv", index=False)
    assert main(["search", "runs.csv", "--space", "space.toml", "-o", "best.csv"]) == 0
    assert pd.read_csv("best.csv").depth[0] == 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("log = true", "lgo = true", "choices.lr: there is no key 'lgo'"),
        ("low = 1e-5", "low = 0", "choices.lr: with log"),
        ('"maximize"', '"?"', "targets.accuracy"),
        ("% heads", "% head", "rules.*'head'"),
        ("embed_dim % heads == 0", "__import__('os').getcwd() == 0", "rules"),
        ('["sgd"] }', '["sdg"] }', "choices.momentum: when"),
        ('depth = "depth"', 'depth = "layers"', "choices.kernel_1: depth"),
        ("[3, 4, 6]", "[]", "choices.heads"),
        ("[choices]", "[choice]", "no key 'choice'"),
        ("[choices]", "[choices", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_file_names_its_key(old, new, message, folder):
    (folder / "space.toml").write_text(SPACE.replace(old, new))
    with pytest.raises(InputError, match=f"space.toml.*{message}"):
        Space.read("space.toml")


def test_search_reaches_a_choice_that_no_row_has_shown():
    space = {"targets": {"acc": "maximize"}, "choices": {"width": [1, 2, 3, 4], "op": ["a", "b"]}}
    runs = pd.DataFrame({"width": [1, 2, 3] * 2, "op": list("aaabbb"), "acc": [1, 2, 3, 1.1, 2.1, 3.1]})
    assert Study(runs, space=space).suggest(count=1).width[0] == 4


def test_describe_never_replaces_an_edited_file_unasked(folder):
    (folder / "runs.csv").write_text("width,acc\n1,2\n2,3\n")
    assert main(["describe", "runs.csv", "-o", "space.toml"]) == 2
    assert (folder / "space.toml").read_text() == SPACE
    assert main(["describe", "runs.csv", "-o", "space.toml", "--overwrite"]) == 0
    assert Space.read("space.toml").names == ["width"]


def listed(choices, **keys):
    space = Space.declare({"choices": choices, **keys})
    return space.frame(Domain(space).listed.X.values)


def test_values_and_names_come_back_as_they_were_written():
    first = listed({"l1": [True], "l2": [0.5], "n_1": [2], "n_2": [2.5], "k_{08..10}": [3]}).to_dict("records")[0]
    assert repr(first) == repr({"l1": True, "l2": 0.5, "n_1": 2, "n_2": 2.5, "k_08": 3, "k_09": 3, "k_10": 3})
    assert listed({"x": {"low": -0.3, "high": 0.3, "step": 0.1}}).x.tolist() == [-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3]
    assert listed({"weights.0": [1]}, nested={"weights": "python"}).weights[0] == {0: 1}


def test_a_long_range_of_whole_numbers_is_listed_in_full():
    assert listed({"n": {"low": 1, "high": 5_000}}).n.tolist() == list(range(1, 5_001))


def test_each_key_of_a_choice_by_hand():
    assert listed({"k": {"values": [3, 5], "optional": True}}).k.fillna(0).tolist() == [3, 5, 0]
    assert listed({"groups": {"values": [8], "none": True}}).groups.tolist() == [8, None]
    assert listed({"n": {"low": 16, "high": 70, "step": 16}}).n.tolist() == [16, 32, 48, 64]
    assert not Space.declare({"choices": {"op": {"values": [0, 1], "ordered": False}}})["op"].numeric
    head = {"values": [8], "depth": "depth", "layer": 2, "filler": 0}
    assert listed({"depth": [1, 2], "head": head}).to_numpy().tolist() == [[1, 0], [2, 8]]
    groups = {"values": [2], "when": {"n": {"low": 2, "high": 3}}}
    assert listed({"n": [1, 2, 3, 4], "groups": groups}).groups.fillna(0).tolist() == [0, 2, 2, 0]
    layers = {"op_{1..2}": ["conv", "skip"], "k_{1..2}": {"values": [3], "when": {"op_#": "conv"}}}
    assert listed(layers).eval("(op_2 == 'conv') == k_2.notna()").all()
    only = {"cell": "string", "nodes": 2, "operations": ["a", "b"], "only": {"0to1": ["b"]}}
    assert listed({"cell": only}).cell.tolist() == ["|b~0|"]


@pytest.mark.parametrize("key", ['rules = ["width % heads == 0"]', 'known = ["synflow"]', 'task = "dataset"'])
def test_a_key_that_has_slipped_below_the_choices_is_refused(key, folder):
    text = (LOGS / "rules_last.toml").read_text().replace('rules = ["width % heads == 0"]', key)
    (folder / "space.toml").write_text(text)
    with pytest.raises(InputError, match=f"move {key.split()[0]} to the top"):
        Space.read("space.toml")


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ({"choices": {"a": [1, 2]}, "rules": ['a == "1"']}, "numbers, which take no quotes"),
        ({"choices": {"k_{1.." + "9" * 30 + "}": [1]}}, "at most 1,000 columns"),
        ({"choices": {"net.a": [1], "net.a.b": [1]}, "nested": {"net": "json"}}, "'net.a.b' does not fit"),
        ({"choices": {"net[0]": [1], "net.b": [1]}, "nested": {"net": "json"}}, "'net.b' does not fit"),
        ({"choices": {"a": {"low": 0, "high": 10**400}}}, "must be a finite number"),
        ({"choices": {"a": [[1, 2]]}}, r"values has \[1, 2\]"),
        ({"choices": {"c": {"cell": "matrix", "nodes": 5, "operations": ["a"]}}}, "choices.c: it needs ops"),
    ],
)
def test_a_declaration_that_cannot_be_is_a_message(declaration, message):
    with pytest.raises(InputError, match=message):
        Space.declare(declaration)


def test_a_list_that_is_longer_than_declared_is_learnt_whole_and_never_offered():
    space = {"choices": {"hidden[{0..1}]": [32, 64]}, "nested": {"hidden": "python"}}
    study = Study(pd.DataFrame({"hidden": [[32, 32], [32, 32, 64], [64, 64]], "acc": [1, 2, 3]}), space=space)
    assert study.training.X.hidden.tolist()[1] == [32, 32, 64] and "1 row(s), from 1" in study.summary
    assert sorted(study.suggest(count=2).hidden) == [[32, 64], [64, 32]]
