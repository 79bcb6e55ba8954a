"""What made a result, and so which other results it may replace."""

import csv
from pathlib import Path
from typing import NamedTuple

PROFILES = ("quick", "full")
DATA = {
    "real": "real data",
    "simulated": "SIMULATED data, not evidence of accuracy",
    "reported": "numbers reported in the papers",
    "none": "no benchmark data",
}
COLUMNS = ("run_profile", "run_data")  # the last two of every saved CSV


class Stamp(NamedTuple):
    """A profile, followed by any parameters that were changed, and one of `DATA`."""

    profile: str
    data: str

    def __str__(self) -> str:
        return f"profile: {self.profile}  ·  {DATA[self.data]}"

    def is_smaller_than(self, other: "Stamp | None") -> bool:
        """Whether the other result had the full settings, and this one has not."""
        return other is not None and other.profile == "full" and self.profile != "full"

    def imitates(self, other: "Stamp | None") -> bool:
        """Whether the other result is real, and this one simulated."""
        return other is not None and other.data == "real" and self.data == "simulated"

    @classmethod
    def of_csv(cls, path: Path) -> "Stamp | None":
        """The stamp of a saved figure or table, if there is one."""
        if not path.is_file():
            return None
        with path.open(encoding="utf-8", errors="replace", newline="") as file:
            row = next(csv.DictReader(file), {})
        return cls(*(row[column] for column in COLUMNS)) if row.get(COLUMNS[1]) in DATA else None
