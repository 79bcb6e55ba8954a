import numpy as np
import pandas as pd
import pytest

from examples import LOGS
from perfhd import Study
from perfhd.errors import DataWarning, InputError
from perfhd.io import read_candidates, read_training
from perfhd.space import Space


def test_candidates_match_whatever_their_case_spaces_and_order(clean, saved):
    X = clean.drop(columns="accuracy").rename(columns=str.title).replace("conv", "Conv")
    space = Space.learn(X)
    read = read_candidates(
        saved(clean.iloc[:, ::-1].to_csv(index=False).upper().replace(",", " , ").replace("_", " ")), space
    )
    np.testing.assert_array_equal(read.values, space.values(X))


def test_candidates_that_lack_a_column_or_differ_from_training_are_reported(clean, saved):
    space = read_training(clean).space
    with pytest.raises(InputError, match="lacks columns.*'width'"):
        read_candidates(saved(clean.drop(columns="width")), space)
    with pytest.warns(DataWarning, match="never showed: 'cnov'"):
        read_candidates(saved(clean.assign(op_1="cnov")), space)
    with pytest.warns(DataWarning, match="ratio_3 in row 2"):
        read_candidates(saved(clean.assign(depth=3, op_3="conv")), space)


def test_carried_columns_keep_their_text_and_their_numbers(clean, saved):
    table = clean.assign(code="007", run_id="12", gain="-1,5", share="5%")
    kept = read_candidates(saved(table.to_csv(index=False, sep=";", decimal=",")), read_training(clean).space).table()
    assert list(kept) == list(table)
    assert kept.iloc[0][["code", "run_id", "gain", "share", "ratio_1"]].tolist() == [
        *("007", "12", -1.5, "5%"),
        clean.ratio_1[0],
    ]


def test_a_list_that_is_longer_than_any_in_training_is_marked_and_reported_and_is_an_architecture_of_its_own():
    study = Study(LOGS / "lists.csv")
    with pytest.warns(DataWarning, match=r"parts that training never showed: 'hidden\[4\]', 'hidden\[5\]'"):
        ranked, found = study.rank(LOGS / "lists_candidates.csv"), study.search(LOGS / "lists_candidates.csv", top=2)
    assert ranked.beyond_training.tolist() == [False, True]
    assert sorted(map(len, found.hidden)) == [4, 6]


def test_a_new_key_is_reported_and_one_that_training_left_out_is_not():
    nets = [{"k": k, "act": act, "seed": k} for k in (3, 5, 7) for act in ("relu", "gelu")]
    study = Study(pd.DataFrame({"net": nets, "acc": range(6)}))
    with pytest.warns(DataWarning, match=r"never showed: 'net.heads'\. "):
        ranked = study.rank(pd.DataFrame({"net": [nets[0], nets[0] | {"heads": 4}]}))
    assert ranked.beyond_training.tolist() == [False, True]
    with pytest.warns(DataWarning, match="'net.heads'"):
        study.model.predict(pd.DataFrame({"net": [nets[0] | {"heads": 4}]}))
