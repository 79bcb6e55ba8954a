import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from perfhd import Study, cli, datasets, ranks, vit
from perfhd.baselines import Ridge
from perfhd.core.ranker import Ranker
from perfhd.io import challenge


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, X_test, y_test = datasets.simulate(40, 50)
    X.assign(acc=80 + y.msmt17 / 10, loss=-y.veri).to_csv("runs.csv", index=False)
    X_test.assign(latency=range(50)).to_csv("new.csv", index_label="name")
    challenge.write_submission("train.json", X, pd.DataFrame(ranks.ranking(y), columns=y.columns))
    challenge.write_submission("test.json", X_test, (0 * y_test).astype(int))
    return tmp_path


@pytest.fixture
def run(capsys):
    def run(command, status=0):
        returned = cli.main(command.split())
        printed = capsys.readouterr()
        assert returned == status, printed.err
        return printed

    return run


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "perfhd", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "suggest" in done.stdout
    assert "typer" in imported
    assert not imported & {"torch", "pandas", "sklearn", "numpy"}


def test_a_mistake_ends_the_process_with_status_2_and_one_line():
    command = [sys.executable, "-m", "perfhd", "rank", "missing.csv", "new.csv", "-o", "out.csv"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "missing.csv" in done.stderr


@pytest.mark.parametrize("method", cli.METHODS)
def test_every_method_names_a_seeded_ranker(method):
    ranker = cli.make_ranker(method, 7)
    assert isinstance(ranker, Ranker)
    assert ranker.random_state == 7


def test_json_in_gives_a_valid_submission(run, folder):
    run("rank train.json test.json -o out.json --method ridge")
    asked, answered = (json.loads((folder / name).read_text()) for name in ("test.json", "out.json"))
    assert [(name, list(entry), entry["arch"]) for name, entry in answered.items()] == [
        (name, list(entry), entry["arch"]) for name, entry in asked.items()
    ]
    X, y = challenge.read_training("train.json")
    expected = Ridge().fit(X, y).rank(challenge.read_candidates("test.json"))
    np.testing.assert_array_equal(-challenge.read_training("out.json")[1], expected)

    run("rank train.json new.csv -o from_table.json --method ridge")
    assert (folder / "from_table.json").read_text() == (folder / "out.json").read_text()


def test_a_table_out_keeps_the_candidates_and_agrees_with_python(run, folder):
    printed = run("rank runs.csv new.csv -o out.csv --method ridge --target acc --minimize loss")
    assert "loss (lower is better)" in printed.out
    out, new = pd.read_csv("out.csv"), pd.read_csv("new.csv")
    assert list(out) == [*new, "acc_rank", "acc_score", "loss_rank", "loss_score"]
    pd.testing.assert_frame_equal(out[list(new)], new, check_dtype=False)
    expected = Study("runs.csv", "acc", minimize="loss", ranker=Ridge()).rank("new.csv")
    np.testing.assert_allclose(out.iloc[:, -4:], expected.iloc[:, -4:])


def test_a_fitted_model_serves_rank_search_and_suggest(run):
    run("fit runs.csv -o model.safetensors --minimize loss")
    run("rank model.safetensors new.csv -o ranked.parquet")
    run("search model.safetensors -o best.xlsx --candidates new.csv --top 3 --max latency=20")
    run("suggest model.safetensors -o next.csv --count 4 --max flops=13e9")
    best = pd.read_parquet("ranked.parquet").query("latency <= 20").nsmallest(3, "loss_rank")
    assert pd.read_excel("best.xlsx").name.tolist() == best.name.tolist()
    suggested = pd.read_csv("next.csv")
    assert len(set(vit.encode(suggested))) == 4
    assert suggested.flops.max() <= 13e9


def test_ranks_have_no_units_so_their_interval_is_on_the_score(run):
    run("search train.json -o best.csv --target sop --candidates test.json")
    best = pd.read_csv("best.csv")
    assert list(best) == ["name", "arch", "sop_score", "sop_score_low", "sop_score_high", "already_trained"]
    assert best.sop_score.between(best.sop_score_low, best.sop_score_high).all()


def test_a_front_over_the_space_trades_score_for_cost(run):
    run("search runs.csv -o front.csv --against params --top 6 --method ridge")
    front = pd.read_csv("front.csv")
    assert len(front) == 6
    assert front.acc_score.is_monotonic_decreasing
    assert front.params.is_monotonic_decreasing


def test_evaluate_compares_methods_and_warns_of_noise(run):
    printed = run("evaluate train.json --target cplfw --target msmt17 --method ridge --method gpnas -o trust.csv")
    assert "Warning: 'cplfw' is mostly noise" in printed.err
    report = pd.read_csv("trust.csv")
    assert report[["task", "method"]].to_numpy().tolist() == [
        [task, method] for task in ("cplfw", "msmt17") for method in ("ridge", "gpnas")
    ]
    assert report.tau.between(report.low, report.high).all()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("rank runs.csv new.csv -o runs.csv", "also an input"),
        ("rank runs.csv new.csv -o ./new.csv", "also an input"),
        ("search runs.csv -o new.csv --candidates new.csv", "also an input"),
        ("suggest runs.csv -o runs.csv", "also an input"),
        ("evaluate runs.csv -o runs.csv", "also an input"),
        ("fit runs.csv -o runs.csv", "also an input"),
        ("fit runs.csv -o new.csv", "named like a table"),
        ("fit runs.csv -o model --method ridge", "cannot be saved"),
        ("rank runs.csv new.csv -o out.txt", "End its name"),
        ("rank runs.csv new.csv -o runs.csv/out.csv --method ridge", "runs.csv"),
        ("rank runs.csv new.csv -o out.csv --method magic", "no method 'magic'"),
        ("rank runs.csv new.csv -o out.csv --target loss", "--minimize loss"),
        ("rank train.json test.json -o out.json --target imagenet", "no target 'imagenet'"),
        ("rank model.safetensors new.csv -o out.csv", "model.safetensors"),
        ("search train.json -o out.csv", "Name one with --target"),
        ("search runs.csv -o out.csv --max params", "params=80e6"),
        ("search runs.csv -o out.csv --max params=80", "Nothing fits"),
        ("search runs.csv -o out.csv --pareto", "two things"),
        ("suggest runs.csv -o out.csv --count 5000", "the limit is 1,000"),
        ("reproduce no_such_notebook", "no_such_notebook"),
    ],
)
def test_a_mistake_gives_one_message_and_touches_no_file(command, message, run, folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    [line] = run(command, status=2).err.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_the_preview_shows_every_column_in_which_the_picks_differ(run):
    printed = run("search runs.csv -o best.csv --top 4 --method ridge").out.partition("evolution scored")[2]
    best = pd.read_csv("best.csv")
    table, _, shared = printed.partition("In all of these:")
    assert "..." not in printed
    assert [name for name in best if name in table.split()] == [name for name in best if best[name].nunique(False) > 1]
    assert f"depth = {best.depth[0]}" in shared or best.depth.nunique() > 1
