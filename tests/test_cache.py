import importlib
import os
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


def rewrite(path, text):
    path.write_text(text)
    os.utime(path, ns=(0, path.stat().st_mtime_ns + 10**9))


def test_a_result_is_reused_until_its_data_or_imported_code_changes(method, tmp_path):
    def calls_after(x):
        assert cache.call(tmp_path / "cache", method.scale, np.array(x)) == 2 / x
        return len(method.calls)

    assert [calls_after(1), calls_after(1), calls_after(4)] == [1, 1, 2]
    rewrite(tmp_path / "factor.py", '"""Only words."""\nFACTOR = 2  # as before\n')
    assert calls_after(1) == 2
    rewrite(tmp_path / "factor.py", "FACTOR = 3\n")
    assert calls_after(1) == 3


def test_failures_and_code_without_a_source_are_not_kept(method, tmp_path):
    with pytest.raises(ZeroDivisionError):
        cache.call(tmp_path / "cache", method.scale, np.array(0))
    assert cache.call(tmp_path / "cache", lambda: 7) == 7
    assert not (tmp_path / "cache").exists()


def test_a_rankers_key_covers_the_modules_beneath_it():
    from perfhd import PerfHD, ranks
    from perfhd.hdc.backends import simd

    key = cache._code_key(PerfHD())
    for module in (simd, ranks):
        path = cache.Path(module.__file__)
        assert cache._read(path, path.stat().st_mtime_ns)[0] in key


def test_a_standard_library_import_is_not_taken_for_a_module_of_ours():
    path = cache.Path(cache.__file__)
    assert {file.name for file in cache._read(path, path.stat().st_mtime_ns)[1]} == {"files.py"}
