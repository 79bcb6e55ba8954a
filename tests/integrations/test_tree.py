"""The sampler repeats no trial while another is left."""

import itertools
import time
from typing import NamedTuple

import optuna
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perfhd.integrations.optuna import BayesHDSampler

optuna.logging.set_verbosity(optuna.logging.ERROR)


class Question(NamedTuple):
    """`previous` is the last answer's place among its options."""

    kind: str
    size: int
    asked_from: int  # it is asked if `previous` is at least this
    follows: bool  # whether its range starts at `previous`
    prunes: bool  # whether its last option ends the trial


QUESTIONS = st.builds(
    Question,
    st.sampled_from(["int", "float", "name"]),
    st.integers(2, 3),
    st.integers(0, 1),
    st.booleans(),
    st.booleans(),
)


def answer(questions, choose):
    """The places that `choose` gives, and whether they end in pruning."""
    places, previous = {}, 1
    for number, question in enumerate(questions):
        if previous >= question.asked_from:
            low = min(previous, question.size - 1) if question.follows and question.kind != "name" and number else 0
            previous = places[number] = choose(number, question, low)
            if question.prunes and previous == question.size - 1:
                return places, True
    return places, False


def n_possible(questions):
    every = itertools.product(range(3), repeat=len(questions))
    ends = (answer(questions, lambda n, it, low, wish=wish: min(max(wish[n], low), it.size - 1))[0] for wish in every)
    return len({tuple(places.items()) for places in ends})


def objective_of(questions):
    def objective(trial):
        def choose(number, question, low):
            name, high = "abcd"[number], question.size - 1
            if question.kind == "name":
                return "xyz".index(trial.suggest_categorical(name, list("xyz"[: question.size])))
            if question.kind == "float":
                return round(10 * trial.suggest_float(name, low / 10, high / 10, step=0.1))
            return trial.suggest_int(name, low, high)

        places, is_pruned = answer(questions, choose)
        trial.set_user_attr("places", str(places))
        if is_pruned:
            raise optuna.TrialPruned
        for step in range(3):
            trial.report(value := sum(places.values()), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return value

    return objective


def n_different(trials):
    return len({str(sorted(trial.params.items())) for trial in trials})


@settings(max_examples=25)
@given(st.lists(QUESTIONS, min_size=2, max_size=4), st.booleans(), st.booleans())
def test_every_point_is_tried_once_before_any_is_tried_again(questions, has_brackets, enqueues):
    pruner = optuna.pruners.HyperbandPruner(1, 3) if has_brackets else optuna.pruners.NopPruner()
    study = optuna.create_study(study_name="tree", sampler=BayesHDSampler(seed=0), pruner=pruner)
    if enqueues:
        study.enqueue_trial({"a": "x" if questions[0].kind == "name" else 0})
    study.optimize(objective_of(questions), n_trials := min(n_possible(questions), 20))
    assert len({trial.user_attrs["places"] for trial in study.trials}) == n_trials


def grid(trial):
    value = sum(trial.suggest_int(name, 0, 2) for name in "abc")
    time.sleep(0.02)
    return value


def test_threads_share_out_a_whole_grid_and_then_go_on():
    study = optuna.create_study(sampler=BayesHDSampler(seed=0))
    study.optimize(grid, 27, n_jobs=4)
    assert n_different(study.trials) == 27
    study.optimize(grid, 2)
    assert len(study.trials) == 29


@pytest.mark.parametrize("name", "ac")
def test_trials_that_are_partly_enqueued_differ_in_the_rest(name):
    study = optuna.create_study(sampler=BayesHDSampler(seed=0))
    for _ in range(9):
        study.enqueue_trial({name: 1})
    study.optimize(grid, 9)
    assert n_different(study.trials) == 9


def test_a_parameter_that_is_only_sometimes_asked_for_or_no_longer_makes_no_repeats():
    def objective(trial):
        width = trial.suggest_int("width", 1, 60)
        return abs(width - 20) + (trial.suggest_float("groups", 0, 1) if width > 40 else 0)

    study = optuna.create_study(sampler=BayesHDSampler(seed=0))
    study.optimize(lambda trial: objective(trial) + trial.suggest_float("dropped", 0, 1), 6)
    study.optimize(objective, 20)
    assert n_different(study.trials) == 26 and study.best_value == 0


def test_samplers_that_share_a_storage_may_be_asked_in_any_order():
    storage = optuna.storages.InMemoryStorage()
    name = optuna.create_study(storage=storage).study_name
    workers = [optuna.load_study(study_name=name, storage=storage, sampler=BayesHDSampler(seed=0)) for _ in range(3)]
    for _ in range(9):
        trials = [worker.ask() for worker in workers]
        for parameter, trial in itertools.product("abc", trials):
            trial.suggest_int(parameter, 0, 2)
        for worker, trial in zip(workers, trials, strict=True):
            worker.tell(trial, sum(trial.params.values()))
    assert n_different(workers[0].trials) == 27
