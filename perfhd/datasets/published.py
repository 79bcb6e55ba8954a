"""The numbers that papers report, kept apart from anything measured here."""

from pathlib import Path

import pandas as pd

from perfhd.errors import check_choice

_PACKAGE = Path(__file__).parents[1]


def reported(name: str) -> pd.DataFrame:
    """A published table: "perfhd_table1", "perfhd_table2", "stacking_table1", "pinat_table1", "pinat_nasbench101"."""
    folder = _PACKAGE / "reported" if (_PACKAGE / "reported").is_dir() else _PACKAGE.parent / "data" / "reported"
    check_choice("name", name, tuple(sorted(path.stem for path in folder.glob("*.csv"))))
    return pd.read_csv(folder / f"{name}.csv", index_col=0)
