import pandas as pd
import pytest

from examples import LOGS
from perfhd import Space, Study, describe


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
