"""Checking a reader's answers to the exercises of the notebook `02_hdc_from_scratch`, on cases they have not seen."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from perfhd import hdc
from perfhd.errors import check_choice

_DIM = 4_000


class _Case(NamedTuple):
    story: str
    arguments: tuple[Any, ...]
    expected: Any
    tolerance: float = 0.0


def check(answer: Callable[..., Any]) -> None:
    """Try the reader's function, found by its name, and say how it did. A wrong answer never stops the notebook."""
    check_choice("The function's name", getattr(answer, "__name__", answer), tuple(_EXERCISES))
    cases, hint = _EXERCISES[answer.__name__]
    print(_verdict(answer, list(cases()), hint))


def _verdict(answer: Callable[..., Any], cases: list[_Case], hint: str) -> str:
    for case in cases:
        try:
            given = answer(*case.arguments)
        except Exception as error:  # whatever the reader's code raises is feedback
            return f"✗ For {case.story}, your function raised {type(error).__name__}: {error}\nHint: {hint}"
        if given is None or given is ...:
            return "Not answered yet. Replace the ... and run this cell again."
        if not _agrees(given, case):
            return f"✗ For {case.story}, we expected {case.expected!r:.60} and got {given!r:.60}.\nHint: {hint}"
    return f"✓ Right in all {len(cases)} cases."


def _agrees(given: Any, case: _Case) -> bool:
    if isinstance(case.expected, str):
        return isinstance(given, str) and given == case.expected
    try:
        numbers, expected = np.asarray(given, dtype=float), np.asarray(case.expected)
    except (TypeError, ValueError):
        return False
    return numbers.shape == expected.shape and bool((np.abs(numbers - expected) <= case.tolerance).all())


def _items(names: list[str], seed: int) -> dict[str, torch.Tensor]:
    return {name: hdc.bipolarise(vector) for name, vector in hdc.item_memory(names, _DIM, seed).items()}


def _dimension_cases() -> Iterator[_Case]:
    for overlap, dim in ((0.1, 100), (0.02, 2_500), (0.005, 40_000)):
        yield _Case(f"an overlap of {overlap}", (overlap,), dim, tolerance=1)


def _record_cases() -> Iterator[_Case]:
    facts = {"capital": "Lima", "currency": "sol", "language": "Spanish"}
    keys, values = _items(list(facts), seed=1), _items(["Oslo", "krone", *facts.values()], seed=2)
    record = hdc.bundle(*(hdc.bind(keys[key], values[value]) for key, value in facts.items()))
    for key, value in facts.items():
        yield _Case(f"the {key} in a record of Peru", (record, keys[key], values), value)


def _sequence_cases() -> Iterator[_Case]:
    word, letters = "vector", _items(list("abcdefghijklmnopqrstuvwxyz"), seed=3)
    sequence = hdc.bundle(*(hdc.permute(letters[letter], place) for place, letter in enumerate(word)))
    for place, letter in enumerate(word):
        yield _Case(f"place {place} of {word!r}", (sequence, place, letters), letter)


def _scoring_cases() -> Iterator[_Case]:
    for n_known in (3, 8):
        known, candidates = hdc.random_vectors(n_known, 16, seed=4), hdc.random_vectors(4, 16, seed=5)
        weights = torch.linspace(1, -1, n_known)
        scores = hdc.cosine(candidates, hdc.train(known, weights[:, None])[0])
        yield _Case(f"{n_known} known vectors and 4 candidates", (known, weights, candidates), scores, tolerance=1e-4)


_EXERCISES: dict[str, tuple[Callable[[], Iterator[_Case]], str]] = {
    "dimension_for": (_dimension_cases, "the typical overlap is 1/√D. Solve that for D."),
    "look_up": (_record_cases, "binding with the key a second time undoes the first; then recall what is left."),
    "item_at": (_sequence_cases, "shift the whole sequence back by the place; then recall."),
    "score": (_scoring_cases, "add up the known vectors, each times its weight; then take each candidate's cosine."),
}
