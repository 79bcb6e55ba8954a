import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import perfhd
from perfhd import BayesHD, InputError, PerfHD
from perfhd.core import storage

FIXTURES = Path(__file__).parent / "fixtures"
X = pd.DataFrame(
    {
        "depth": [1, 2] * 6,
        "op_1": ["conv", "none", "pool"] * 4,
        "op_2": ["conv", "none"] * 3 + ["pool"] * 6,
        "width": range(12),
    }
)
y = pd.DataFrame({"accuracy": X.width + 5 * (X.op_1 == "conv"), "speed": -X.width * X.depth})


@pytest.fixture
def path(tmp_path):
    PerfHD(dim=64).fit(X, y).save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_models_load_in_another_process_with_identical_scores(tmp_path):
    models = [PerfHD(encoding="gram", combine="product", dim=999).fit(X, y), BayesHD().fit(X, y.speed)]
    X.to_json(tmp_path / "X.json")
    for i, model in enumerate(models):
        model.save(tmp_path / f"{i}.safetensors")
    script = """import numpy, pandas, perfhd
for i in range(2): numpy.save(str(i), perfhd.load(f"{i}.safetensors").predict(pandas.read_json("X.json")))"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for i, model in enumerate(models):
        assert_array_equal(np.load(tmp_path / f"{i}.npy"), model.predict(X))


def test_everything_learnt_comes_back(tmp_path):
    model = PerfHD(dim=np.int64(64), decay="linear").fit(X, y)
    model.save(tmp_path / "model", notes={"by": "us"})
    loaded = PerfHD.load(tmp_path / "model")
    assert (loaded.get_params(), loaded.notes_) == (model.get_params(), {"by": "us"})
    assert loaded.history_.equals(model.history_)


@pytest.mark.parametrize("name", ["perfhd", "bayeshd"])
@pytest.mark.parametrize("version", range(1, storage.FORMAT + 1))
def test_a_file_of_every_format_version_gives_the_scores_that_it_gave(version, name):
    model = perfhd.load(FIXTURES / f"format{version}" / f"python_{name}.safetensors")
    assert_allclose(model.predict(X), model.notes_["scores"], atol=1e-9)


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b[:-10],
        lambda b: b[:-1] + bytes([b[-1] ^ 1]),
        lambda b: b.replace(b"conv", b"CONV"),
        lambda b: b"",
        lambda b: b"a,b\n1,2\n",
    ],
)
def test_a_damaged_file_is_a_clear_error(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        perfhd.load(path)


def test_a_newer_a_missing_or_another_rankers_file_is_a_clear_error(path, monkeypatch):
    with pytest.raises(InputError, match="holds a PerfHD"):
        BayesHD.load(path)
    with pytest.raises(InputError, match="Cannot read"):
        perfhd.load(path.with_name("absent"))
    monkeypatch.setattr(storage, "FORMAT", 0)
    with pytest.raises(InputError, match="Upgrade perfhd"):
        perfhd.load(path)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    before, model = path.read_bytes(), perfhd.load(path)

    def disk_full(self, content):
        self.write_text("half")
        raise OSError("No space left")

    monkeypatch.setattr(Path, "write_bytes", disk_full)
    with pytest.raises(OSError):
        model.save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])
