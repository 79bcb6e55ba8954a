"""The questions that an objective asks, as far as its trials show them, and which answers lead to something new.

An objective is a program, and what it asks next may depend on any answer so far. So the trials are paths in a tree.
A node is full if a trial ended there, or if every answer to its question leads to a full node.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

from optuna.distributions import BaseDistribution

from perfhd.integrations import distributions
from perfhd.integrations.distributions import Point

N_DRAWS = 20  # random answers to try, before going through them in order

Question = tuple[str, BaseDistribution]


class Path(NamedTuple):
    """One trial."""

    answers: Point  # for a running trial, also those that it means to give
    questions: Mapping[str, BaseDistribution]  # in the order in which they were asked
    is_complete: bool
    is_running: bool


class Node(NamedTuple):
    """Where some answers lead."""

    answered: Collection[str]
    paths: Sequence[Path]  # those that come this way, the latest first
    fixed: Point  # answers that the trial in hand must give, if it is asked

    def question(self) -> Question | None:
        """What is asked here, if that is known. The latest trial speaks for an objective that has been edited."""
        for path in self.paths:
            asked = next((item for item in path.questions.items() if item[0] not in self.answered), None)
            if asked or path.is_complete:
                return asked
        return None

    def children(self, name: str) -> Callable[[float], "Node"]:
        """The function from an answer to its node."""
        by_answer = defaultdict(list)
        for path in self.paths:
            by_answer[path.answers.get(name)].append(path)
        return lambda answer: Node({*self.answered, name}, by_answer.get(answer, []), self.fixed)

    def answers(self, name: str, distribution: BaseDistribution) -> Iterator[float]:
        """Enough of them to include one that no trial gave, if there is one."""
        if name in self.fixed:
            return iter([self.fixed[name]])
        return islice(distributions.answers(distribution), len(self.paths) + 1)

    def is_full(self, wary: bool) -> bool:
        """wary: whether to take it that a running trial, which has been asked nothing more, will not be."""
        if (question := self.question()) is None:
            return any(wary or not path.is_running for path in self.paths)
        return all(node.is_full(wary) for node in map(self.children(question[0]), self.answers(*question)))


def steered(node: Node, question: Question | None, plan: Point, draw: Callable[[BaseDistribution], float]) -> Point:
    """The plan, changed only where it leaves a range or leads to a full node while another is open."""
    plan = dict(plan)
    while question is not None:
        name, distribution = question
        child = node.children(name)
        if name in node.fixed:
            plan[name] = node.fixed[name]
        else:
            planned = [plan[name]] if name in plan and distributions.holds(distribution, plan[name]) else []
            drawn = (draw(distribution) for _ in range(N_DRAWS))
            plan[name] = _most_open(child, chain(planned, drawn, node.answers(name, distribution)))
        node = child(plan[name])
        question = node.question()
    return plan


def _most_open(child: Callable[[float], Node], answers: Iterable[float]) -> float:
    """The first that surely leads to something new; or else the least crowded that may; or else the first."""
    passed = []
    for answer in answers:
        if not child(answer).is_full(wary=True):
            return answer
        passed.append(answer)
    unsure = (answer for answer in dict.fromkeys(passed) if not child(answer).is_full(wary=False))
    return min(unsure, key=lambda answer: len(child(answer).paths), default=passed[0])
