"""The boosters that the stacking paper combines, with the settings of its released code."""

from typing import Any, NamedTuple

from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor

from perfhd.baselines import libraries

PAPER_ROUNDS = 10_000
FIVE = ("gbrt_huber", "hist", "catboost", "lightgbm", "xgboost")
SEVEN = (*FIVE, "gbrt_squared", "catboost_huber")
MULTI_TASK = "catboost_multi"


class Settings(NamedTuple):
    """The learning rate for 10,000 rounds, and the depth of those members that are not stumps."""

    rate: float
    depth: int


# The author chose these with the challenge's 500 rows in hand.
TASK_SETTINGS = {
    "cplfw": Settings(0.005, 1),
    "market1501": Settings(0.038, 3),
    "dukemtmc": Settings(0.035, 2),
    "msmt17": Settings(0.03, 2),
    "veri": Settings(0.025, 2),
    "vehicleid": Settings(0.01, 3),
    "veriwild": Settings(0.03, 1),
    "sop": Settings(0.01, 3),
}
SHARED_SETTINGS = Settings(0.02, 2)  # ours, from the middle of that table: the paper does not record its own
MULTI_TASK_SETTINGS = Settings(0.005, 2)
# With fewer rounds the rate rises only so far: beyond these, boosting on the simulated benchmark gets worse.
MAX_STUMP_RATE, MAX_RATE = 0.5, 0.15
STUMPS = ("hist", "lightgbm", "xgboost")


def member(name: str, settings: Settings, rounds: int, n_rows: int, seed: int) -> Any:
    """An unfitted member. With fewer rounds than the paper's, the rate rises to match."""
    depth = 1 if name in STUMPS else settings.depth
    rate = min(settings.rate * PAPER_ROUNDS / rounds, MAX_STUMP_RATE if depth == 1 else MAX_RATE)
    common = {"learning_rate": rate, "n_estimators": rounds}
    sampled = common | {"max_depth": depth, "subsample": 0.8}
    match name:
        case "gbrt_huber":
            return GradientBoostingRegressor(loss="huber", max_features="sqrt", random_state=seed, **sampled)
        case "gbrt_squared":
            return GradientBoostingRegressor(max_features="log2", random_state=seed, **sampled)
        case "hist":
            return HistGradientBoostingRegressor(
                learning_rate=rate,
                max_iter=rounds,
                max_depth=depth,
                min_samples_leaf=min(5, max(1, n_rows // 8)),
                l2_regularization=5,
                early_stopping=False,
                random_state=seed,
            )
        case "lightgbm":
            return libraries.lightgbm(n_rows, seed, max_depth=depth, num_leaves=2, **common)
        case "xgboost":
            return libraries.xgboost(seed, max_depth=depth, reg_alpha=0.8, **common)
        case "catboost":
            return libraries.catboost(seed, max_depth=depth, **common)
        case "catboost_huber":
            return libraries.catboost(seed, loss_function="Huber:delta=2", l2_leaf_reg=1, **sampled)
        case "catboost_multi":
            return libraries.catboost(seed, loss_function="MultiRMSE", l2_leaf_reg=1, max_depth=depth, **common)
    raise ValueError(f"No member is called {name!r}.")
