import numpy as np
import pandas as pd
import pytest

from perfhd import Study, datasets, vit
from perfhd.costs import vit_costs
from perfhd.errors import InputError


def test_the_largest_challenge_vit_has_the_counts_of_vit_base():
    costs = vit_costs(vit.decode("l" + "111" * 12)).iloc[0]
    assert costs.params == 86_567_656
    assert costs.flops == pytest.approx(17.6e9, abs=0.05e9)


def test_layers_beyond_the_depth_cost_nothing():
    X = vit.sample(20)
    pd.testing.assert_frame_equal(vit_costs(X.fillna(12)), vit_costs(X))


@pytest.mark.parametrize("size", ["small", "base"])
def test_counts_agree_with_those_published_for_autoformer(size, real):
    X, _, published = real(datasets.load_autoformer, size, True)
    costs = vit_costs(X)
    relative_positions = 4 * 30 * 64 * X.depth  # AutoFormer's four tables in each layer, which a plain ViT lacks
    np.testing.assert_allclose(costs.params + relative_positions, published.params, atol=0.5)
    np.testing.assert_allclose(costs.flops, published.flops, rtol=0.031)


def test_a_width_is_assumed_only_for_the_challenges_vits():
    with pytest.raises(InputError, match="embed_dim"):
        vit_costs(vit.sample(5).assign(heads_1=3))
    with pytest.raises(InputError, match="for ViTs"):
        vit_costs(pd.DataFrame({"op_1": ["conv"]}))


def test_autoformers_own_name_for_the_heads_is_counted():
    X = vit.sample(30).assign(embed_dim=384)
    runs = X.rename(columns=lambda name: name.replace("heads", "num_heads")).assign(acc=X.heads_1)
    best = Study(runs, ranker="ridge").search(runs, top=30, budget={"params": 1e9})
    assert sorted(best.params) == sorted(vit_costs(X).params)
