"""Optuna's own tests of a sampler."""

from functools import partial

import pytest
from optuna.testing import pytest_samplers

from perfhd.integrations.optuna import BayesHDSampler


class TestBayesHDSampler(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
    pytest_samplers.MultiObjectiveSamplerTestCase,
):
    @pytest.fixture
    def sampler(self):
        return partial(BayesHDSampler, seed=0)
