"""The boosting libraries' regressors, loaded on first use, with defaults that avoid their traps."""

from typing import Any

from perfhd.baselines.fitting import Regressor


def lightgbm(n_rows: int, seed: int, **settings: Any) -> Regressor:
    """One thread, and leaves small enough for a few rows to be split: the default of 20 would give a constant."""
    from lightgbm import LGBMRegressor

    safe: dict[str, Any] = {
        "min_child_samples": min(20, max(1, n_rows // 15)),
        "min_data_in_bin": 1,
        "force_col_wise": True,
    }
    return LGBMRegressor(**safe | settings, random_state=seed, deterministic=True, n_jobs=1, verbose=-1)


def catboost(seed: int, **settings: Any) -> Regressor:
    """One thread, and no files left in the working folder."""
    from perfhd.baselines.safe_catboost import SafeCatBoost

    return SafeCatBoost(**settings, random_seed=seed, thread_count=1, allow_writing_files=False, verbose=False)


def xgboost(seed: int, **settings: Any) -> Regressor:
    """One thread."""
    from xgboost import XGBRegressor

    return XGBRegressor(**settings, random_state=seed, n_jobs=1)
