"""The rule by which a paper's claim gets its verdict."""

import math
from typing import Literal, NamedTuple

REPRODUCED, NOT_REPRODUCED, UNCHECKABLE = "reproduced", "not reproduced", "cannot be checked"
ALLOWANCE = 0.02  # by how much a score may read lower here, for training on 400 rows in place of 500
TOLERANCE = 0.1  # of a fact, which papers round


class Claim(NamedTuple):
    """What a paper says, and what we measure. `low` and `high` are a 95% interval, where there is one."""

    source: str
    text: str
    notebook: str
    kind: Literal["score", "lead", "fact", "at most", "at least"]
    claimed: float = math.nan
    measured: float = math.nan
    low: float = math.nan
    high: float = math.nan

    @property
    def verdict(self) -> str:
        """One of the three verdicts.

        score: reproduced if the claim lies in the interval, whose top is raised by the allowance.
        lead: reproduced if the interval lies above 0. Otherwise not reproduced if it lies below the claimed size
            (0 if none is given); if it holds both, our rows cannot decide.
        fact: reproduced within the tolerance. A bound is reproduced if it holds.
        """
        if math.isnan(self.measured) or (self.kind in ("score", "lead") and math.isnan(self.low)):
            return UNCHECKABLE
        size = 0 if math.isnan(self.claimed) else self.claimed
        if self.kind == "lead" and self.low <= 0 and self.high >= size:
            return UNCHECKABLE
        holds = {
            "score": self.low <= self.claimed <= self.high + ALLOWANCE,
            "lead": self.low > 0,
            "fact": abs(self.measured - self.claimed) <= TOLERANCE * abs(self.claimed),
            "at most": self.measured <= self.claimed,
            "at least": self.measured >= self.claimed,
        }
        return REPRODUCED if holds[self.kind] else NOT_REPRODUCED
