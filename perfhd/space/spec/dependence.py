"""Which columns of a table depend on others. Ranking given rows never needs to know, but inventing rows does.

There is one test. A rule that every row keeps is believed if columns that were chosen independently would almost
surely have broken it, allowing for how many such rules were looked for and how many rows went into fitting it.
"""

from itertools import chain

import numpy as np

from perfhd.errors import InputError
from perfhd.space.spec.proposals import Proposal, Proposer
from perfhd.space.spec.rules import Rule
from perfhd.space.spec.specification import Specification

BY_CHANCE = 0.05  # for all the rules of one form together
SHUFFLED_ROWS = 4_000


def rules_kept(space: Specification, values: np.ndarray) -> tuple[str, ...]:
    """The text of the rules that these architectures keep, beyond chance."""
    rows = values[np.unique(space.identities(values), return_index=True)[1]]  # a second seed is no new evidence
    proposer, rules = Proposer(space, rows, BY_CHANCE), list[str]()
    for j in proposer.varied[::-1].tolist():  # of two columns that fix each other, the later follows the earlier
        proposals = chain(proposer.totals(j), proposer.equations(j), proposer.lookups(j))
        if found := next((it for it in proposals if _is_believed(it, space, rows)), None):
            rules.insert(0, found.text)
            proposer.free[j] = False
    pairs = proposer.related()
    for pair in pairs:
        if found := next((it for it in proposer.orders(*pair, len(pairs)) if _is_believed(it, space, rows)), None):
            rules.append(found.text)
    return tuple(rules)


def _is_believed(proposal: Proposal, space: Specification, rows: np.ndarray) -> bool:
    try:
        rule = Rule(proposal.text, space)
    except InputError:  # it is too long to write down, or a column's name cannot be spelt in a rule
        return False
    rows = rows[rule.applies(rows)]
    if not len(rows) or not rule.kept(rows).all():
        return False
    rng = np.random.default_rng(0)
    shuffled = np.zeros((SHUFFLED_ROWS, rows.shape[1]), order="F")
    for together in proposal.independent or [[j] for j in rule.columns]:
        shuffled[:, together] = rng.choice(rows[:, together], SHUFFLED_ROWS)
    chance_of_a_row = (rule.kept(shuffled).sum() + 1) / (SHUFFLED_ROWS + 1)
    return proposal.n_tried * chance_of_a_row ** max(len(rows) - proposal.n_fitted, 0) < BY_CHANCE
