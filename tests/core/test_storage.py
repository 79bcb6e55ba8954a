import gzip
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load_file

import perfhd
from examples import FIXTURES
from perfhd import BayesHD, InputError, PerfHD, Study
from perfhd.core import storage
from perfhd.errors import DataWarning

pytestmark = pytest.mark.filterwarnings("ignore:Does 'depth' count")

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


@pytest.mark.slow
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


@pytest.mark.parametrize("folder", ["format1", "format2"])
def test_a_stored_perfhd_gives_the_scores_that_it_gave(folder):
    model = perfhd.load(FIXTURES / folder / "python_perfhd.safetensors")
    assert_allclose(model.predict(X), model.notes_["scores"], atol=1e-9)


@pytest.mark.parametrize("folder", ["format1", "format2"])
def test_an_old_bayeshd_is_fitted_again_and_says_so(folder):
    with pytest.warns(DataWarning, match="fitted again"):
        model = perfhd.load(FIXTURES / folder / "python_bayeshd.safetensors")
    assert np.corrcoef(model.predict(X).ravel(), np.ravel(model.notes_["scores"]))[0, 1] > 0.95


def format1(name, folder, **options):
    (folder / name).write_bytes(gzip.decompress((FIXTURES / "format1" / f"{name}.safetensors.gz").read_bytes()))
    return Study(folder / name, **options), pd.read_csv(FIXTURES / "format1" / f"{name}_answers.csv")


@pytest.mark.filterwarnings("ignore::perfhd.errors.DataWarning")
@pytest.mark.parametrize("name", ["record", "gram", "bayes", "many_tasks"])
def test_a_model_that_the_first_release_fitted_opens_whole(name, tmp_path):
    study, then = format1(name, tmp_path)
    now = study.rank(FIXTURES / "format1" / ("many_tasks_candidates.csv" if name == "many_tasks" else "candidates.csv"))
    for column in then.filter(like="_score"):
        if name in ("record", "gram"):
            assert_allclose(now[column], then[column], atol=1e-12)
        else:
            assert np.corrcoef(now[column], then[column])[0, 1] > 0.85
    study.save(tmp_path / "again.safetensors")
    assert Study(tmp_path / "again.safetensors").summary.splitlines()[1:] == study.summary.splitlines()[1:]


@pytest.mark.filterwarnings("ignore::perfhd.errors.DataWarning")
def test_an_old_model_keeps_its_direction_its_units_and_its_untrained_rows(tmp_path):
    study, then = format1("bayes", tmp_path, target="loss")
    best, table = study.search(top=3), Study(FIXTURES / "format1" / "runs.csv", minimize="loss")
    assert best.loss_predicted.is_monotonic_increasing
    assert 0 < best.loss_predicted[0] < then.loss_predicted.median()
    tried = table.space.keys(table.training.runs.values)
    assert not np.isin(table.space.keys(table.space.values(study.suggest(count=30))), tried).any()


ANSWERS = json.loads((FIXTURES / "format2" / "answers.json").read_text())


def format2(kind, method, folder):
    """The study in the old file, and in that file saved again."""
    packed = FIXTURES / "format2" / f"{kind}_{method}.safetensors.gz"
    (folder / "old").write_bytes(gzip.decompress(packed.read_bytes()))
    Study(folder / "old").save(folder / "saved again")
    return [Study(folder / name, ANSWERS[kind][method]["target"]) for name in ("old", "saved again")]


@pytest.mark.parametrize("kind", ANSWERS)
def test_a_perfhd_of_the_second_release_answers_as_it_did_for_each_kind_of_space(kind, tmp_path):
    then = ANSWERS[kind]["record"]
    score = f"{then['target']}_score"
    for study in format2(kind, "record", tmp_path):
        assert_allclose(study.rank(FIXTURES / "format2" / f"{kind}.csv")[score], then["scores"], atol=1e-4)
        if "best" in then and not kind.startswith("edge"):  # there, cells that differ by a skip are now offered once
            assert_allclose(study.search(top=2)[score], then["best"], atol=1e-4)


@pytest.mark.filterwarnings("ignore:This BayesHD was saved by an earlier")
@pytest.mark.parametrize("kind", ANSWERS)
def test_a_bayeshd_of_the_second_release_keeps_its_rows_for_each_kind_of_space(kind, tmp_path):
    then, table = ANSWERS[kind]["bayes"], FIXTURES / "format2" / f"{kind}.csv"
    old, again = format2(kind, "bayes", tmp_path)
    scores = old.rank(table)[f"{then['target']}_score"]
    least = 0.6 if kind.startswith("edge") else 0.9  # those made-up results depend on where a skip sits
    assert np.corrcoef(scores, then["scores"])[0, 1] > least
    assert_allclose(again.rank(table)[scores.name], scores, atol=1e-6)
    assert_array_equal(old.model.y_, load_file(tmp_path / "old")["y"])
    assert_array_equal(old.model.seen_, load_file(tmp_path / "old")["values"])
    if "next" in then:
        assert len(old.suggest(count=2)) == len(then["next"])


@pytest.mark.parametrize("kind", ["conditions", "declared", "genotype", "lists", "matrix", "rules", "states", "tasks"])
def test_a_model_of_the_third_release_answers_as_it_did(kind, tmp_path):
    (tmp_path / "old").write_bytes(gzip.decompress((FIXTURES / "format3" / f"{kind}.safetensors.gz").read_bytes()))
    study, then = Study(tmp_path / "old"), json.loads((FIXTURES / "format3" / "answers.json").read_text())[kind]
    score = f"{study.targets[0]}_score"
    assert_allclose(study.rank(FIXTURES / "format2" / f"{kind}.csv")[score], then["scores"], atol=1e-4)
    assert_allclose(study.suggest(count=2)[score], then["next"], atol=1e-4)


def test_a_file_holds_what_was_fitted_whatever_was_set_since(tmp_path):
    model = PerfHD(dim=64).fit(X, y)
    scores = model.predict(X)
    model.set_params(squash="sign", combine="product", dim=5).save(tmp_path / "model")
    assert_array_equal(perfhd.load(tmp_path / "model").predict(X), scores)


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
