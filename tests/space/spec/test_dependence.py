import numpy as np
import pandas as pd
import pytest

from examples import LOGS
from perfhd import InputError, Space, Study
from perfhd.search import Domain


def test_picks_are_complete_and_keep_what_every_row_keeps():
    assert Study(LOGS / "unlogged_choice.csv").suggest().lr.notna().all()
    assert Study(LOGS / "divisible.csv").search().eval("embed_dim % heads == 0").all()
    assert (Study(LOGS / "onehot.csv").search(top=9).filter(like="resnet").sum(axis=1) == 1).all()
    table = pd.read_csv(LOGS / "divisible.csv").eval("ffn_dim = 4 * embed_dim")
    assert Study(table).search().eval("ffn_dim == 4 * embed_dim").all()


def table_and_picks(name, count=4, **options):
    study = Study(LOGS / name, **options)
    return study.table, pd.concat([study.suggest(count=count), study.search(top=count)])


@pytest.mark.parametrize(
    ("name", "together"),
    [
        ("derived_measure.csv", ["width", "cache_mb"]),
        ("dashed_layers.csv", ["n_hidden", "hidden"]),
        ("ratio_rounded.csv", ["width", "table_kb"]),
        ("ratio_missed.csv", ["batch_size", "lr"]),
    ],
)
def test_a_column_that_others_fix_is_offered_only_as_the_table_has_it(name, together):
    table, picks = table_and_picks(name, count=3)
    assert set(map(tuple, picks[together].to_numpy())) <= set(map(tuple, table[together].to_numpy()))


def test_shares_add_up_to_one_even_if_the_table_rounded_them():
    shares = ["web_share", "code_share", "books_share"]
    _, picks = table_and_picks("shares_sum_to_one.csv", minimize="loss", feature=shares)
    assert picks[shares].sum(axis=1).tolist() == pytest.approx([1] * 8)
    rounded = pd.DataFrame(np.random.default_rng(0).dirichlet([2] * 4, 30).round(3), columns=list("abcd"))
    space = Space.learn(rounded)
    assert space.rules == ("0.999 <= a + b + c + d <= 1.001",) and space.valid(space.values(rounded)).all()
    assert Domain(space).sample(50, np.random.default_rng(0)).sum(axis=1) == pytest.approx(1)


def test_every_row_keeps_the_rule_for_a_ratio_that_was_rounded():
    table = pd.DataFrame({"lr": np.random.default_rng(0).uniform(0.1, 1, 30).round(3)})
    table["dropout"] = (table.lr / 3).round(3)
    space = Space.learn(table)
    assert len(space.rules) == 1 and space.valid(space.values(table)).all()


TOTALS = {
    "widths": ([32, 64, 128], sum),
    "a name": (["attn", "conv", "skip"], lambda layers: layers.count("attn")),
    "all but a name": (["attn", "conv", "skip"], lambda layers: len(layers) - layers.count("skip")),
}


@pytest.mark.parametrize("kind", TOTALS)
def test_a_total_over_lists_of_any_length_is_kept(kind):
    (options, total), rng = TOTALS[kind], np.random.default_rng(0)
    lists = pd.Series([rng.choice(options, rng.integers(1, 5)).tolist() for _ in range(30)])
    space = Space.learn(pd.DataFrame({"net": lists, "amount": lists.map(total)}))
    drawn = space.frame(Domain(space).sample(100, rng))
    assert drawn.amount.tolist() == drawn.net.map(total).tolist() and drawn.net.map(len).nunique() == 4


def test_a_column_that_only_the_last_rows_have_does_not_fix_the_others():
    table = independent(np.random.default_rng(0), 60)
    space = Space.learn(table.assign(size=(table.a * 1000 + table.b).where(table.index >= 25)))
    assert [rule.split()[0] for rule in space.rules] == ["size"]


def independent(rng, n_rows):
    choices = {"a": [1, 2, 4], "b": [16, 32, 64, 128], "c": list("xy"), "d": [0.1, 0.2, 0.3], "e": list("pqrstu")}
    table = pd.DataFrame({name: rng.choice(values, n_rows) for name, values in choices.items()})
    return table.assign(width=rng.integers(64, 900, n_rows), lr=10 ** rng.uniform(-5, -1, n_rows))


DERIVED = {
    "a ratio": lambda X: X.b / 3,
    "a measured size": lambda X: (X.b**1.5).round(1),
    "a size of two choices": lambda X: X.a * X.b**0.5,
    "a label": lambda X: X.c + "-" + X.a.astype(str),
    "a sum": lambda X: X.a + X.b,
    "a multiple of a range, rounded to eight": lambda X: (2.67 * X.width + 4) // 8 * 8,
}


@pytest.mark.parametrize("kind", DERIVED)
def test_whatever_is_drawn_keeps_a_derived_column_as_its_table_did(kind):
    table = independent(np.random.default_rng(0), 60)
    space = Space.learn(table.assign(derived=DERIVED[kind]))
    drawn = space.frame(Domain(space).sample(200, np.random.default_rng(0)))
    assert len(space.rules) == 1 and drawn.a.nunique() == 3 and drawn.b.nunique() == 4
    assert drawn.derived.tolist() == pytest.approx(DERIVED[kind](drawn).tolist())


@pytest.mark.parametrize("n_rows", [8, 15, 40])
def test_independent_columns_seldom_get_a_rule_however_often_their_rows_are_repeated(n_rows):
    tables = (independent(np.random.default_rng([n_rows, seed]), n_rows) for seed in range(40))
    assert sum(bool(Space.learn(pd.concat([table] * 3)).rules) for table in tables) <= 2


def test_a_search_that_has_settled_on_one_pair_of_choices_is_not_held_to_it():
    pairs = [*zip("abcdefgh", "stuvwxyz", strict=True), *[("a", "s")] * 30]
    assert Space.learn(pd.DataFrame(pairs, columns=["op", "act"]).assign(lr=np.geomspace(1e-4, 1, 38))).rules == ()


def test_a_label_for_each_architecture_is_asked_about():
    with pytest.raises(InputError, match="'variant' a choice, or a label.*ignore='variant'"):
        Study(LOGS / "label_of_choices.csv")
    picks = Study(LOGS / "label_of_choices.csv", ignore="variant").suggest(count=2)
    assert sorted(picks.encoder + " " + picks.pooling) == ["mixer attn", "tcn attn"]
