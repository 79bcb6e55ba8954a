import re

import nbformat
import numpy as np
import pytest

from perfhd import InputError, hdc
from perfhd.notebook import exercises
from perfhd.notebook.cases import EXERCISES
from perfhd.reproduce import find


@pytest.fixture(scope="module")
def solutions():
    """The worked solutions, as the lessons print them."""
    cells = [cell for path in find([]) for cell in nbformat.read(path, as_version=4).cells]
    namespace = vars(hdc) | {"np": np, "hdc": hdc}
    for cell in cells:
        for code in re.findall(r"<details>.*?```python\n(.*?)```", cell.source, flags=re.DOTALL):
            exec(code, namespace)
    return namespace


def verdict(capsys, name, function):
    function.__name__ = name
    exercises.check(function)
    return capsys.readouterr().out


@pytest.mark.parametrize("name", EXERCISES)
def test_the_worked_solution_is_accepted(capsys, solutions, name):
    assert verdict(capsys, name, solutions[name]).startswith("✓")


@pytest.mark.parametrize(
    ("name", "mistake"),
    [
        ("dimension_for", lambda overlap: 1 / overlap),
        ("dimension_for", lambda overlap: "long"),
        ("look_up", lambda record, key, values: hdc.recall(record, values)),
        ("look_up", lambda record, key, values: hdc.bind(record, key)),
        ("item_at", lambda sequence, place, items: hdc.recall(hdc.permute(sequence, place), items)),
        ("score", lambda known, weights, candidates: hdc.cosine(candidates, known.sum(dim=0))),
        ("score", lambda known, weights, candidates: hdc.cosine(candidates, known)),
        ("score", lambda known, weights, candidates: known @ weights),
    ],
)
def test_a_likely_mistake_gets_a_hint_and_no_traceback(capsys, name, mistake):
    assert re.fullmatch(r"✗.*Hint: .*", verdict(capsys, name, mistake), flags=re.DOTALL)


def test_an_untouched_exercise_is_neither_right_nor_wrong(capsys):
    assert verdict(capsys, "look_up", lambda *arguments: ...).startswith("Not answered")


def test_a_renamed_function_is_told_the_names():
    with pytest.raises(InputError, match="dimension_for"):
        exercises.check(len)


def in_place(record, key, values):
    record *= key
    return hdc.recall(record, values)


@pytest.mark.parametrize(
    ("name", "answer", "start"),
    [
        ("score", lambda known, weights, candidates: (candidates @ (weights @ known)).tolist(), "✓"),
        ("look_up", in_place, "✓"),
        ("dimension_for", lambda overlap: print(overlap**-2), "✗ Your function printed"),
        ("score", lambda known, weights, candidates: weights, r"✗.*shape \(6,\) and got an array of shape \(3,\)"),
    ],
)
def test_any_right_answer_is_accepted_and_a_wrong_one_is_told_what_is_wrong(capsys, name, answer, start):
    assert re.match(start, verdict(capsys, name, answer))
