"""BayesHD: PerfHD in the limit of many dimensions, which is a Gaussian process."""

from perfhd.bayes.estimator import BayesHD
from perfhd.bayes.hypervectors import Hypervectors
from perfhd.bayes.prior import PARTS

__all__ = ["PARTS", "BayesHD", "Hypervectors"]
