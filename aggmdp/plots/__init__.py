"""Figures. Each function returns a matplotlib figure, in one colour-blind-safe style."""

from .kmdp import reduction
from .readings import advice
from .stopping import (
    aggregation,
    gray_area,
    gray_limits,
    intervention_frequency,
    lifetimes,
    regret,
)
from .style import curves

__all__ = [
    "advice",
    "aggregation",
    "curves",
    "gray_area",
    "gray_limits",
    "intervention_frequency",
    "lifetimes",
    "reduction",
    "regret",
]
