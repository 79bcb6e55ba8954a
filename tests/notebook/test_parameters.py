import pytest
from papermill.cli import _resolve_type
from papermill.translators import translate_parameters

from perfhd import InputError
from perfhd.notebook import parameters

DECLARED = """profile = "quick"
figures_dir = "auto"
dim = 1_000
rate = 0.5
flag = True
dims = []
names = ["a"]
n_seeds = None
"""


def passed(name, text):
    """What a notebook gets from `papermill -p name text`."""
    injected = translate_parameters("python3", "python", {name: _resolve_type(text)})
    return after(DECLARED, injected)[name]


def after(*cells):
    namespace = {"In": ["", *cells, "1 +", "run = notebook.start(globals())"]}
    exec("\n".join(cells), namespace)
    return parameters.read(namespace, {"dim": 1_000, "names": ["a"]})[1]


@pytest.mark.parametrize(
    ("name", "text", "meaning"),
    [
        ("dim", "1e5", 100_000),
        ("dim", "100_000", 100_000),
        ("dim", str(2**60 + 1), 2**60 + 1),
        ("rate", "1", 1.0),
        ("flag", "false", False),
        ("flag", "False", False),
        ("flag", "0", False),
        ("flag", "yes", True),
        ("dims", "[1000, 1e4]", [1_000, 10_000]),
        ("dims", "1000,2000", [1_000, 2_000]),
        ("dims", "1000", [1_000]),
        ("dims", "[]", []),
        ("names", "['b', 'c']", ["b", "c"]),
        ("n_seeds", "1e1", 10),
        ("n_seeds", "None", None),
        ("figures_dir", "my figures/lr=0.1", "my figures/lr=0.1"),
    ],
)
def test_a_value_means_what_it_says(name, text, meaning):
    assert repr(passed(name, text)) == repr(meaning)


@pytest.mark.parametrize(
    ("name", "text"),
    [("dim", "1.5"), ("dim", "many"), ("dim", "True"), ("rate", "nan"), ("flag", "maybe"), ("dims", "1,x")]
    + [("n_seeds", "few"), ("figures_dir", "007")],
)
def test_a_value_of_the_wrong_type_is_refused_by_name(name, text):
    with pytest.raises(InputError, match=f"Parameter {name} must be"):
        passed(name, text)


def test_a_misspelt_name_is_refused_with_the_likely_one():
    with pytest.raises(InputError, match="no parameter 'dimm'.*Did you mean dim"):
        passed("dimm", "1000")


def test_running_the_parameters_cell_again_forgets_what_was_passed():
    assert after(DECLARED, "# Parameters\ndim = 5\n", DECLARED)["dim"] == 1_000


def test_a_value_typed_into_the_cell_takes_the_standard_ones_type():
    values = after(DECLARED.replace("1_000", "1e2").replace('["a"]', '"name"'))
    assert repr((values["dim"], values["names"])) == "(100, ['name'])"


def test_skipping_the_parameters_cell_is_explained():
    with pytest.raises(InputError, match="`parameters` cell first"):
        parameters.read({"In": ["", "start()"]}, {})
