"""The best architectures within a budget, and what to train next. `perfhd.Study` puts these to work on a table."""

from perfhd.search.acquisition import Acquisition
from perfhd.search.advisor import Advisor
from perfhd.search.domain import Domain
from perfhd.search.pareto import pareto_front

__all__ = ["Acquisition", "Advisor", "Domain", "pareto_front"]
