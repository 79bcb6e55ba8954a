import datetime
import zipfile

import openpyxl
import pytest

from perfhd import InputError
from perfhd.io import read_training


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    for row in [("width", "op", "acc"), (8, "a", 1), (None, "b", 2), (16, "a", 3), (16, "b", 4)]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    return book


def test_a_workbook_is_read_as_excel_shows_it(book, tmp_path):
    book.create_sheet("old", 0).sheet_state = "hidden"
    book.active = 1
    book.save(tmp_path / "runs.xlsx")
    assert read_training(tmp_path / "runs.xlsx").X.width.tolist() == [8, 8, 16, 16]


@pytest.mark.parametrize(
    ("cell", "message"), [("=1+1", "formula with no stored value"), (datetime.date(2024, 3, 5), "has the date")]
)
def test_a_workbook_that_cannot_be_read_rightly_names_the_cause(cell, message, book, tmp_path):
    book.active["B4"] = cell
    book.save(tmp_path / "runs.xlsx")
    with pytest.raises(InputError, match=message):
        read_training(tmp_path / "runs.xlsx")


def test_a_corrupt_stream_is_a_damaged_workbook(book, tmp_path):
    book.save(path := tmp_path / "runs.xlsx")
    start = zipfile.ZipFile(path).getinfo("xl/worksheets/sheet1.xml").header_offset + 70
    path.write_bytes(path.read_bytes()[:start] + b"\xff" * 40 + path.read_bytes()[start + 40 :])
    with pytest.raises(InputError, match="damaged"):
        read_training(path)
