import matplotlib.pyplot as plt
import pandas as pd
import pytest

from perfhd import InputError, datasets, notebook
from perfhd.notebook.stamps import Stamp

DECLARED = 'profile = "quick"\ndata = "auto"\nfigures_dir = "auto"\ndim = 10\n'
NUMBERS = pd.Series({"a": 0.5}, name="tau").rename_axis("method")


@pytest.fixture
def shown(monkeypatch):
    things = []
    monkeypatch.setattr(
        notebook.run, "display", lambda thing, **options: things.append(str(getattr(thing, "data", thing)))
    )
    return things


@pytest.fixture
def start(shown, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def start(**passed):
        injected = "# Parameters\n" + "".join(f"{name} = {value!r}\n" for name, value in passed.items())
        namespace = {"In": ["", DECLARED, injected]}
        exec(DECLARED + injected, namespace)
        return notebook.start(namespace, dim=10)

    with plt.rc_context():
        yield start


def present():
    return "real X", "real y"


def absent():
    raise datasets.DataUnavailable("Download it from there.")


def stand_in():
    return "simulated X", "simulated y"


def test_a_figure_is_saved_three_ways_with_its_stamp(start, tmp_path):
    run = start(profile="full")
    run.load(present)
    run.figure(plt.figure(), "picture", NUMBERS)
    folder = tmp_path / "reproduction" / "figures"
    assert sorted(path.name for path in folder.iterdir()) == ["picture.csv", "picture.pdf", "picture.png"]
    assert (folder / "picture.csv").read_text() == "method,tau,run_profile,run_data\na,0.5,full,real\n"


def test_a_diagram_has_a_stamp_though_it_has_no_numbers(start):
    run = start()
    run.figure(plt.figure(), "diagram")
    assert Stamp.of_csv(run.figures_dir / "diagram.csv") == ("quick", "none")


def test_without_the_real_data_the_reader_is_told_and_all_later_results_are_simulated(start, shown):
    run = start()
    assert run.load(absent, fallback=stand_in) == stand_in()
    assert "simulated data" in shown[-1] and "Download it from there." in shown[-1]
    assert run.load(present) == present()
    run.table(NUMBERS, "table")
    assert run.simulated and "SIMULATED" in shown[-1]
    assert Stamp.of_csv(run.figures_dir / "table.csv").data == "simulated"


def test_the_data_parameter_can_insist_either_way(start):
    assert start(data="simulated").load(present, fallback=stand_in) == stand_in()
    with pytest.raises(datasets.DataUnavailable):
        start(data="real").load(absent)


@pytest.mark.parametrize(
    "lesser", [{"profile": "quick"}, {"profile": "full", "dim": 5}, {"profile": "full", "data": "simulated"}]
)
def test_a_lesser_run_never_replaces_a_full_real_result(start, shown, lesser):
    for settings, numbers in [({"profile": "full"}, NUMBERS), (lesser, NUMBERS * 0)]:
        run = start(**settings)
        run.load(present, fallback=stand_in)
        run.table(numbers, "table")
    assert "Not saved" in shown[-1] or "Saved apart" in shown[-1]
    assert pd.read_csv(run.figures_dir / "table.csv")["tau"].item() == 0.5


def test_a_parameter_changed_after_the_start_is_stamped_and_kept_apart_even_if_put_back(start):
    run = start()
    for dim in (5, 10):
        run.namespace["dim"] = dim
        run.table(NUMBERS, "table")
    [saved] = run.figures_dir.rglob("table.csv")
    assert saved.parent != run.figures_dir and Stamp.of_csv(saved).profile == "quick, dim=5"


def test_a_default_run_does_not_replace_the_results_for_a_users_own_settings(start, tmp_path):
    for settings, numbers in [({"dim": 5}, NUMBERS), ({}, NUMBERS * 0)]:
        start(figures_dir="mine", **settings).table(numbers, "table")
    assert pd.read_csv(tmp_path / "mine" / "table.csv")["tau"].item() == 0.5


@pytest.mark.parametrize("folder", [".", "notebooks", "reproduction/notebooks"])
def test_by_default_figures_go_to_the_reproduction_folder(start, tmp_path, monkeypatch, folder):
    (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(folder)
    assert start().figures_dir == tmp_path / "reproduction" / "figures"


@pytest.mark.parametrize("wrong", [{"profile": "ful"}, {"data": "fake"}])
def test_an_unknown_profile_or_data_stops_the_run(start, wrong):
    with pytest.raises(InputError, match="must be one of"):
        start(**wrong)
