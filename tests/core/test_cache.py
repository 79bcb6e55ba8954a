import importlib
import sys

import numpy as np
import pytest

from perfhd.core import cache


@pytest.fixture
def method(tmp_path, monkeypatch):
    """A user's module that counts its calls, and takes its answer from a second module."""
    (tmp_path / "factor.py").write_text("FACTOR = 2\n")
    (tmp_path / "method.py").write_text(
        "import factor\ncalls = []\ndef scale(x):\n    calls.append(x)\n    return factor.FACTOR / x.item()\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("method")
    del sys.modules["method"], sys.modules["factor"]


def test_a_result_is_reused_until_its_data_or_imported_code_changes(method, tmp_path):
    def calls_after(x):
        assert cache.call(tmp_path / "cache", method.scale, np.array(x)) == 2 / x
        return len(method.calls)

    assert [calls_after(1), calls_after(1), calls_after(4)] == [1, 1, 2]
    (tmp_path / "factor.py").write_text("FACTOR = 3\n")
    assert calls_after(1) == 3


@pytest.mark.parametrize("kept_bytes", [0, 5])
def test_an_entry_that_was_cut_short_is_computed_again(method, tmp_path, kept_bytes):
    cache.call(tmp_path / "cache", method.scale, np.array(4))
    [entry] = tmp_path.rglob("*.pickle")
    entry.write_bytes(entry.read_bytes()[:kept_bytes])
    assert cache.call(tmp_path / "cache", method.scale, np.array(4)) == 0.5


def test_failures_and_code_without_a_source_are_not_kept(method, tmp_path):
    with pytest.raises(ZeroDivisionError):
        cache.call(tmp_path / "cache", method.scale, np.array(0))
    assert cache.call(tmp_path / "cache", lambda: 7) == 7
    assert not (tmp_path / "cache").exists()


def test_a_rankers_key_covers_the_code_beneath_it_and_no_other_methods():
    from perfhd import PerfHD

    names = {source.name for source in cache._sources(PerfHD())}
    assert {"simd.py", "ranks.py", "space.py", "ranker.py"} <= names
    assert not {"stack.py", "cli.py"} & names
