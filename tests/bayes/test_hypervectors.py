import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

from perfhd import BayesHD, InputError, ranks
from perfhd.bayes import reference

TASKS = ["msmt17", "sop", "vehicleid"]


@pytest.fixture(scope="module")
def alone(simulated):
    return BayesHD().fit(simulated.X[:100], simulated.y.sop[:100])


@pytest.fixture(scope="module")
def together(simulated):
    return BayesHD().fit(simulated.X[:100], simulated.y[TASKS][:100])


def settings():
    """A table in which the interactions rule, so that an error in their vectors would show."""
    X = pd.DataFrame(np.random.default_rng(0).random((80, 3)), columns=["rate", "decay", "dropout"])
    return X, np.sin(5 * X.rate) * X.decay


@pytest.mark.parametrize("case", ["layers", "tasks", "ranges"])
def test_inner_products_tend_to_the_kernel_as_one_over_the_root_of_the_dimension(case, alone, together, simulated):
    X = settings()[0][:30] if case == "ranges" else simulated.X_test[:30]
    model = {"layers": alone, "tasks": together}.get(case) or BayesHD().fit(*settings())
    task = model.learnt_tasks_[model.task_groups_[0][-1]]

    def error(dim, seed):
        hd = pickle.loads(pickle.dumps(model)).set_params(random_state=seed).hypervectors(dim, task)
        return ((hd.encode(X) @ hd.encode(X).T - hd.kernel(X, X)) ** 2).mean()

    dims = [100, 1_000, 10_000]
    errors = [np.sqrt(np.mean([error(dim, seed) for seed in range(10)])) for dim in dims]
    assert np.polyfit(np.log(dims), np.log(errors), 1)[0] == pytest.approx(-0.5, abs=0.1)


def test_each_of_several_tasks_has_its_own_block_of_the_textbook_kernel(together, simulated):
    X = simulated.X_test[:4]
    [prior] = together._priors(together._features(simulated.X))
    covariance = prior(together._structure.tensor(together.learnt_by_group_[0].theta))
    features = together._features(X).float()
    joint = reference.joint_covariance(covariance, features, features).view(3, 4, 3, 4)
    for own, t in enumerate(together.task_groups_[0]):
        assert_allclose(together.hypervectors(10, TASKS[t]).kernel(X, X), joint[own, :, own], atol=1e-4)


def test_a_score_is_an_inner_product_and_tends_to_the_exact_one(alone, simulated):
    X = simulated.X_test[:300]
    few, many = alone.hypervectors(100), alone.hypervectors(50_000)
    assert few.encode(X).shape == (300, 100)
    assert_allclose(few.encode(X) @ few.memory_, few.predict(X), atol=1e-5)
    gaps = [np.abs(hd.predict(X) - alone.predict(X)).mean() for hd in (few, many)]
    assert gaps[1] < min(0.02, gaps[0] / 5)


def test_a_task_with_few_results_keeps_what_it_borrowed(simulated):
    y = simulated.y[:200][["msmt17", "dukemtmc"]].copy()
    y.iloc[10:, 1] = np.nan
    model = BayesHD().fit(simulated.X[:200], y)
    scores = model.hypervectors(5_000, "dukemtmc").predict(simulated.X_test)
    assert ranks.kendall_tau(scores, model.predict(simulated.X_test)[:, 1]) > 0.93


def test_rows_that_were_trained_twice_do_no_harm():
    X, y = settings()
    model = BayesHD().fit(pd.concat([X, X[:20]]), pd.concat([y, y[:20] + 0.02]))
    assert_allclose(model.hypervectors(20_000).predict(X), model.predict(X), atol=0.1)


def test_it_is_seeded_and_outlives_a_later_fit_and_a_file(simulated, tmp_path):
    model = BayesHD().fit(simulated.X[:40], simulated.y.sop[:40])
    hd, X = model.hypervectors(64), simulated.X_test[:5]
    scores = hd.predict(X)
    model.save(tmp_path / "model")
    model.fit(*settings())
    assert_allclose(hd.predict(X), scores)
    assert_allclose(BayesHD.load(tmp_path / "model").hypervectors(64).predict(X), scores, atol=1e-5)
    assert hd.encode(X[:0]).shape == (0, 64)


def test_mistakes_are_named(alone, together):
    with pytest.raises(NotFittedError):
        BayesHD().hypervectors()
    with pytest.raises(InputError, match="Pick one with task="):
        together.hypervectors()
    with pytest.raises(InputError, match="task"):
        together.hypervectors(task="unknown")
    with pytest.raises(InputError, match="at least 1"):
        alone.hypervectors(0)
    with pytest.raises(InputError, match="dim can be at most"):
        alone.hypervectors(10**9)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_gives_the_cpus_vectors():
    X, y = settings()
    cpu, gpu = (BayesHD(device=device).fit(X, y).hypervectors(500).encode(X) for device in ("cpu", "cuda"))
    assert gpu.is_cuda
    assert_allclose(gpu.cpu(), cpu, atol=1e-2)
