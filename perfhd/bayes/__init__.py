"""BayesHD: PerfHD in the limit of many dimensions, which is a Gaussian process."""

from perfhd.bayes.covariance import PARTS
from perfhd.bayes.estimator import BayesHD

__all__ = ["PARTS", "BayesHD"]
