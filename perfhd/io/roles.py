"""Which columns are targets, which are choices, and which must be kept from the ranker."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from perfhd.errors import InputError
from perfhd.io.cells import key
from perfhd.io.sheet import Sheet, listing

Names = str | Sequence[str]


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


_HIGHER = _vocabulary("acc accuracy top# miou iou auc auroc bleu rouge psnr ssim dice recall reward fitness")
_LOWER = _vocabulary("""
    err error errors ppl perplexity wer cer fid mse rmse mae nll bpc ece regret ranking
    latency flops gflops mflops macs gmacs mmacs madds energy runtime duration""")
_SPREAD = _vocabulary("std stdev stddev sem variance predicted low high")
_MEASURED = _HIGHER | _LOWER | _SPREAD - {"low", "high"} | _vocabulary("result results score best throughput fps")
# These also name choices: a LoRA rank, a loss function, a memory length, Optuna's params_depth.
_OFTEN_LOWER = _vocabulary("rank loss params parameters param cost time seconds hours ms lat memory mem mb gb power")
_OFTEN_MEASURED = _OFTEN_LOWER | _vocabulary("f1 precision map ap metric value val valid validation test eval perf")
_CHOICES = _vocabulary("""
    depth depths layers blocks cells stages width widths channels filters units neurons hidden dim dims embed embedding
    heads kernel stride ratio expand expansion groups resolution patch window experts steps op activation lora bits
    dropout drop lr learning decay momentum batch multiplier mult""")
_LABELS = _vocabulary("id name index idx uid uuid hash key no number row run trial job experiment exp state #")
_SUBJECTS = _vocabulary("arch architecture model net network subnet config candidate sample")
_RECORDS = _vocabulary("""
    unnamed seed date datetime timestamp created updated note notes comment comments description status trained
    author owner user url path file filename checkpoint ckpt commit""")

MOST_LEVELS = 24  # more different numbers than this look measured, not chosen
MOST_NAMES = 50  # and more different names than this look like labels


@dataclass(frozen=True)
class Options:
    """What the user says about the columns. Each is a name or a list of names, as the option of the same name."""

    target: Names = ()
    minimize: Names = ()
    maximize: Names = ()
    ignore: Names = ()
    feature: Names = ()
    categorical: Names = ()

    def names(self, *options: str) -> list[str]:
        """The names given to any of these options."""
        given = (getattr(self, option) or () for option in options)
        return [name for names in given for name in ([names] if isinstance(names, str) else names)]


@dataclass(frozen=True)
class Roles:
    """Every header of a table, by what it is for."""

    targets: list[str]
    minimized: list[str]
    features: list[str]
    categorical: list[str]
    left_out: dict[str, str]  # and why


def field(header: str) -> str:
    """What the columns of one decision share across layers: `heads_#`."""
    return re.sub(r"\d+", "#", key(header))


def assign(sheet: Sheet, options: Options) -> Roles:
    """Give each column its role: as the options say, or else by its name and by how much its cells vary."""
    named = {option.name: [sheet.find(name) for name in options.names(option.name)] for option in fields(options)}
    targets = list(dict.fromkeys(named["target"] + named["minimize"] + named["maximize"]))
    forced = named["feature"] + named["categorical"]
    _refuse_conflicts(sheet, {"a target": targets, "ignored": named["ignore"], "a feature": forced})
    _refuse_conflicts(sheet, {"minimised": named["minimize"], "maximised": named["maximize"]})
    free = [header for header in sheet.cells if header not in named["ignore"] + forced]
    targets = targets or _default_targets(sheet, free)
    for target in targets:
        if _lower_is_better(target) and target not in named["minimize"] + named["maximize"]:
            raise InputError(
                f"{sheet.source}: {target!r} is named like a rank, loss, error or cost, where lower is better. "
                f"Say {_flags('minimize', [target])}, or {_flags('maximize', [target])} if higher is."
            )

    by_field = defaultdict(list)
    for header in sheet.cells.columns.drop(targets + named["ignore"]):
        by_field[field(header)].append(header)
    reasons: dict[str, str] = {}
    for siblings in by_field.values():
        if not set(siblings) & set(forced):  # what is said of one layer holds for all
            varied = _varied(sheet, siblings)
            reasons |= {header: _reason(sheet, header, len(siblings) > 1, varied, targets) for header in siblings}
    if unclear := [header for header, reason in reasons.items() if reason == "unclear"]:
        raise InputError(
            f"{sheet.source}: the numbers in {listing(unclear)} could be choices or results, and a result must not be "
            f"a feature. Say {_flags('ignore', unclear)} for what was measured, or --feature for what you chose."
        )
    left_out = dict.fromkeys(named["ignore"], "ignored") | {header: why for header, why in reasons.items() if why}
    features = [header for header in sheet.cells if header not in targets and header not in left_out]
    symbolic = set(map(field, [*named["categorical"], *sheet.cells.select_dtypes("category")]))
    categorical = [header for header in features if field(header) in symbolic]
    return Roles(targets, named["minimize"], features, categorical, left_out)


def is_label(header: str) -> bool:
    """Whether the name says that the column identifies a row: `id`, `model_name`, but not `activation_name`."""
    words = _words(header)
    return bool(words & _LABELS) and words <= _LABELS | _SUBJECTS


def _words(header: str) -> set[str]:
    """`valTop1 (%)` has the words val and top#."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", header)
    text = re.sub(r"top_?\d+", "_top#_", key(spaced))
    return set(re.findall(r"top#|(?<![a-z])f1(?!\d)|[^\W\d_]+|^#$", text))


