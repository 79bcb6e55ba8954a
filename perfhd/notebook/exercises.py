"""Checking a reader's answers to the exercises, on cases that they have not seen."""

import contextlib
import copy
import io
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from perfhd import ranks
from perfhd.errors import check_choice
from perfhd.notebook.cases import EXERCISES, Case


def check(answer: Callable[..., Any]) -> None:
    """Try the reader's function, found by its name, and say how it did. A wrong answer never stops the notebook."""
    check_choice("The function's name", getattr(answer, "__name__", answer), tuple(EXERCISES))
    cases, hint = EXERCISES[answer.__name__]
    print(_verdict(answer, list(cases()), hint))


def _verdict(answer: Callable[..., Any], cases: list[Case], hint: str) -> str:
    for case in cases:
        try:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                given = answer(*copy.deepcopy(case.arguments))  # which the reader is free to change
        except Exception as error:  # whatever the reader's code raises is feedback
            return f"✗ For {case.story}, your function raised {type(error).__name__}: {error}\nHint: {hint}"
        if given is ...:
            return "Not answered yet. Replace the ... and run this cell again."
        if given is None:
            did = "printed its answer" if printed.getvalue() else "gave nothing back"
            return f"✗ Your function {did}.\nHint: end it with `return` and the answer."
        if fault := _fault(given, case):
            return f"✗ For {case.story}, {fault}.\nHint: {hint}"
    return f"✓ Right in all {len(cases)} cases."


def _fault(given: Any, case: Case) -> str | None:
    if isinstance(case.expected, str):
        right = isinstance(given, str) and given == case.expected
        return None if right else f"we expected the name {case.expected!r} and got {given!r:.60}"
    try:
        numbers = np.asarray(given.detach().cpu() if isinstance(given, torch.Tensor) else given, dtype=float).squeeze()
    except TypeError, ValueError, RuntimeError:
        return f"we expected numbers and got {given!r:.60}"
    expected = np.asarray(case.expected, dtype=float).squeeze()
    if numbers.shape != expected.shape:
        return f"we expected {_shape(expected)} and got {_shape(numbers)}"
    if case.order_only:
        right = np.array_equal(ranks.ranks(numbers), ranks.ranks(expected))
        return None if right else f"your order is {np.argsort(-numbers)}, and the right one {np.argsort(-expected)}"
    right = bool((np.abs(numbers - expected) <= case.tolerance).all())
    return None if right else f"we expected {expected.round(3)!s:.60} and got {numbers.round(3)!s:.60}"


def _shape(numbers: np.ndarray) -> str:
    return "one number" if not numbers.ndim else f"an array of shape {numbers.shape}"
