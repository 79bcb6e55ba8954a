import functools
import hashlib
import http.server
import threading

import numpy as np
import pytest

from perfhd import InputError, Space, datasets, ranks, vit
from perfhd.datasets import fetch, simulated, untouched

CONTENT = b"architectures"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A source on a loopback server, and an empty download folder."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "set.json").write_bytes(CONTENT)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    monkeypatch.setattr(fetch, "download_folder", lambda: tmp_path / "downloads")
    monkeypatch.delenv("PERFHD_OFFLINE")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield fetch.Source(f"http://127.0.0.1:{server.server_port}/set.json", hashlib.sha256(CONTENT).hexdigest())
        server.shutdown()


def test_a_file_is_downloaded_once_and_then_found_offline(served, monkeypatch):
    assert fetch.fetch(served).read_bytes() == CONTENT
    monkeypatch.setenv("PERFHD_OFFLINE", "1")
    assert fetch.fetch(served).read_bytes() == CONTENT


def test_offline_forbids_the_download(served, monkeypatch):
    monkeypatch.setenv("PERFHD_OFFLINE", "1")
    with pytest.raises(datasets.DataUnavailable, match="set PERFHD_DATA"):
        fetch.fetch(served)


def test_a_wrong_download_is_not_kept(served, tmp_path):
    with pytest.raises(datasets.DataUnavailable, match="SHA-256"):
        fetch.fetch(fetch.Source(served.url, "0" * 64))
    with pytest.raises(datasets.DataUnavailable, match="could not be downloaded"):
        fetch.fetch(fetch.Source(served.url + ".gone", served.sha256))
    assert not list((tmp_path / "downloads").iterdir())


def test_the_users_folder_comes_first_and_is_checked_too(served, tmp_path, monkeypatch):
    monkeypatch.setenv("PERFHD_DATA", str(tmp_path))
    (tmp_path / "set.json").write_bytes(b"something else")
    with pytest.raises(InputError, match="not the published file"):
        fetch.fetch(served)


def test_the_simulation_is_seeded_and_has_the_challenges_form():
    X, y, X_test, y_test = datasets.simulate()
    assert (X.shape, y_test.shape) == ((500, 25), (99_500, 8))
    assert sorted(-y.sop) == list(range(500))
    assert datasets.load_simulated()[1].equals(y)
    assert not datasets.load_simulated(random_state=1)[1].equals(y)


def test_the_simulation_has_the_real_datas_statistics():
    _, _, X, y = datasets.simulate(n_test=10_000)
    signal, scores = simulated.signal(X), ranks.normal_scores(y)
    assert 0.785 < np.mean(list(map(ranks.kendall_tau, scores.T, signal.T, strict=True))) < 0.805
    noise = [np.sqrt(1 - np.corrcoef(pair)[0, 1] ** 2) for pair in zip(scores.T, signal.T, strict=True)]
    assert noise == pytest.approx(simulated.NOISE, abs=0.03)
    correlations, alike = np.corrcoef(signal.T), [1, 2, 3, 4, 6, 7]
    assert correlations[np.ix_(alike, alike)].min() > 0.5
    assert 0.15 < correlations[5, alike].min() < correlations[5, alike].max() < 0.55
    assert np.abs(correlations[0, 1:]).max() < 0.2


def test_the_real_set_has_500_vits_and_larger_is_mostly_better(vimer_ufo):
    X, y = vimer_ufo
    assert list(y.columns) == list(vit.TASKS)
    assert all(sorted(-y[task]) == list(range(500)) for task in y)
    assert X.filter(like="mlp_ratio").iloc[:, :8].sum(axis=1).corr(y.msmt17) > 0.5


def test_nasbench201_has_the_usual_cifar10_test_accuracy(real):
    X, y = real(datasets.load_nasbench201)
    assert X.shape == y.shape == (15_625, 6)
    assert not X.isna().any(axis=None) and not y.isna().any(axis=None)
    assert y.cifar10_test.max() == pytest.approx(94.37, abs=0.01)


def test_nasbench_macro_holds_each_network_once(real):
    X, _, costs = real(datasets.load_nasbench_macro, True)
    assert len(X) == len(costs) == 3_969
    assert not (X.layer_4.isna() & X.layer_5.notna()).any()


@pytest.mark.parametrize("size", ["small", "base"])
def test_autoformer_has_as_many_layers_as_its_depth(real, size):
    X, y = real(datasets.load_autoformer, size)
    assert len(y) == 1_001
    assert X.filter(like="heads").notna().sum(axis=1).equals(X.depth)


def test_the_reported_averages_agree_with_their_tasks():
    table = datasets.reported("perfhd_table1")
    assert table[list(vit.TASKS)].mean(axis=1).to_numpy() == pytest.approx(table.average, abs=2e-4)


def test_a_busy_server_is_asked_again_and_a_refusal_is_named(served, monkeypatch):
    answers, serve = [429, 503], http.server.SimpleHTTPRequestHandler.do_GET
    monkeypatch.setattr(fetch, "RETRY_SECONDS", (0, 0))
    monkeypatch.setattr(
        http.server.SimpleHTTPRequestHandler,
        "do_GET",
        lambda self: self.send_error(answers.pop()) if answers else serve(self),
    )
    fetch.fetch(served).unlink()
    answers += [429] * 3
    with pytest.raises(datasets.DataUnavailable, match="the server answered 429"):
        fetch.fetch(served)


def test_proxies_and_latencies_belong_to_the_cells_that_they_are_listed_with(real):
    (cells, proxies), (all_cells, costs) = (
        real(datasets.load_nasbench201_proxies),
        real(datasets.load_nasbench201_hardware),
    )
    assert len(cells) == 9_445 and proxies.shape[1] == 13
    assert proxies["params"].corr((cells == "nor_conv_3x3").sum(axis=1)) > 0.95
    assert costs.filter(like="raspi4_latency").iloc[:, 0].corr((all_cells == "nor_conv_3x3").sum(axis=1)) > 0.8
    assert costs.min().min() > 0 and costs.edgetpu_latency.isna().sum() == 4_699


def test_accel_nasbench_has_seven_blocks_and_larger_is_mostly_better(real):
    X, y, costs = real(datasets.load_accel_nasbench, True)
    assert X.shape == (5_138, 7 * 4)
    assert ranks.kendall_tau(y.imagenet, costs.macs) > 0.3


def test_nasbench_graph_holds_each_network_once(real):
    X, y = real(datasets.load_nasbench_graph)
    space = Space.learn(X)
    assert len(set(space.keys(space.values(X)))) == len(y) == 26_206


def test_a_graph_network_by_hand():
    cell = untouched._graph_cell(30_178)  # the inputs 0, 0, 1, 2
    assert cell["ops"] == ["input", "gat", "gcn", "fc", "skip", "output"]
    assert np.argwhere(cell["matrix"]).tolist() == [[0, 1], [0, 2], [1, 3], [2, 4], [3, 5], [4, 5]]
