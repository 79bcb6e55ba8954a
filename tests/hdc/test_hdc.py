import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from perfhd import InputError, PerfHD, evaluation, hdc, ranks, vit
from perfhd.hdc.backends import fused, tiled
from perfhd.space import Space

VARIANTS = [(encoding, combine) for encoding in ("record", "gram") for combine in ("sum", "product")]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))]


def test_the_operations_by_hand():
    a, b = torch.tensor([1.0, -1, 0.5, 2]), torch.tensor([-1.0, -1, 0.25, 0])
    assert hdc.bind(a, b).tolist() == [-1, 1, 0.125, 0]
    assert hdc.cap(hdc.bundle(a, b)).tolist() == [0, -1, 0.75, 1]
    assert hdc.bipolarise(a).tolist() == [1, -1, 1, 1]
    assert hdc.permute(a).tolist() == [2, 1, -1, 0.5]
    assert hdc.cosine(a, torch.stack([a, -3 * a])).tolist() == pytest.approx([1, -1])


def test_an_item_is_recalled_from_a_bundle_of_bindings():
    items = hdc.item_memory(["heads", "ratio", "many", "few"], 2_000)
    record = hdc.bundle(hdc.bind(items["heads"], items["many"]), hdc.bind(items["ratio"], items["few"]))
    assert hdc.recall(hdc.bind(record, items["ratio"]), items) == "few"


@pytest.mark.parametrize(("encoding", "combine"), VARIANTS)
def test_eight_dimensions_follow_the_papers_formula(encoding, combine):
    X = pd.DataFrame({"heads_1": [10, 12], "ratio_1": [4, 3], "heads_2": [12, np.nan], "ratio_2": [4, np.nan]})
    generator = torch.Generator().manual_seed(5)
    (h10, h12), (r3, r4), layers = (hdc.random_vectors(2, 8, generator) for _ in range(3))

    def layer(i, heads, ratio):
        fields = heads + ratio if combine == "sum" else heads * ratio
        return layers[i] * fields if encoding == "record" else fields.roll(i + 1)

    expected = torch.stack([layer(0, h10, r4) + layer(1, h12, r4), layer(0, h12, r3)]).clamp(-1, 1)
    book = hdc.codebook(Space.learn(X), encoding, combine, dim=8, seed=5)
    assert_allclose(hdc.encode(book.tokens(X), book.table), expected, atol=4 * 0.5 / book.steps)


@pytest.mark.parametrize(("encoding", "combine"), VARIANTS)
def test_swapping_layers_or_changing_a_field_changes_the_vector(encoding, combine):
    X = vit.decode(["j" + start + "221" * 8 + "000000" for start in ("111331", "331111", "121331")])
    book = hdc.codebook(Space.learn(vit.sample(50)), encoding, combine, dim=4_000)
    first, *others = hdc.encode(book.tokens(X), book.table)
    assert hdc.cosine(first, torch.stack(others)).max() < 0.99


def test_the_default_table_has_the_released_codes_72_nearly_orthogonal_rows():
    dim = 20_000
    items = hdc.codebook(Space.learn(vit.sample(50)), dim=dim).table[1:]
    assert len(items) == 72
    # Items that share one U(−1, 1) factor have a spread of √(9/5)/√D.
    assert hdc.cosine(items, items).fill_diagonal_(0).abs().max() < 6 * 1.35 / dim**0.5


