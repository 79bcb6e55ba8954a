"""The little that a column's name is trusted to say. Its entries and a tool's conventions come first."""

import re
from collections.abc import Hashable, Iterable
from itertools import takewhile

from perfhd.space import names


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ACCURACY = _vocabulary("acc accuracy top#")
_HIGHER = _ACCURACY | _vocabulary("miou iou auc auroc bleu rouge psnr ssim dice recall reward fitness")
_PROXIES = _vocabulary("synflow snip grasp fisher jacov nwot naswot zen proxy")
_COSTS = _vocabulary("""
    latency flops gflops mflops macs param params parameters time runtime duration seconds memory energy
    throughput fps""")
_ACCRUING = _vocabulary("time runtime duration seconds minutes hours elapsed train training")
_PER_USE = _vocabulary("inference infer latency per forward predict score memory params flops")
_MEASURES = _HIGHER | _PROXIES | _COSTS | _vocabulary("loss err error ppl perplexity mse rmse mae f1 score result rank")
_SPLITS = _vocabulary("val valid validation test train eval dev best final mean avg")
_UNITS = _vocabulary("m k g b mb gb ms s n num count total size millions percent")
_STATISTICS = _vocabulary("std sem var low high predicted")
_PREPOSITIONS = _vocabulary("to until")
_NOT_THE_RESULT = _STATISTICS | _vocabulary("drop gap threshold thresh steps weight target")
_SETTINGS = _vocabulary("""
    depth layers blocks width channels filters units neurons hidden dim embed embedding heads kernel ratio
    resolution op act activation optimizer model backbone dropout lr learning decay momentum batch""")
_QUALIFIERS = _vocabulary("max min n num size rate weight mlp ffn expand layer stage mult multiplier")
_PROGRESS = _vocabulary("epoch step date datetime timestamp")
_RECORDS = _PROGRESS | _vocabulary("""
    id name index idx uid hash number row run trial job state status seed fold # unnamed
    created note notes comment user tags sweep path""")
_LENGTH, _LENGTHS = _vocabulary("epoch step iteration iter round"), _vocabulary("epochs steps iterations iters")
_SO_FAR = _vocabulary("global last current training trained completed run done stopped n num")
_AT_A_STEP = re.compile(
    r"(?<![a-z])(?:(?:epoch|ep|step|iter)s?_?(\d{1,9})|(\d{1,9})_?(?:epoch|ep|step|iter)s?(?![a-z]))"
)
_IDS = _vocabulary("id name uid hash run trial job number")
_WHICH = _vocabulary("global best last current random")
_TASKS = _vocabulary("dataset datasets data task benchmark corpus env environment domain")
# The columns of our own answers, which come back when a batch is pasted into the table.
_OURS = ("already_trained", "beyond_training", "chance_of_fitting", "chance_of_finishing")
PREDICTIONS = ("score", "predicted", "low", "high", "score_low", "score_high")


def _words(header: str) -> list[str]:
    return names.words(re.sub(r"(\[\d+\])+$", "", names.leaf(header)))


def is_higher(header: str) -> bool:
    """Whether the name plainly says that higher is better: `val_iou`, `acc_cifar10`, but not `iou_threshold`."""
    if header == "mean_test_score":  # scikit-learn negates its losses
        return True
    words = list(takewhile(lambda word: word not in _PREPOSITIONS, names.words(header)))  # `epochs_to_90_acc` is epochs
    words = [word for word in words if word not in _SPLITS | _UNITS]
    if words[-1:] in (["epoch"], ["step"]) and not names.position(header.replace("top1", "")):
        return False  # `best_acc_epoch` is an epoch, where `acc_epoch_3` is an accuracy
    if not words or set(words) & (_NOT_THE_RESULT | (_MEASURES - _HIGHER - {"score"})):
        return False
    return bool(set(words) & _ACCURACY) or words[-1] in _HIGHER or (words[-1] == "score" and bool(set(words) & _HIGHER))


def is_measure(header: str) -> bool:
    """Whether the whole name is that of a result or a cost: `val_loss`, `Params (M)`, but not `aux_loss_weight`."""
    words = set(names.words(header))
    return bool(words & _MEASURES) and words <= _MEASURES | _SPLITS | _UNITS and words != {"rank"}


def mentions_measure(header: str) -> bool:
    """Whether any word of the name is a result's or a cost's."""
    return bool(set(names.words(header)) & _MEASURES)


def mentions_cost(header: str) -> bool:
    """Whether it seems to hold what can be measured without training."""
    return bool(set(names.words(header)) & _COSTS)


