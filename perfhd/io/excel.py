"""The rows of a workbook as Excel shows them, or a message about what would make them differ."""

import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

import openpyxl
from openpyxl.utils import range_boundaries

from perfhd.errors import InputError

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    SyntaxError,
    TypeError,
    ValueError,
    NotImplementedError,
)


@contextmanager
def first_visible_sheet(
    path: Path, check_bytes: Callable[[int], None]
) -> Iterator[tuple[str, Iterator[Sequence[object]]]]:
    """What to call the sheet, and its rows. A merged cell's value stands in all its places, and a blank is ""."""
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles
            archive = zipfile.ZipFile(file)
            check_bytes(sum(part.file_size for part in archive.infolist()))
            # Not pandas.read_excel, which turns #DIV/0! into a blank and cannot stop at a limit.
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheet = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"][0]
            source = f"{path} (sheet {sheet.title!r})"
            merges = _merges(source, archive.open(sheet._worksheet_path))  # a read-only sheet tells of none
            sheet.reset_dimensions()
            yield source, _rows(sheet.values, merges)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged, or is not an Excel workbook. Save it again as .xlsx.") from error


def _merges(source: str, xml: IO[bytes]) -> list[tuple[int, int, int, int]]:
    """The merged ranges. On the way, refuse a formula that was never calculated, which would read as a blank."""
    merges = []
    for _, element in ElementTree.iterparse(xml):
        tag = element.tag.rpartition("}")[2]
        if tag == "mergeCell":
            merges.append(range_boundaries(element.attrib["ref"]))
        elif (
            tag == "c"
            and element.find("{*}f") is not None
            and not element.findtext("{*}v")
            and element.get("t") != "str"
        ):
            raise InputError(
                f"{source}: cell {element.get('r')} holds a formula with no stored value. "
                "Open the workbook in Excel or LibreOffice, and save it again."
            )
        elif tag == "row":
            element.clear()
    return merges


def _rows(rows: Iterator[Sequence[object]], merges: list[tuple[int, int, int, int]]) -> Iterator[Sequence[object]]:
    starting: dict[int, list[tuple[int, int, int]]] = {}
    for left, top, right, bottom in merges:
        starting.setdefault(top, []).append((left - 1, right, bottom))
    active: list[tuple[int, int, int, object]] = []
    in_table = False
    for number, values in enumerate(rows, 1):
        row = ["" if value is None else value for value in values]
        # A title merged across the top of the table is still one cell.
        in_table = in_table or sum(value != "" for value in row) > 1
        active = [merge for merge in active if merge[2] >= number]
        active += [(*merge, row[merge[0]]) for merge in starting.get(number, []) if in_table and merge[0] < len(row)]
        for left, right, _, value in active:
            row += [""] * (right - len(row))
            row[left:right] = [value] * (right - left)
        yield row