@st.composite
def spaces(draw):
    """Architectures of numbers, names and blanks."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    n, n_layers = draw(st.sampled_from([1, 7, 400])), draw(st.integers(1, 20))
    options = {"width": [8, 16, 24, np.nan], "op": np.array(["conv", "none", None], dtype=object)}
    layers = {f"{field}_{i}": rng.choice(values, n) for field, values in options.items() for i in range(n_layers)}
    return pd.DataFrame(layers | {"stem": rng.normal(size=n)})


@given(
    spaces(),
    st.sampled_from(VARIANTS),
    st.sampled_from([1, 7, 511, 512, 1_537]),
    st.integers(1, 11),
    st.sampled_from(["cap", "sign"]),
)
def test_the_fused_and_tiled_sums_equal_the_plain_ones(X, variant, dim, n_tasks, squash):
    book = hdc.codebook(Space.learn(X), *variant, dim=dim)
    tokens, probes, weights = book.tokens(X), hdc.random_vectors(n_tasks, dim), hdc.random_vectors(len(X), n_tasks)
    vectors = hdc.encode(tokens, book.table, squash)
    for sums in (fused, tiled):
        # The fused scorer rounds the probes to at least 11 bits.
        assert_allclose(sums.Scorer(book, probes, squash)(tokens), hdc.cosine(vectors, probes), atol=2**-11 / dim**0.5)
        assert_array_equal(sums.inner_products(tokens, book, squash), vectors.double() @ vectors.double().T)
        assert_allclose(sums.weighted_sum(tokens, book, weights, squash), hdc.train(vectors, weights), atol=1e-3)


def test_the_fused_scorer_cannot_overflow():
    X = pd.DataFrame({f"c_{i}": [0, 1] for i in range(31)})
    book = hdc.codebook(Space.learn(X), dim=1_024)
    saturated = hdc.Codebook(book.layout, torch.full_like(book.integers, book.steps), book.steps)
    assert_allclose(fused.Scorer(saturated, torch.ones(1, 1_024))(book.tokens(X)), 1)


def test_reduced_precision_keeps_the_ranking(simulated):
    model = PerfHD(dim=10_000).fit(simulated.X, simulated.y)
    plain = hdc.cosine(model.encode(simulated.X_test), model.memory_).numpy()
    assert min(map(ranks.kendall_tau, plain.T, model.predict(simulated.X_test).T, strict=True)) >= 0.9995


def test_the_tiled_sums_leave_no_tensor_on_the_cpu():
    X = vit.sample(20)
    book = hdc.codebook(Space.learn(X), dim=3_000)
    tokens, away = book.tokens(X), hdc.Codebook(book.layout, book.integers.to("meta"), book.steps)
    memory = tiled.weighted_sum(tokens, away, tiled.inner_products(tokens, away)[:, :3])
    scores = tiled.cosine(tokens, away, memory)
    assert (scores.device.type, scores.shape) == ("meta", (20, 3))


@pytest.mark.parametrize("device", DEVICES)
def test_the_gpu_path_gives_the_fused_paths_model(simulated, monkeypatch, device):
    X, y = simulated.X[:80], simulated.y[:80]
    expected = PerfHD(dim=2_000, device="cpu").fit(X, y).predict(simulated.X_test)
    monkeypatch.setattr(PerfHD, "_backend", tiled)
    monkeypatch.setattr(tiled, "TILE_ROWS", 300)
    assert_allclose(PerfHD(dim=2_000, device=device).fit(X, y).predict(simulated.X_test), expected, atol=2e-5)


def test_retraining_on_inner_products_is_retraining_on_the_vectors(simulated):
    X, y = simulated.X[:60], simulated.y[:60].to_numpy()
    model = PerfHD(dim=1_000, epochs=5, tol=0).fit(X, y)
    vectors, weights = model.encode(X).double(), torch.tensor(ranks.rank_weights(y))
    memory = hdc.train(vectors, weights)
    for epoch in range(5):
        predicted = torch.tensor(ranks.rank_weights(hdc.cosine(vectors, memory)))
        memory += 0.8**epoch * hdc.train(vectors, weights - predicted)
    assert_allclose(model.memory_, memory, atol=1e-4)


def test_schedules_by_hand():
    assert hdc.schedule(3, 1, 0.8) == pytest.approx([1, 0.8, 0.64])
    assert hdc.schedule(3, 0.6, "linear") == pytest.approx([0.6, 0.4, 0.2])


def test_retraining_helps_stops_at_its_threshold_and_keeps_a_history(simulated):
    X, y, X_test, y_test = simulated
    model = PerfHD(dim=4_000).fit(X, y)
    taus = model.history_.groupby("epoch").tau.mean()
    assert taus.iloc[-1] > taus.iloc[0] + 0.1
    first, *_, last = model.staged_predict(X_test)
    assert_array_equal(first, PerfHD(dim=4_000, epochs=0).fit(X, y).predict(X_test))
    assert_array_equal(last, model.predict(X_test))
    assert PerfHD(dim=4_000, tol=2).fit(X, y).history_.epoch.max() == 0


def test_eq_2_as_printed_ranks_backwards(simulated):
    X, y, X_test, y_test = simulated
    assert PerfHD(dim=4_000, weights="printed").fit(X, y).score(X_test, y_test) < 0


def test_scores_are_exactly_the_same_for_any_batch_or_thread_count(simulated):
    X, y, X_test, _ = simulated
    model, threads = PerfHD(dim=3_000).fit(X, y), torch.get_num_threads()
    assert_array_equal(model.predict(X_test[:3]), model.predict(X_test)[:3])
    try:
        torch.set_num_threads(threads + 1)
        assert_array_equal(PerfHD(dim=3_000).fit(X, y).predict(X_test), model.predict(X_test))
    finally:
        torch.set_num_threads(threads)


@pytest.mark.parametrize(
    "setting",
    [
        {"device": "cuda:99"},
        {"device": "gpu"},
        {"dim": 0},
        {"dim": 1e5},
        {"dim": 10**9},
        {"encoding": "ngram"},
        {"decay": 2},
    ],
)
def test_a_bad_setting_is_named(simulated, setting):
    with pytest.raises(InputError, match=f"(?i){next(iter(setting))}"):
        PerfHD(**setting).fit(simulated.X, simulated.y)


def test_the_default_reaches_the_papers_level_on_the_real_data(vimer_ufo):
    assert evaluation.cross_validate({"record": PerfHD()}, *vimer_ufo).tau.mean() >= 0.765


@pytest.mark.slow
def test_the_fused_scorer_gives_the_same_bits_on_a_processor_without_wide_registers(simulated, tmp_path):
    PerfHD(dim=1_000).fit(simulated.X[:50], simulated.y[:50]).save(tmp_path / "model")
    script = "import numpy, perfhd.vit; numpy.save('out', perfhd.load('model', 'cpu').predict(perfhd.vit.sample(99)))"
    plain = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=plain, check=True)
    assert_array_equal(np.load(tmp_path / "out.npy"), PerfHD.load(tmp_path / "model", "cpu").predict(vit.sample(99)))


def test_our_operations_are_torchhds():
    torchhd = pytest.importorskip("torchhd")
    a, b, c = theirs = torchhd.random(3, 500, generator=torch.Generator().manual_seed(0))
    x, y, z = theirs.as_subclass(torch.Tensor)
    assert torch.equal(hdc.bind(x, y, z), torchhd.multibind(theirs))
    assert torch.equal(hdc.bundle(x, y, z), torchhd.multiset(theirs))
    assert torch.equal(hdc.permute(x, 3), torchhd.permute(a, shifts=3))
    assert torch.equal(hdc.cap(x + y + z), (a + b + c).clipping(1))
    assert torch.allclose(hdc.cosine(x + y, torch.stack([x, z])), torchhd.cosine_similarity(a + b, theirs[::2]))


def test_binding_fractional_powers_adds_their_numbers():
    angles = hdc.random_angles(2, 50)
    half, whole = (hdc.fractional_power(angles[:1], torch.tensor([number])) for number in (0.5, 1.0))
    assert torch.allclose(hdc.bind(half, half), whole, atol=1e-6)
    other = hdc.fractional_power(angles[1:], torch.tensor([3]))
    assert torch.allclose(hdc.bind(half, other), hdc.fractional_power(angles, torch.tensor([0.5, 3])), atol=1e-5)


def test_fractional_powers_are_as_alike_as_a_gaussian_kernel_says():
    numbers = torch.tensor([7.0, 7.5, 8, 9, 12])
    codes = hdc.fractional_power(hdc.random_angles(1, 40_000), numbers[:, None])
    assert torch.allclose(hdc.cosine(codes[0], codes), torch.exp(-((numbers - 7) ** 2) / 2), atol=0.015)


def test_a_fractional_power_takes_plain_numbers_and_is_recalled():
    angles = hdc.random_angles(1, 500)
    memory = dict(enumerate(hdc.fractional_power(angles, [[0], [1], [2]])))
    assert hdc.recall(hdc.fractional_power(angles, 1.2), memory) == 1
    with pytest.raises(InputError, match="in a column"):
        hdc.fractional_power(angles, np.arange(3))
