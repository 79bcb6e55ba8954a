"""What made a result, and so which other results it may replace."""

import csv
import hashlib
import re
from pathlib import Path
from typing import Literal, NamedTuple

PROFILES = ("quick", "full")
DATA = {
    "real": "real data",
    "simulated": "SIMULATED data, not evidence of accuracy",
    "reported": "numbers reported in the papers",
    "mixed": "accuracy on real data, times on simulated data",
    "none": "no benchmark data",
}
COLUMNS = ("run_profile", "run_data")  # the last two of every saved CSV


class Stamp(NamedTuple):
    """A profile, followed by any parameters that were changed, and one of `DATA`."""

    profile: str
    data: str

    def __str__(self) -> str:
        return f"profile: {self.profile}  ·  {DATA[self.data]}"

    @property
    def changes(self) -> str:
        """The parameters that were changed, if any."""
        return self.profile.partition(", ")[2]

    @property
    def folder(self) -> str:
        """Where results go that must be kept apart for their changed parameters."""
        digest = hashlib.sha256(self.changes.encode()).hexdigest()[:6]
        return f"{re.sub(r'[^A-Za-z0-9]+', '-', self.changes)[:40]}-{digest}" if self.changes else "standard"

    def obstacle(self, old: "Stamp | None") -> Literal["simulated", "changed", "smaller"] | None:
        """Why this result may not replace the old one, if there is a reason. Every writer asks this."""
        if old is None:
            return None
        if old.data in ("real", "mixed") and self.data == "simulated":
            return "simulated"
        if old.changes != self.changes:
            return "changed"
        return "smaller" if old.profile.startswith("full") and not self.profile.startswith("full") else None

    @classmethod
    def of_csv(cls, path: Path) -> "Stamp | None":
        """The stamp of a saved figure or table, if there is one."""
        if not path.is_file():
            return None
        with path.open(encoding="utf-8", errors="replace", newline="") as file:
            row = next(csv.DictReader(file), {})
        return cls(*(row[column] for column in COLUMNS)) if row.get(COLUMNS[1]) in DATA else None
