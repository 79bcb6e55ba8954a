"""Imports go down the layers, so that the methods can be read without the tool or the companion."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "perfhd"
LAYERS = [
    ["__main__"],
    ["cli"],
    ["reproduce"],
    ["notebook"],
    ["benchmark"],
    ["experiments"],
    ["integrations"],
    ["study"],
    ["search", "datasets"],
    ["io"],
    ["models", "evaluation"],
    ["hdc", "bayes", "baselines"],
    ["core"],
    ["space"],
    ["plots", "costs"],
    ["ranks", "vit"],
    ["errors"],
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
MODULES = sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"})


def imported(module):
    for node in ast.walk(ast.parse(module.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("perfhd"):
            yield from (f"{node.module}.{alias.name}".split(".")[1] for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".")[1] for alias in node.names if alias.name.startswith("perfhd."))


def home(module):
    return module.relative_to(PACKAGE).parts[0].removesuffix(".py")


@pytest.mark.parametrize("part", DEPTH)
def test_a_part_imports_only_from_those_below_it(part):
    used = {name for module in MODULES if home(module) == part for name in imported(module)} - {part}
    assert {name for name in used if DEPTH[name] <= DEPTH[part]} == set()


def test_every_module_has_a_layer_and_search_knows_no_files():
    assert {home(module) for module in MODULES} <= set(DEPTH)
    assert "io" not in {name for module in (PACKAGE / "search").glob("*.py") for name in imported(module)}


def test_the_cached_member_fits_depend_on_their_own_file_alone():
    assert list(imported(PACKAGE / "baselines" / "fitting.py")) == []
