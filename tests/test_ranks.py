import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from perfhd import ranks

distinct = st.lists(st.integers(-1000, 1000), min_size=2, max_size=40, unique=True).map(np.array)


def test_the_best_has_rank_zero_ties_share_a_rank_and_unknowns_stay_unknown():
    assert_array_equal(ranks.ranks([70, 90, np.nan, 70, 50]), [1.5, 0, np.nan, 1.5, 3])


def test_a_ranking_is_a_permutation_even_with_ties():
    assert_array_equal(ranks.ranking([[1, 5], [3, 5], [1, 6]]), [[1, 1], [0, 2], [2, 0]])


def test_weights_by_hand():
    assert_allclose(ranks.rank_weights([4, 3, 2, 1]), [1, 0.5, 0, -0.5])
    assert_allclose(ranks.printed_weights([4, 3, 2, 1]), [-1, 0, 1 / 3, 0.5])


def test_bell_shaped_labels_by_hand():
    assert_allclose(ranks.logit_scores([3, 2, 1]), [np.log(3), 0, -np.log(3)])
    assert_allclose(ranks.normal_scores([2, np.nan, 1]), [0.67449, np.nan, -0.67449], atol=1e-5)


@given(distinct)
def test_eq_4_undoes_eq_3_to_within_a_rank(y):
    back = ranks.logit_ranks(ranks.logit_scores(y), len(y))
    assert np.abs(back - ranks.ranks(y)).max() < 1


@given(distinct, st.randoms())
def test_tau_counts_concordant_less_discordant_pairs(truth, random):
    scores = np.array(random.sample(list(truth), len(truth)))
    signs = np.sign(truth[:, None] - truth) * np.sign(scores[:, None] - scores)
    assert ranks.kendall_tau(truth, scores) == pytest.approx(signs.sum() / (len(truth) * (len(truth) - 1)))


def test_rho_by_hand_with_a_swap_a_tie_and_an_unknown_result():
    # 1 − 6Σd²/(n(n² − 1)), with Σd² = 2. The unknown row's score must take up no rank.
    assert ranks.spearman_rho([1, 2, np.nan, 3, 4], [10, 30, 25, 20, 900]) == pytest.approx(1 - 6 * 2 / (4 * 15))
    # Centred ranks (−1, 0, 1) and (−½, −½, 1).
    assert ranks.spearman_rho([1, 2, 3], [5, 5, 9]) == pytest.approx(1.5 / np.sqrt(2 * 1.5))


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), max_size=30))
def test_rho_is_scipys_however_many_ties_there_are(pairs):
    truth, scores = np.array([(0, 1), (1, 0), *pairs]).T
    assert ranks.spearman_rho(truth, scores) == pytest.approx(stats.spearmanr(truth, scores).statistic)


@pytest.mark.parametrize("correlation", [ranks.kendall_tau, ranks.spearman_rho])
def test_constant_scores_earn_nothing_and_a_constant_truth_cannot_be_scored(correlation):
    assert correlation([1, 2, 3], [5, 5, 5]) == 0
    assert np.isnan(correlation([5, 5, np.nan], [1, 2, 3]))
    assert np.isnan(correlation([1, 2, 3], [1, np.nan, 3]))


def test_measures_at_the_top_by_hand():
    truth, scores = [50, 40, 30, 20, 10], [1, 5, 2, 4, 3]
    assert ranks.precision_at(truth, scores, 2) == 0.5
    assert ranks.regret_at(truth, scores, 2) == 0.2
    assert ranks.regret_at(truth, truth, 1) == 0
