"""Cells as graphs, in every form that people store."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from examples import LOGS
from perfhd import BayesHD, InputError, PerfHD, Space, Study, datasets, describe, evaluation, hdc
from perfhd.baselines import Ridge
from perfhd.errors import DataWarning
from perfhd.search import Domain
from perfhd.space.model import descriptors, features

OPS = ["conv", "pool", "skip"]
CELLS = {
    "string": {"cell": "string", "nodes": 4, "operations": [*OPS, "none"]},
    "matrix": {"cell": "matrix", "ops": "ops", "nodes": 7, "max_edges": 9, "operations": OPS},
    "genotype": {"cell": "genotype", "nodes": 4, "operations": OPS},
}
SPACES = {form: Space.declare({"choices": {"net": entry}}) for form, entry in CELLS.items()}


def draw(form, n, seed=0):
    return SPACES[form].frame(Domain(SPACES[form]).sample(n, np.random.default_rng(seed)))


def n_convs(X):
    return X.astype(object).map(str).sum(axis=1).str.count("conv").astype(float)


def same(space, X):
    values = space.values(X)
    described = features.of_cells(space, values)
    return len(set(space.keys(values))) == 1 and np.allclose(described, described[0], atol=1e-5)


@given(st.integers(0, 10_000))
def test_renumbering_the_nodes_or_adding_a_dead_end_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    cell = draw("matrix", 1, seed).iloc[0]
    matrix, ops = np.array(cell.net), np.array(cell.ops)
    if len(ops) < 7:
        matrix, ops = np.pad(matrix, (0, 1)), np.append(ops, "pool")
        matrix[rng.integers(len(ops) - 2), -1] = 1
    order = rng.permutation(len(ops))
    other = {"net": matrix[np.ix_(order, order)].tolist(), "ops": ops[order].tolist()}
    assert same(SPACES["matrix"], pd.DataFrame([dict(cell), other]))


def test_two_drawings_of_one_string_are_one_network_and_a_different_order_is_not():
    first = "|conv~0|+|none~0|none~1|+|none~0|pool~1|skip~2|"
    second = "|none~0|+|conv~0|skip~1|+|none~0|none~1|pool~2|"
    swapped = "|pool~0|+|none~0|none~1|+|none~0|conv~1|none~2|"
    assert same(SPACES["string"], pd.DataFrame({"net": [first, second]}))
    assert not same(SPACES["string"], pd.DataFrame({"net": [first, swapped]}))


def test_the_paths_of_a_cell_by_hand():
    space = SPACES["string"]
    values = space.values({"net": ["|conv~0|+|skip~0|conv~1|+|pool~0|none~1|conv~2|"]})
    groups = {group.name: group.numbers[0, 0] for group in features.cell_groups(space, values)}
    only_conv, everything = 0, -1  # paths: conv conv conv, a skip and then conv, and pool
    assert groups["paths within"][[only_conv, everything]] == pytest.approx(np.log1p([2, 3]))
    assert groups["shortest path within"][[only_conv, everything]] == pytest.approx([1 / 2, 1 / 2])
    assert groups["most on a path"][only_conv] == pytest.approx(2 * np.log1p(3))


def test_a_skip_connection_is_an_identity_and_two_of_them_double_the_signal():
    space = SPACES["string"]
    one_conv = [
        "|none~0|+|none~0|none~1|+|conv~0|none~1|none~2|",
        "|skip~0|+|none~0|skip~1|+|none~0|none~1|conv~2|",
        "|conv~0|+|none~0|none~1|+|none~0|skip~1|none~2|",
    ]
    doubled = "|conv~0|+|none~0|skip~1|+|none~0|skip~1|skip~2|"
    assert same(space, {"net": one_conv})
    assert not same(space, {"net": [one_conv[0], doubled]})
    X = draw("string", 40)
    for ranker in (BayesHD(space=space), PerfHD(space=space, dim=500), Ridge(space=space)):
        assert np.ptp(ranker.fit(X, n_convs(X)).predict({"net": one_conv})) < 1e-6


def test_nas_bench_201_has_as_many_networks_as_different_expressions():
    def expression(ops):
        """Each node as a sorted sum of terms, written out."""
        nodes, edges = [("x",)], iter(ops)
        for _ in range(3):
            terms = []
            for source, op in zip(nodes, edges, strict=False):
                terms += source if op == "skip" else [f"{op}({source})"] if source and op != "none" else []
            nodes.append(tuple(sorted(terms)))
        return nodes[-1]

    rows = list(itertools.product(["none", "skip", "3x3", "1x1", "pool"], repeat=6))
    X = pd.DataFrame(rows, columns=[f"op_{source}to{target}" for target in range(4) for source in range(target)])
    space = Space.learn(X)
    pairs = set(zip(space.keys(space.values(X)), map(expression, rows), strict=True))
    assert len(pairs) == len(dict(pairs)) == 5_425  # no key stands for two expressions


def test_a_skip_or_a_cut_may_be_spelt_as_no_training_row_spelt_it():
    spellings = [("skip", "none"), ("identity", "zero"), ("Skip_Connect", "zeroize")]
    assert same(
        SPACES["string"], {"net": [f"|conv~0|+|{cut}~0|{skip}~1|+|pool~0|none~1|conv~2|" for skip, cut in spellings]}
    )


def test_a_skip_in_a_chain_keeps_its_place():
    chains = [["input", "skip", "conv", "output"], ["input", "conv", "skip", "output"]]
    assert not same(SPACES["matrix"], {"net": [np.eye(4, k=1, dtype=int).tolist()] * 2, "ops": chains})


def test_the_cost_does_not_grow_as_the_subsets_of_operations():
    assert descriptors.subsets(32).shape == (32, 2 * 32 + 1)


@pytest.mark.parametrize("form", CELLS)
@pytest.mark.parametrize("ranker", [BayesHD(), PerfHD(dim=2_000), Ridge()], ids=repr)
def test_every_ranker_takes_a_column_of_cells_beside_others_with_no_option(form, ranker):
    X = draw(form, 120).assign(width=np.resize([8, 16], 120))
    ranker.fit(X[:80], (n_convs(X) + X.width / 8)[:80])
    for _, same_width in X[80:].groupby("width"):  # so that only the cells can tell them apart
        assert ranker.score(same_width, n_convs(same_width)) > 0.25


def test_edge_columns_are_the_same_thing_as_strings():
    strings = draw("string", 40)
    columns = (
        SPACES["string"].plain_frame(SPACES["string"].values(strings)).rename(columns=lambda name: f"op_{name[4:]}")
    )
    assert_allclose(*(BayesHD().fit(X, n_convs(strings)).predict(X) for X in (strings, columns)), atol=1e-3)


def test_the_fused_scorer_gives_the_plain_cosines_of_path_n_grams_and_a_file_keeps_them(tmp_path):
    X = draw("genotype", 50)
    model = PerfHD(dim=3_000).fit(X, n_convs(X))
    assert_allclose(model.predict(X), hdc.cosine(model.encode(X), model.memory_)[:, 0], atol=1e-3)
    model.save(tmp_path / "model")
    assert_array_equal(PerfHD.load(tmp_path / "model").predict(X), model.predict(X))


def test_equivalent_cells_stay_on_one_side_of_a_fold():
    X = draw("string", 300)
    keys = SPACES["string"].keys(SPACES["string"].values(X))
    assert len(set(keys)) < len(X.drop_duplicates())
    assert not any(set(keys[split.train]) & set(keys[split.test]) for split in evaluation.folds(X))


@pytest.mark.parametrize("form", [*CELLS, "json"])
def test_suggestions_are_valid_new_and_in_the_form_that_they_came_in(form, tmp_path):
    X = draw("matrix" if form == "json" else form, 30)
    if form == "json":
        X = pd.DataFrame({"net": [json.dumps({"matrix": row.net, "ops": row.ops}) for row in X.itertuples()]})
    X.assign(acc=n_convs(X)).to_csv(tmp_path / "runs.csv", index=False)
    study = Study(tmp_path / "runs.csv")
    batch = study.suggest(count=12)
    values = study.space.values(batch)
    assert list(batch)[: X.shape[1]] == list(X) and study.space.valid(values).all()
    assert len({*study.space.keys(values)} - {*study.space.keys(study.training.runs.values)}) == 12
    for matrix in map(np.array, batch.net if form == "matrix" else []):
        assert matrix.sum() <= 9 and matrix[:-1].any(axis=1).all() and matrix.T[1:].any(axis=1).all()
    (tmp_path / "space.toml").write_text(describe(tmp_path / "runs.csv"))
    assert Space.read(tmp_path / "space.toml").valid(values).all()


@pytest.mark.parametrize(
    ("form", "cell", "message"),
    [
        ("string", "|conv~0|+|conv~0|conv~2|", "cycle"),
        ("string", "|conv~0|+|conv~0|conv", "broken"),
        ("matrix", [[0, 1, 0], [0, 0], [0, 0, 0]], "ragged"),
        ("genotype", "Genotype(normal=__import__('os').getcwd())", "genotype needs"),
    ],
)
def test_a_broken_cell_names_its_row(form, cell, message):
    X = draw(form, 12).astype(object)
    X.at[7, "net"] = cell
    with pytest.raises(InputError, match=f"row 7.*{message}"):
        Study(X.assign(acc=range(12)))


def test_a_cycle_in_a_matrix_is_refused():
    X = pd.DataFrame({"matrix": [[[0, 1, 0], [0, 1, 1], [0, 0, 0]]], "ops": [["input", "conv", "output"]]})
    with pytest.raises(InputError, match="row 0: the matrix has a cycle"):
        Space.learn(X)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("loader", "n_rows", "least"), [(datasets.load_nasbench101, 100, 0.65), (datasets.load_darts, 200, 0.25)]
)
def test_real_cells_are_ranked_from_a_few_rows(loader, n_rows, least, real):
    X, y = real(loader)
    assert BayesHD().fit(X[:n_rows], y[:n_rows]).score(X[n_rows:2_000], y[n_rows:2_000]) > least


def test_a_transposed_matrix_is_refused_with_the_cause():
    with pytest.raises(InputError, match="row .*transpose the matrix"):
        Study(LOGS / "transposed.csv")


def test_the_limit_on_edges_is_inferred_after_pruning():
    cells = draw("matrix", 300)
    cells = cells[cells.ops.map(len) == 6][:30]
    dead_end = np.zeros((7, 7), int)
    dead_end[:5, 5] = 1
    places = np.ix_([0, 1, 2, 3, 4, 6], [0, 1, 2, 3, 4, 6])
    matrices = [dead_end.copy() for _ in range(len(cells))]
    for matrix, pruned in zip(matrices, cells.net, strict=True):
        matrix[places] = pruned
    ops = [[*ops[:-1], "pool", "output"] for ops in cells.ops]
    study = Study(
        pd.DataFrame({"matrix": [it.tolist() for it in matrices], "ops": ops, "acc": n_convs(cells).to_numpy()})
    )
    assert max(np.sum(matrix) for matrix in study.suggest(count=20).matrix) <= 9 < max(map(np.sum, matrices))


def test_a_candidate_with_no_path_through_it_is_never_picked():
    X = draw("string", 20)
    empty = "|none~0|+|none~0|none~1|+|none~0|none~1|none~2|"
    study, candidates = Study(X.assign(acc=-n_convs(X))), pd.DataFrame({"net": [empty, *draw("string", 3, seed=1).net]})
    with pytest.warns(DataWarning, match="only 3"):
        assert empty not in {*study.suggest(candidates, count=4).net, *study.search(candidates, top=4).net}


def test_a_matrix_with_fewer_nodes_belongs_to_a_declared_space():
    space = Space.declare({"choices": {"m": {"cell": "matrix", "nodes": 5, "operations": ["a", "b"], "ops": "ops"}}})
    chain = [[0, 1, 0], [0, 0, 1], [0, 0, 0]]
    table = pd.DataFrame({"m": [chain, chain], "ops": [["input", "a", "output"], ["input", "c", "output"]]})
    assert space.valid(space.values(table)).tolist() == [True, False]


def test_a_declared_string_is_one_cell_though_its_genes_are_named_like_edges():
    space = Space.declare({"choices": {"arch": {"cell": "string", "nodes": 4, "operations": ["none", "conv"]}}})
    assert len(space.cells) == 1
