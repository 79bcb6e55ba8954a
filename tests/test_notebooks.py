"""The shipped notebooks: as they are stored, and run afresh."""

import ast
import re
from pathlib import Path

import nbformat
import pytest

from perfhd.notebook.stamps import Stamp
from perfhd.reproduce import NOTEBOOKS, executed, find, reproduce

FIGURES = NOTEBOOKS.parent / "figures"
LITTER = re.compile(r"/(home|Users|tmp|root|work|var)/|site-packages|\d\d:\d\d:\d\d|it/s|\w+Warning| at 0x[0-9a-f]+")
HANDLES_TENSORS = re.compile(r"torch\.(?!backends|get_num_threads)|hdc|hypervectors|memory_")

each_notebook = pytest.mark.parametrize("path", find([]), ids=lambda path: path.stem)


def code_cells(path):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]


def outputs(path):
    return [output for cell in code_cells(path) for output in cell.outputs]


def warnings_and_errors(path):
    return [output for output in outputs(path) if output.output_type == "error" or output.get("name") == "stderr"]


@each_notebook
def test_a_stored_notebook_starts_with_its_parameters_and_checks_them(path):
    first, second, *rest = code_cells(path)
    assert first.metadata.tags == ["parameters"]
    assert 'profile = "quick"' in first.source and 'figures_dir = "auto"' in first.source
    assert re.search(r"notebook.start\(\s*globals\(\)", second.source)
    declared = {}
    exec(first.source, {}, declared)
    [start] = [
        node
        for node in ast.walk(ast.parse(second.source))
        if getattr(getattr(node, "func", None), "attr", "") == "start"
    ]
    standard = {keyword.arg: ast.literal_eval(keyword.value) for keyword in start.keywords}
    assert standard | {"profile": "quick", "data": "auto", "figures_dir": "auto"} == declared
    assert not any("injected-parameters" in cell.metadata.get("tags", []) for cell in [second, *rest])


@each_notebook
def test_a_stored_notebook_ran_in_order_under_the_full_profile_on_real_data(path):
    cells = code_cells(path)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert executed.stamp(nbformat.read(path, as_version=4)) == ("full", "real")


@each_notebook
def test_a_stored_notebook_has_no_warnings_times_paths_or_progress_bars(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert not {"papermill", "widgets"} & set(notebook.metadata)
    assert not any({"papermill", "execution"} & set(cell.metadata) for cell in notebook.cells)
    assert not warnings_and_errors(path)
    for output in outputs(path):
        texts = [text for kind, text in output.get("data", {}).items() if kind.startswith("text/")]
        assert not LITTER.search("\n".join([output.get("text", ""), *texts]))


def test_the_index_links_to_every_notebook():
    index = find(["start_here"])[0].read_text(encoding="utf-8")
    assert [path.name for path in find([])[1:] if f"({path.name})" not in index] == []


def test_stored_figures_are_from_the_full_profile_and_come_with_their_numbers():
    assert {Stamp.of_csv(path).profile for path in FIGURES.glob("*.csv")} == {"full"}
    for picture in FIGURES.glob("*.png"):
        assert picture.with_suffix(".pdf").exists() and picture.with_suffix(".csv").exists()


@pytest.mark.slow
@each_notebook
def test_a_notebook_runs_alone_and_redraws_every_stored_figure(path, tmp_path, monkeypatch):
    # The stand-in is slow, and test_platforms.py holds the package to its rules.
    if any(HANDLES_TENSORS.search(cell.source) for cell in code_cells(path)):
        monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("stand_in")))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # other tests have the other cores, and a booster's threads would spin
    monkeypatch.chdir(tmp_path)
    (fresh,) = reproduce([path.stem], html=False)
    assert not warnings_and_errors(fresh)
    assert [child.name for child in tmp_path.iterdir()] == ["reproduction"]
    made = {file.name for file in (tmp_path / "reproduction" / "figures").glob("*.*")}
    assert any(name.endswith(".png") for name in made)
    if executed.stamp(nbformat.read(fresh, as_version=4)).data == "real":  # the simulation gives no verdicts
        assert made == {file.name for file in FIGURES.glob(f"{path.stem[:2]}_*")}
