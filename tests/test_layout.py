"""Imports go down the layers and never in a circle, so that the methods can be read without the tool.

An import inside a function, or one that only a type checker sees, counts like any other.
"""

import ast
import graphlib

import pytest

from examples import ROOT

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
    ["bayes"],
    ["hdc", "baselines"],
    ["core"],
    ["space"],
    ["space.spec"],
    ["space.forms"],
    ["space.model"],
    ["space.names"],
    ["plots", "costs"],
    ["ranks", "vit"],
    ["errors"],
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
FILES = {
    ".".join(path.relative_to(ROOT / "perfhd").with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted((ROOT / "perfhd").rglob("*.py"))
    if path != ROOT / "perfhd" / "__init__.py"
}


def imported(path):
    """The dotted names that a file imports, whether they are modules or things in them."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def within(name, known):
    return max((it for it in known if f"{name}.".startswith(f"{it}.")), key=len)


NEEDS = {
    module: {within(name.removeprefix("perfhd."), FILES) for name in imported(path) if name.startswith("perfhd.")}
    for module, path in FILES.items()
}


def parts_used_by(part):
    return {within(needed, DEPTH) for module in FILES if within(module, DEPTH) == part for needed in NEEDS[module]}


@pytest.mark.parametrize("part", DEPTH)
def test_a_part_imports_only_from_those_below_it(part):
    assert {used for used in parts_used_by(part) - {part} if DEPTH[used] <= DEPTH[part]} == set()


def test_no_modules_import_each_other_in_a_circle():
    assert set(graphlib.TopologicalSorter(NEEDS).static_order()) == set(FILES)


@pytest.mark.parametrize("part", ["hdc", "bayes", "baselines"])
def test_the_methods_see_only_the_model_of_a_space(part):
    assert {used for used in parts_used_by(part) if used.startswith("space")} == {"space.model"}


def test_the_model_knows_no_tables_and_search_no_files():
    libraries = {
        name.split(".")[0] for module in FILES if module.startswith("space.model") for name in imported(FILES[module])
    }
    assert "numpy" in libraries and "pandas" not in libraries
    assert "io" not in parts_used_by("search")


def test_the_cached_member_fits_depend_on_their_own_file_alone():
    assert NEEDS["baselines.fitting"] == set()
