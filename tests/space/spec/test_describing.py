import tomllib

import pandas as pd
import pytest

from examples import LOGS
from perfhd import Space, Study, describe
from perfhd.cli import main


@pytest.mark.parametrize(
    "name", ["list_cells.csv", "dict_cell.csv", "runs.jsonl", "types.csv", "divisible.csv", "onehot.csv"]
)
def test_the_description_declares_the_space_that_was_inferred(name, tmp_path):
    (tmp_path / "space.toml").write_text(describe(LOGS / name), encoding="utf-8")
    inferred, declared = Study(LOGS / name), Study(LOGS / name, space=tmp_path / "space.toml")
    pd.testing.assert_frame_equal(
        declared.search(top=3)[inferred.space.headers], inferred.search(top=3)[inferred.space.headers]
    )
    assert Space.read(tmp_path / "space.toml").rules == inferred.space.rules


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("flat.csv", {}),
        ("derived_measure.csv", {}),
        ("threshold_condition.csv", {"minimize": "value"}),
        ("deephyper_prefix.csv", {"maximize": "objective"}),
    ],
)
def test_its_file_gives_the_very_same_suggestions(name, options, tmp_path):
    (tmp_path / "space.toml").write_text(describe(LOGS / name, **options), encoding="utf-8")
    inferred, declared = Study(LOGS / name, **options), Study(LOGS / name, space=tmp_path / "space.toml")
    pd.testing.assert_frame_equal(declared.suggest(count=3), inferred.suggest(count=3), check_like=True)


def test_two_doubts_about_one_column_are_both_written():
    text = describe(pd.DataFrame({"width": [1, 2, 3, 4], "error": [0.21, 21, 22, 0.2]}), "error")
    assert "lower or higher better" in text and "mix fractions with percentages" in text and 'error = "?"' in text


def test_describe_takes_a_space_and_gives_it_back(tmp_path, capsys):
    (tmp_path / "space.toml").write_text(describe(LOGS / "ratio.csv").replace("[3, 5, 7]", "[3, 5]"))
    assert main(["describe", str(LOGS / "ratio.csv"), "--space", str(tmp_path / "space.toml")]) == 0
    (tmp_path / "again.toml").write_text(printed := capsys.readouterr().out)
    assert Space.read(tmp_path / "again.toml") == Space.read(tmp_path / "space.toml")
    assert "Outside the space" in printed


@pytest.mark.parametrize("key", ["9" * 5000, "0to" + "9" * 5000], ids=["digits", "edge"])
def test_absurd_numbers_in_a_dictionary_are_described(key):
    table = pd.DataFrame({"net": [{key: op, "size": size} for op in "ab" for size in (1, 1e305)], "acc": [1, 2, 3, 4]})
    assert tomllib.loads(describe(table))["choices"] == {f"net.{key}": ["a", "b"], "net.size": [1, 1e305]}
