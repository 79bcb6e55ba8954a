"""Picks as their user should see them: in their own form, with what is predicted of them and where they came from."""

import shutil
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from perfhd.core.runs import Runs
from perfhd.errors import InputError, listing
from perfhd.io import meanings
from perfhd.io.candidates import Candidates
from perfhd.io.typed import noting_forms
from perfhd.search.domain import Offer
from perfhd.search.learning import Finisher, chance_of_finishing
from perfhd.search.picking import Picks
from perfhd.space import Encoded
from perfhd.space.forms import nesting
from perfhd.study.costs import Costs
from perfhd.study.models import is_bayesian

if TYPE_CHECKING:
    from perfhd.core.ranker import Ranker

LEVEL = 0.9
SHOWN_ROWS = 10

Columns = dict[str, np.ndarray]


def offer(candidates: Candidates) -> Offer:
    """A cell with no path through it is no network. Beyond that, only a declared space rules candidates out."""
    space, values = candidates.space, candidates.values
    eligible = space.valid(values) & ~_has_longer_lists(candidates) if space.declared else space.connected(values)
    if not eligible.any():
        raise InputError(f"No architecture of {candidates.sheet.source} belongs to the space. Check one or the other.")
    return Offer(Encoded(values), candidates.keys(), eligible)


def table(
    picks: Picks, costs: Costs, model: "Ranker | None", targets: Sequence[Hashable], finishers: Sequence[Finisher]
) -> pd.DataFrame:
    """The answer to a search. `attrs["origin"]` says what it was chosen from."""
    pool, space, candidates = picks.pool, costs.space, costs.candidates
    if candidates is None:
        known = [column.name for column in space.columns if column.known]
        answer = space.frame(pool.X.values).drop(columns=known, errors="ignore")
    else:
        answer = candidates.table(pool.rows, parsed=True).reset_index(drop=True)
    answer = costs.beside(answer, pool)
    if model is not None:
        partial = np.zeros(len(pool), dtype=bool) if candidates is None else candidates.reading.partial[pool.rows]
        predictions = _predictions(model, pool.X, targets, costs.models.table.runs)
        answer = answer.assign(**predictions, **beyond_training(model, pool.X, partial))
    answer = answer.assign(**finishing(finishers, pool.X))
    answer.attrs["origin"] = "\n".join([_origin(picks, candidates), *costs.budget.remarks])
    return noting_forms(answer, space)


def scores(model: "Ranker", X: Encoded, targets: Sequence[Hashable]) -> np.ndarray:
    """(n_archs, n_targets)."""
    return _by_target(model, model.predict(X), targets)


def named(parts: Columns, targets: Sequence[Hashable]) -> Columns:
    """A column `TARGET_part` for each target and part."""
    return {f"{task}_{what}": part[:, t] for t, task in enumerate(targets) for what, part in parts.items()}


def beyond_training(model: "Ranker", X: Encoded, partial: np.ndarray) -> Columns:
    """A column that marks the rows outside the training rows' range, if any are. The `partial` ones always are."""
    beyond = partial | model.beyond_training(X) if is_bayesian(model) else partial
    return {"beyond_training": beyond} if beyond.any() else {}


def finishing(finishers: Sequence[Finisher], X: Encoded) -> Columns:
    """A column with the chance that a run neither fails nor is pruned, if some have."""
    return {"chance_of_finishing": chance_of_finishing(finishers, X)} if finishers else {}


def refuse_clashes(
    candidates: Candidates, targets: Sequence[Hashable], added: Sequence[str] = meanings.PREDICTIONS
) -> None:
    """Refuse candidates that already have a column that the answer would add."""
    sheet = candidates.sheet
    if clashes := list(filter(None, (sheet.spelt(f"{task}_{what}") for task in targets for what in added))):
        raise InputError(
            f"{sheet.source} already has {listing(clashes)}, which the answer would overwrite. "
            "Rename or remove those columns."
        )


def preview(answer: pd.DataFrame) -> str:
    """The first rows, for a terminal. What they all share is said once, so that how they differ stands out."""
    first = answer.head(SHOWN_ROWS).astype(object).map(_as_text)
    shared = [header for header in first if first[header].nunique() == 1 < len(first)]
    width = max(shutil.get_terminal_size().columns, 80)
    differing = first.drop(columns=shared).set_axis(range(1, len(first) + 1)).to_string(line_width=width)
    filled = [f"{header} = {first[header].iloc[0]}" for header in shared if first[header].iloc[0]]
    return differing + (f"\n\nIn all of these: {', '.join(filled)}." if filled else "")


def _as_text(entry: object) -> str:
    if entry is not None and nesting.is_blank(entry):
        return ""
    return f"{entry:.5g}" if isinstance(entry, float) else str(entry)


def _has_longer_lists(candidates: Candidates) -> np.ndarray:
    wider, values = candidates.whole
    added = [j for j, name in enumerate(wider.names) if name not in candidates.space.index]
    return ~np.isnan(values[:, added]).all(axis=1)


def _by_target(model: "Ranker", by_task: np.ndarray, targets: Sequence[Hashable]) -> np.ndarray:
    """The targets' columns, of an array over all the tasks that the model learnt."""
    return by_task.reshape(-1, len(model.tasks_))[:, [model.tasks_.index(task) for task in targets]]


def _predictions(model: "Ranker", X: Encoded, targets: Sequence[Hashable], runs: Runs) -> Columns:
    """Each target's score and, from BayesHD, an interval: in the target's units, or failing those the score's."""
    parts = {"score": scores(model, X, targets)}
    if not is_bayesian(model):
        return named(parts, targets)
    goals = [model.space_.targets[task] for task in targets]
    if all(goal.ranks for goal in goals):
        margin = special.ndtri((1 + LEVEL) / 2) * _by_target(model, model.predict(X, return_std=True)[1], targets)
        parts |= {"score_low": parts["score"] - margin, "score_high": parts["score"] + margin}
    else:
        signs = np.array([goal.sign for goal in goals])
        low, median, high = (_by_target(model, part, targets) for part in model.predict_interval(X, LEVEL))
        for t in (t for t, task in enumerate(targets) if runs.pruned(task).any()):
            # No final result is known among the pruned runs, but that it would be a poor one.
            worst = runs.worst_finished(targets[t])
            median[median[:, t] < worst, t] = np.nan
            high[:, t] = np.maximum(high[:, t], worst) if np.isfinite(worst) else np.nan
        one_end, middle, other_end = (signs * part + 0.0 for part in (low, median, high))  # adding 0 turns −0 into 0
        parts |= {
            "predicted": middle,
            "low": np.where(signs > 0, one_end, other_end),
            "high": np.where(signs > 0, other_end, one_end),
        }
    return named(parts, targets)


def _origin(picks: Picks, candidates: Candidates | None) -> str:
    if picks.n_offered is None:
        return f"The space is too large to list; evolution scored {picks.n_fitting:,} architectures that fit."
    if candidates is None:
        return f"The space has {picks.n_offered:,} architectures, of which {picks.n_fitting:,} fit."
    outside = f" Another {picks.n_outside:,} lie outside the space." * bool(picks.n_outside)
    rows = f"{picks.n_offered:,} rows, of which {picks.n_fitting:,} are distinct and fit"
    return f"{candidates.sheet.source}: {rows}.{outside}"