def _lower_is_better(header: str) -> bool:
    words = _words(header)
    # The accuracy at a given cost, `acc_500ms`, is still an accuracy.
    return bool(words & (_LOWER | {"rank", "loss", "drop"} if words & _HIGHER else _LOWER | _OFTEN_LOWER | {"size"}))


def _default_targets(sheet: Sheet, headers: list[str]) -> list[str]:
    targets = [
        header
        for header in headers
        if _words(header) & _HIGHER and not (_words(header) & _SPREAD or _lower_is_better(header))
    ]
    if not targets:
        raise InputError(
            f"{sheet.source} has no column named like an accuracy. Name the result with --target COLUMN, or with "
            f"--minimize COLUMN if lower is better. Its columns are {listing(sheet.cells.columns, 30)}."
        )
    return targets


def _varied(sheet: Sheet, siblings: list[str]) -> bool:
    """Choices repeat, from row to row and layer to layer. Results and labels hardly do."""
    columns = [sheet[header] for header in siblings]
    n_cells = sum((~cells.blank)[cells.codes].sum() for cells in columns)
    distinct = [set(cells.names) - {None} for cells in columns]
    most = MOST_LEVELS if any(cells.numeric for cells in columns) else MOST_NAMES
    n_distinct = len(set().union(*distinct))
    return max(map(len, distinct)) > most or (max(map(len, distinct)) > 6 and 2 * n_distinct > n_cells)


def _reason(sheet: Sheet, header: str, layered: bool, varied: bool, targets: list[str]) -> str:
    """Why a column that no option names is not a feature; empty if it is one."""
    cells, words = sheet[header], _words(header)
    chosen = bool(words & _CHOICES)
    if words & _MEASURED or any(key(header).startswith(f"{key(target)}_") for target in targets):
        return "a result or cost"
    if words & _OFTEN_MEASURED and (varied or (cells.numeric and not (chosen or layered))):
        return "unclear" if words <= {"rank", "precision"} and not varied else "a result or cost"
    if "unnamed" in words or (not layered and (is_label(header) or (words & _RECORDS and not chosen))):
        return "an id or note"
    if len(set(cells.names)) == 1 and not (chosen or layered):
        return "the same in every row"
    if not varied or (chosen and cells.numeric):
        return ""
    if not cells.numeric or words & _LABELS or (header == sheet.cells.columns[0] and _counts_rows(sheet, header)):
        return "an id or note"
    return "a result or cost" if field(header) in map(field, targets) or {"model", "size"} <= words else "unclear"


def _counts_rows(sheet: Sheet, header: str) -> bool:
    cells = sheet[header]
    numbers = cells.readings["."][cells.codes]
    return bool(numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())


def _refuse_conflicts(sheet: Sheet, roles: dict[str, list[str]]) -> None:
    for header in sheet.cells:
        if len(given := [role for role, headers in roles.items() if header in headers]) > 1:
            raise InputError(f"{sheet.source}: {header!r} cannot be both {given[0]} and {given[1]}. Choose one.")


def _flags(option: str, headers: Iterable[str]) -> str:
    return " ".join(f"--{option} {shlex.quote(header)}" for header in headers)
