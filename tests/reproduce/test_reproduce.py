"""The driver and plain papermill, on tiny notebooks in real kernels."""

import functools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat import v4

from perfhd import InputError
from perfhd.notebook.stamps import Stamp
from perfhd.reproduce import NotebookFailed, driver, executed, find

pytestmark = pytest.mark.slow
reproduce = functools.partial(driver.reproduce, html=False)

PARAMETERS = 'profile = "quick"\ndata = "auto"\nfigures_dir = "auto"\ndim = 10\nflag = True'
START = """import os, sys
import matplotlib.pyplot as plt
from perfhd import datasets, notebook

def loader():
    if "NO_DATA" in os.environ:
        raise datasets.DataUnavailable("Download it from there.")

run = notebook.start(globals(), dim=10)
run.load(loader, fallback=list)
run.figure(plt.figure(), "picture")
print(repr(dim), repr(flag), sys.executable)"""


def write(folder, *last_cells):
    cells = [v4.new_markdown_cell("# Tiny\n[next](01_data.ipynb)")]
    cells += [v4.new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]})]
    cells += map(v4.new_code_cell, [START, *last_cells])
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    folder.mkdir(exist_ok=True)
    nbformat.write(v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), folder / "90_tiny.ipynb")
    return str(folder / "90_tiny.ipynb")


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def printed(path):
    return nbformat.read(path, as_version=4).cells[-1].outputs[-1].text


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """A full run, made while the user's `python3` kernel points at another program."""
    home = tmp_path_factory.mktemp("home")
    (home / "kernels" / "python3").mkdir(parents=True)
    elsewhere = {"argv": [str(home / "another-python"), "{connection_file}"], "display_name": "", "language": "python"}
    (home / "kernels" / "python3" / "kernel.json").write_text(json.dumps(elsewhere))
    source = write(home / "odd {name} a=b")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_PATH", str(home))
        reproduce([source], "full", home / "out")
    return source, home / "out"


@pytest.fixture
def full(first_run, tmp_path):
    return first_run[0], shutil.copytree(first_run[1], tmp_path / "out")


def test_answers_that_a_notebook_saves_are_kept_with_its_figures(tmp_path):
    source = write(tmp_path / "source", "import pandas\nrun.answer(pandas.DataFrame({'width': [8]}), 'best')")
    reproduce([source], out=tmp_path / "out")
    assert (tmp_path / "out/figures/answers/standard/best.csv").read_text(encoding="utf-8-sig").split() == [
        "width",
        "8",
    ]


def test_this_python_runs_the_notebook_whatever_kernel_is_registered(full):
    assert printed(full[1] / "notebooks" / "90_tiny.ipynb") == f"10 True {sys.executable}\n"


def test_a_run_leaves_a_notebook_and_its_figures(full):
    files = contents(full[1])
    figures = {f"figures/picture.{kind}" for kind in ("png", "pdf", "csv")}
    assert set(files) == {"notebooks/90_tiny.ipynb", *figures}


def test_a_notebook_whose_parameter_was_edited_replaces_no_standard_result(full, tmp_path):
    out, edited = full[1], Path(write(tmp_path))
    before = contents(out)
    edited.write_text(edited.read_text().replace("dim = 10", "dim = 1e3"))
    (path,) = reproduce([str(edited)], "full", out)
    assert before.items() <= contents(out).items()
    assert path.parents[1].name.startswith("dim-1000") and printed(path).startswith("1000 ")


def test_refreshing_a_notebook_in_place_changes_no_byte(full):
    out = full[1]
    before = contents(out)
    reproduce([str(out / "notebooks" / "90_tiny.ipynb")], "full", out)
    assert contents(out) == before


def test_a_quick_run_replaces_a_full_one_only_when_asked(full):
    source, out = full
    before = contents(out)
    with pytest.raises(InputError, match="full profile.*--overwrite"):
        reproduce([source], "quick", out)
    assert contents(out) == before
    (path,) = reproduce([source], "quick", out, overwrite=True)
    assert executed.stamp(nbformat.read(path, as_version=4)) == Stamp.of_csv(out / "figures" / "picture.csv")
    assert Stamp.of_csv(out / "figures" / "picture.csv") == ("quick", "real")


def test_full_figures_are_kept_even_if_their_notebook_is_gone(full):
    source, out = full
    shutil.rmtree(out / "notebooks")
    with pytest.raises(InputError, match="picture.csv was made under the full profile"):
        reproduce([source], "quick", out)


def test_a_simulated_run_says_so_and_replaces_nothing_real_even_when_asked(full, monkeypatch, capsys):
    source, out = full
    before = contents(out)
    monkeypatch.setenv("NO_DATA", "1")
    (path,) = reproduce([source], "full", out, overwrite=True)
    assert "Download it from there." in capsys.readouterr().out
    assert path == out / "simulated" / "notebooks" / "90_tiny.ipynb"
    assert before.items() <= contents(out).items()
    assert Stamp.of_csv(out / "simulated" / "figures" / "picture.csv").data == "simulated"


def test_a_readers_answers_are_not_overwritten(full):
    source, out = full
    path = out / "notebooks" / "90_tiny.ipynb"
    path.write_text(path.read_text().replace("# Tiny", "# My answers"))
    with pytest.raises(InputError, match="has been edited"):
        reproduce([source], "full", out)


@pytest.mark.parametrize(
    ("ending", "message"), [("os._exit(1)", "kernel died"), ("1 / 0", "ZeroDivisionError"), ("sys.exit(0)", "its end")]
)
def test_a_notebook_that_stops_short_fails_and_leaves_nothing(tmp_path, ending, message):
    with pytest.raises(NotebookFailed, match=message):
        reproduce([write(tmp_path, ending, "print('the end')")], out=tmp_path / "out")
    assert contents(tmp_path / "out") == {}


def test_a_notebook_goes_by_its_number_or_its_name():
    assert [path.name for path in find(["0", "00", "start_here", "00_start_here.ipynb"])] == ["00_start_here.ipynb"]
    assert find([])[0].name == "00_start_here.ipynb"


def test_mistakes_are_reported_before_anything_runs(tmp_path):
    (tmp_path / "broken.ipynb").write_text("{")
    with pytest.raises(InputError, match="no notebook 'strat'.*00_start_here"):
        reproduce(["strat"], out=tmp_path)
    with pytest.raises(InputError, match="profile must be"):
        reproduce([], "fast", tmp_path)
    with pytest.raises(InputError, match="not a Jupyter notebook"):
        reproduce([str(tmp_path / "broken.ipynb")], out=tmp_path)
    with pytest.raises(InputError, match="Cannot write"):
        reproduce([], out=tmp_path / "broken.ipynb")


def papermill(folder, *arguments):
    command = [sys.executable, "-m", "papermill", write(folder / "source"), "out.ipynb", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


def test_plain_papermill_stops_at_a_misspelt_parameter(tmp_path):
    finished = papermill(tmp_path, "-p", "dimm", "1000")
    assert finished.returncode == 1 and "Did you mean dim?" in finished.stderr


def test_plain_papermill_passes_values_that_mean_what_they_say(tmp_path):
    finished = papermill(tmp_path, "-p", "dim", "1e5", "-p", "flag", "false", "-p", "figures_dir", "my figures/lr=1")
    assert finished.returncode == 0, finished.stderr
    assert printed(tmp_path / "out.ipynb").startswith("100000 False")
    assert Stamp.of_csv(tmp_path / "my figures" / "lr=1" / "picture.csv").profile == "quick, dim=100000, flag=False"
