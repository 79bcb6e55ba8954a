import numpy as np
import pandas as pd

from perfhd import datasets, ranks, vit
from perfhd.io import challenge, read_training


def test_the_challenges_ranks_read_the_same_from_json_and_from_a_table_of_strings(tmp_path, saved):
    X, y = datasets.simulate(40, 0)[:2]
    places = pd.DataFrame(ranks.ranking(y), columns=y.columns)
    challenge.write_submission(tmp_path / "train.json", X, places)
    from_json = read_training(tmp_path / "train.json", "sop_rank")
    from_csv = read_training(saved(places.add_suffix("_rank").assign(arch=vit.encode(X))), minimize="sop_rank")
    assert from_json.space.targets["sop"].ranks
    np.testing.assert_array_equal(from_json.runs.values, from_csv.runs.values)
    np.testing.assert_array_equal(from_json.y, from_csv.y)
