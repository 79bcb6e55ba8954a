"""The benchmark compares like with like. No test here depends on a time."""

from numpy.testing import assert_allclose

from perfhd import PerfHD, hdc
from perfhd.benchmark import authors, peers, report
from perfhd.benchmark.clock import Row


def test_every_peer_computes_perfhds_scores(simulated):
    model = PerfHD(dim=1_000, device="cpu").fit(simulated.X[:50], simulated.y[:50])
    candidates = simulated.X_test[:70]
    for peer in [peers.loop, *peers.batched(), *peers.with_torchhd()]:
        scores = peer(model.codebook_.tokens(candidates), model.codebook_.table, model.memory_)
        assert_allclose(scores, model.predict(candidates), atol=1e-4)


def test_a_missed_or_unmeasured_target_is_said():
    rows = [
        Row("a", 30, at_least=20),
        Row("b", 2, at_most=1.5),
        Row("c", float("nan"), at_least=100),
        Row("d", 1),
        Row("e", [19, 21, 22], at_least=20),
    ]
    assert [report._judge(row, small=False)["met"] for row in rows] == [
        "yes",
        "NO",
        "not measured",
        "",
        "in some tries",
    ]
    assert report._judge(rows[1], small=True)["met"] == ""


def test_the_authors_gram_shifts_each_layer_as_it_scores():
    heads, ratios, memory = hdc.random_vectors(8, 50).split([3, 3, 2])
    vector = hdc.cap((heads[0] * ratios[2]).roll(1) + (heads[1] * ratios[1]).roll(2))
    assert_allclose(authors.gram([[(0, 2), (1, 1)]], heads, ratios, memory)[0], hdc.cosine(vector, memory), atol=1e-6)
