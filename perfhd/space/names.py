"""What a column's name says. Only inference and the table reader ask; nothing below a `Space` does."""

import re
import unicodedata

_NUMBER = re.compile(r"\d{1,100}")  # Python refuses to read thousands of digits
_DEPTH = re.compile(r"(stage#)?(depths?|(n|num|numberof)?(hidden)?(layers|blocks)|layer(num|count))(stage)?#?")
_EARLY = frozenset(("early", "epoch", "epochs", "ep", "acc", "accuracy", "top#", "loss", "err", "error", "ppl", "auc"))
# How Optuna, scikit-learn, Ray Tune, MLflow, W&B and DeepHyper mark the choices in their exports.
PREFIXES = ("params_", "param_", "config/", "params.", "config.", "p:")


def key(name: object) -> str:
    """A name without what people vary: `MLP Ratio 1` is `mlp_ratio_1`."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", str(name)).casefold().strip().lstrip("'"))


def spelling(choice: object) -> str:
    """A choice as text, in which 3 and 3.0 are the same."""
    return f"{choice:.15g}" if isinstance(choice, float) else str(choice)


def pattern(name: str) -> str:
    """What the columns of one field share across layers: `heads_#`."""
    return _NUMBER.sub("#", key(name))


def position(name: str) -> tuple[int, ...]:
    """The numbers in a name: (2, 3) for `kernel_2_3`."""
    return tuple(map(int, _NUMBER.findall(key(name))))


def leaf(name: str) -> str:
    """A name without a tool's prefix or the keys above it: `depth` for `config/model/depth`."""
    return re.sub(r"^(?:params?_|p:)?(?:.*(?:[/.]|__)(?=[^\W\d]))?", "", name)


def words(name: str) -> list[str]:
    """`valTop1 (%)` has the words val and top#."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)
    text = re.sub(r"top_?\d+", "_top#_", key(spaced))
    return re.findall(r"top#|(?<![a-z])f1(?!\d)|[^\W\d_]+|^#$", text)


def is_depth(name: str) -> bool:
    """Whether the name is one that people give to a number of layers."""
    return bool(_DEPTH.fullmatch(re.sub(r"[^a-z#]", "", pattern(leaf(name)))))


def is_early_result(name: str) -> bool:
    """Whether a known column's name is that of a result, such as `acc_epoch_1`, and not of a proxy or a cost."""
    return not _EARLY.isdisjoint(words(name))
