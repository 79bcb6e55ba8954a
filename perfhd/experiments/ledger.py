"""The rule by which a paper's claim gets its verdict."""

import math
from typing import Literal, NamedTuple

REPRODUCED = "reproduced"
DIRECTION_ONLY = "direction only"
MATCHED = "matched by our choice of settings"
NOT_REPRODUCED = "not reproduced"
INCONCLUSIVE = "inconclusive"
UNCHECKABLE = "cannot be checked"
VERDICTS = (REPRODUCED, DIRECTION_ONLY, MATCHED, NOT_REPRODUCED, INCONCLUSIVE, UNCHECKABLE)

RESOLUTION = 0.002  # by how much τ moves with the seed of the folds alone
NEGLIGIBLE = 0.005  # a gain in τ that nobody would call obvious
TOLERANCE = 0.1  # of a fact, which papers round
RATIO_TOLERANCE = 2  # of a ratio of times, which depends on the machine

Kind = Literal["score", "lead", "no gain", "ratio", "fact", "at most", "at least", "out of reach"]
Basis = Literal["theirs", "our settings", "our reconstruction"]


class Claim(NamedTuple):
    """What a paper says, and what we measure. `low` and `high` are a 95% interval, where there is one."""

    source: str
    text: str
    notebook: str
    kind: Kind
    claimed: float = math.nan
    measured: float = math.nan
    low: float = math.nan
    high: float = math.nan
    gap: float = math.nan  # for a score: what the method gains from training on 500 rows in place of 400
    basis: Basis = "theirs"  # whose method and settings were run

    @property
    def verdict(self) -> str:
        """One of `VERDICTS`. Our own settings cannot confirm a claim, and a reconstruction cannot refute one either."""
        needs_interval = self.kind in ("score", "lead", "no gain")
        if self.kind == "out of reach" or math.isnan(self.low if needs_interval else self.measured):
            return UNCHECKABLE
        found = self._on_the_numbers()
        if self.basis != "theirs" and found == REPRODUCED:
            return MATCHED
        return UNCHECKABLE if self.basis == "our reconstruction" and found == NOT_REPRODUCED else found

    def _on_the_numbers(self) -> str:
        match self.kind:
            case "lead":
                return self._lead()
            case "no gain":
                return NOT_REPRODUCED if self.low > 0 else REPRODUCED if self.high < NEGLIGIBLE else INCONCLUSIVE
            case "ratio" if self.measured > 1:
                near = 1 / RATIO_TOLERANCE <= self.measured / self.claimed <= RATIO_TOLERANCE
                return REPRODUCED if near else DIRECTION_ONLY
        holds = {
            "score": self.low + self.gap <= self.claimed <= self.high + self.gap,
            "fact": abs(self.measured - self.claimed) <= TOLERANCE * abs(self.claimed),
            "at most": self.measured <= self.claimed,
            "at least": self.measured >= self.claimed,
        }
        return REPRODUCED if holds.get(self.kind) else NOT_REPRODUCED

    def _lead(self) -> str:
        sized = not math.isnan(self.claimed)
        if self.low > 0:
            return REPRODUCED if not sized or self.low <= self.claimed <= self.high else DIRECTION_ONLY
        ruled_out = self.high < 0 or (sized and self.high < self.claimed - RESOLUTION)
        return NOT_REPRODUCED if ruled_out else INCONCLUSIVE
