"""The challenge's JSON: {"arch1": {"cplfw_rank": 9, ..., "arch": "l2311..."}, ...}, where rank 0 is best."""

import json
import math
from collections import Counter
from pathlib import Path

import pandas as pd

from perfhd import vit
from perfhd.core.files import StrPath, atomic
from perfhd.errors import InputError, within
from perfhd.space import Space, names
from perfhd.space.forms.sheet import Sheet

Entries = dict[str, dict]


def read_training(path: StrPath) -> tuple[pd.DataFrame, pd.DataFrame]:
    """X and y, indexed by entry. y holds the negated ranks, so that higher is better; null is an unknown result."""
    entries = _entries(path)
    X = _architectures(path, entries)
    keys = list(dict.fromkeys(key for entry in entries.values() for key in entry if key.endswith("_rank")))
    if not keys:
        raise InputError(f'{path} has no results. Give each entry a rank per task, such as "sop_rank": 12.')
    for name, entry in entries.items():
        for key in keys:
            if key not in entry:
                raise InputError(f"{path}: entry {name} lacks {key}. Give its rank, or null if it is unknown.")
            if entry[key] is not None and not (type(entry[key]) in (int, float) and math.isfinite(entry[key])):
                raise InputError(f"{path}: entry {name} has {key} = {entry[key]!r:.60}. A rank is a number.")
    y = {key.removesuffix("_rank"): [entry[key] for entry in entries.values()] for key in keys}
    return X, 0 - pd.DataFrame(y, index=X.index, dtype=float)


def read_candidates(path: StrPath) -> pd.DataFrame:
    """X, indexed by entry. Any ranks in the file are passed over."""
    return _architectures(path, _entries(path))


def has_strings(sheet: Sheet) -> bool:
    """Whether a table has a column `arch` of the challenge's strings."""
    header = sheet.spelt("arch")
    first = str(sheet.table[header].iloc[0]).strip().lower() if header and len(sheet) else ""
    return first.startswith(("j", "k", "l")) and first[1:].isdigit()


def with_vits(sheet: Sheet) -> Sheet:
    """The ViTs that those strings spell."""
    places = (f"in row {row}" for row in sheet.table.index)
    return sheet.with_table(vit.decode(sheet.names(sheet.find("arch")), places).set_axis(sheet.table.index))


def spells_choices(sheet: Sheet, space: Space) -> bool:
    """Whether a table has a space's choices only as such strings."""
    return set(space.names) <= set(vit.COLUMNS) and not all(map(sheet.get, space.names)) and has_strings(sheet)


def as_choices(sheet: Sheet, space: Space) -> Sheet:
    """The table, or its ViTs if only those have the space's columns."""
    return with_vits(sheet) if spells_choices(sheet, space) else sheet


def as_vits(X: pd.DataFrame, output: object) -> pd.DataFrame:
    """X under the challenge's own names, for a submission."""
    X = X.rename(columns=names.key)
    if not set(vit.COLUMNS) <= set(X.columns):
        raise InputError(f"{output}: JSON is only for the challenge's ViTs. Write a .csv instead.")
    return X[list(vit.COLUMNS)].astype(float)


def write_submission(path: StrPath, X: pd.DataFrame, ranking: pd.DataFrame) -> None:
    """Write each architecture with its rank per task. Entries are named by X's index, or arch1, arch2, ..."""
    named = pd.api.types.is_string_dtype(X.index) and X.index.is_unique
    entries = ranking.add_suffix("_rank").assign(arch=vit.encode(X))
    entries.index = X.index if named else [f"arch{row}" for row in range(1, len(X) + 1)]
    with atomic(path) as scratch:
        entries.to_json(scratch, orient="index")


def _entries(path: StrPath) -> Entries:
    def distinct(pairs: list[tuple[str, object]]) -> dict[str, object]:
        if len(found := dict(pairs)) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise InputError(f"{path} has the key {key!r} twice in one object. Rename or remove one.")
        return found

    try:
        entries = json.loads(Path(path).read_bytes(), object_pairs_hook=distinct)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except json.JSONDecodeError as error:
        before = error.doc[: max(0, error.doc.rfind("{", 0, error.pos))].rsplit('"', 2)
        place = f"in or after entry {before[1]:.60}" if len(before) == 3 else "before its first entry"
        raise InputError(
            f"{path} is cut short or is not JSON, {place} (line {error.lineno}, column {error.colno}: {error.msg}). "
            "Download or save it again."
        ) from error
    except (UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not the challenge's JSON. Save it again as UTF-8.") from error
    if not isinstance(entries, dict) or not entries:
        raise InputError(f'{path} has no entries. Write one object: {{"arch1": {{"arch": "l2311..."}}, ...}}.')
    for name, entry in entries.items():
        if not isinstance(entry, dict) or "arch" not in entry:
            raise InputError(f'{path}: entry {name} has no architecture. Give it an "arch" string.')
    return entries


def _architectures(path: StrPath, entries: Entries) -> pd.DataFrame:
    with within(path):
        return vit.decode([entry["arch"] for entry in entries.values()], entries)
