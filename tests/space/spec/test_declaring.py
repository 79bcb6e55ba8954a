import numpy as np
import pandas as pd
import pytest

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