def accrues(header: str) -> bool:
    """Whether it seems to grow for as long as a run goes on: `train_time`, but not `inference_time`."""
    words = set(names.words(header))
    return bool(words & _ACCRUING) and not words & _PER_USE


def is_speed(header: str) -> bool:
    """Whether it is named like a cost, though more of it is better."""
    return bool({"throughput", "fps", "speed", "speedup"}.intersection(names.words(header)))


def tells_progress(header: str) -> bool:
    """Whether it may change while a run goes on."""
    return mentions_measure(header) or bool(set(_words(header)) & _PROGRESS)


def counts_progress(header: str) -> bool:
    """Whether the whole name is that of a run's length: `epoch`, `global_step`, `epochs_trained`."""
    words = set(_words(header))
    return bool(words & (_LENGTH | _LENGTHS)) and words <= _LENGTH | _LENGTHS | _SO_FAR


def may_plan_a_length(header: str) -> bool:
    """Whether it may hold how long a run was meant to be: `config/epochs`, `max_steps`."""
    words = set(_words(header))
    return bool(words & _LENGTHS) and words <= _LENGTHS | {"max", "n", "num", "total", "train"}


def early_step(header: str, result: str) -> int | None:
    """The epoch or step at which a column has this result: 3 for `acc_epoch_3`, beside `accuracy`."""
    if (found := _AT_A_STEP.search(names.key(header))) is None:
        return None
    own, wanted = set(names.words(found.string.replace(found[0], "_"))) - {"at"}, set(_words(result))
    is_accuracy = bool(own & _ACCURACY and wanted & _ACCURACY) and own <= wanted | _ACCURACY
    return int(found[1] or found[2]) if is_accuracy or (own - _SPLITS and own <= wanted | {"val"}) else None


def may_be_measure(header: str) -> bool:
    """Whether the name begins or ends as a result's does: `latency_cpu`, `kd_loss`."""
    words = _words(header)
    if words[-1:] in (["threshold"], ["thresh"], ["weight"]):
        return False
    return words in (["rank"], ["precision"]) or bool(
        {*words[:1], *words[-1:]} & (_MEASURES - {"rank", "param", "params"})
    )


def is_setting(header: str) -> bool:
    """Whether the whole name is that of a usual choice: `max_dropout`, but not `steps_per_second`."""
    words = set(_words(header))
    return bool(words & _SETTINGS) and words <= _SETTINGS | _QUALIFIERS and words != {"model", "size"}


def is_record(header: str) -> bool:
    """Whether the whole name is bookkeeping: `run_id`, `seed`, W&B's `_step`."""
    words = set(_words(header))
    return (
        names.key(header) in _OURS
        or is_seed(header)
        or names.leaf(header).startswith("_")
        or (bool(words & _RECORDS) and words <= _RECORDS | _WHICH)
    )


def is_ours(header: str, tasks: Iterable[Hashable]) -> bool:
    """Whether one of our own answers added the column, for one of these tasks or for a cost."""
    predictions = (f"{task}_{what}" for task in tasks for what in PREDICTIONS)
    return header in _OURS or header.endswith("_predicted") or header in predictions


def scores_another(header: str, headers: Iterable[str]) -> bool:
    """Whether it is our own score for another of these columns, as when a batch has been pasted into its table."""
    return header.endswith("_score") and any(header.startswith(f"{other}_") for other in headers)


def is_statistic(header: str) -> bool:
    """Whether the name ends as that of a result's spread or mean does."""
    return bool(_STATISTICS.union(_SPLITS, _MEASURES).intersection(names.words(header)[-1:]))


def is_unit(header: str) -> bool:
    """Whether all that follows a tool's prefix is a unit, as in `param_count`."""
    return set(_words(header)) <= _UNITS


def is_seed(header: str) -> bool:
    """Whether the column only tells repeats of one architecture apart, even if a tool lists it among the choices."""
    return _words(header)[-1:] == ["seed"] or _words(header) == ["random", "state"]


def names_a_run(header: str) -> bool:
    """Whether the column is an id: `run`, `trial_id`, `Name`."""
    return bool(words := set(_words(header))) and words <= _IDS


def tells_repeats(header: str) -> bool:
    """Whether it tells several runs of one architecture apart."""
    return is_seed(header) or _words(header) == ["fold"]


def names_a_task(header: str) -> bool:
    """Whether the column seems to say what a network was trained on."""
    words = set(_words(header))
    return bool(words & _TASKS) and words <= _TASKS | {"name", "id", "set"}
