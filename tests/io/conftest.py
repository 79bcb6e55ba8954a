import numpy as np
import pandas as pd
import pytest

from examples import N_TRIALS

N = 30


@pytest.fixture
def clean():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"depth": np.resize([2, 3], N), "width": rng.choice([512, 1024, 2048], N)})
    for layer in (1, 2, 3):
        table[f"op_{layer}"] = rng.choice(["conv", "none", "null"], N)
        table[f"ratio_{layer}"] = rng.choice([3, 3.5, 4], N)
    table.loc[table.depth == 2, ["op_3", "ratio_3"]] = None
    return table.assign(accuracy=rng.normal(80, 2, N).round(2))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="runs.csv"):
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.fixture
def trials():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "lr": 10 ** rng.uniform(-5, -1, N_TRIALS),
            "mem": rng.choice([16, 32], N_TRIALS),
            "kind": rng.choice(["a", "b"], N_TRIALS),
        }
    )
    return table.assign(result=(np.log10(table.lr) + 3) ** 2 + 16 / table.mem + rng.normal(0, 0.05, N_TRIALS) + 1)
