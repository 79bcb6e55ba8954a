import csv

import numpy as np
import openpyxl
import pandas as pd
from hypothesis import example, given
from hypothesis import strategies as st

from perfhd.io import formats, read_training, write_table


def test_text_is_never_a_formula_and_negative_numbers_stay_numbers(tmp_path):
    table = pd.DataFrame({"=head": ["=1+1", "@x", "-a", " +b", "-2.5"], "gain": -1.5})
    write_table(tmp_path / "out.csv", table)
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row[0] for row in rows] == ["'=head", "'=1+1", "'@x", "'-a", "' +b", "-2.5"]
    assert rows[1][1] == "-1.5"
    assert formats.read_sheet(tmp_path / "out.csv").names("'=head")[0] == "=1+1"

    write_table(tmp_path / "out.xlsx", table)
    text, gain = openpyxl.load_workbook(tmp_path / "out.xlsx").active.columns
    assert [(cell.value, cell.data_type) for cell in text] == [(cell, "s") for cell in ["=head", *table["=head"]]]
    assert gain[1].value == -1.5


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.text('a,"\n;é ', min_size=1))
@example([0.0], ";\n;")
def test_written_csv_loses_no_digit_and_no_character(tmp_path, numbers, text):
    write_table(tmp_path / "out.csv", pd.DataFrame({"a, b": numbers, "note": f"x{text}"}))
    sheet = formats.read_sheet(tmp_path / "out.csv")
    assert sheet.numbers("a, b").tolist() == numbers
    assert set(sheet.table.note) == {f"x{text}"}


def test_a_run_that_diverged_is_still_one_after_excel(tmp_path):
    write_table(tmp_path / "runs.xlsx", pd.DataFrame({"k": [1, 3, 5], "loss": [0.5, 0.4, np.inf]}))
    assert read_training(tmp_path / "runs.xlsx", minimize="loss").runs.y.loss.tolist() == [-0.5, -0.4, -np.inf]
