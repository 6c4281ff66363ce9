"""The published models, written from their equations, and random ones."""

from .conservation import reserve_design, wolves
from .decline import deterioration, exact_deterioration, random_deterioration, random_dfr
from .designs import DESIGNS, design, maintenance
from .otters import sea_otter
from .synthetic import grid_world, queue, random_mdp

__all__ = [
    "DESIGNS",
    "design",
    "deterioration",
    "exact_deterioration",
    "grid_world",
    "maintenance",
    "queue",
    "random_deterioration",
    "random_dfr",
    "random_mdp",
    "reserve_design",
    "sea_otter",
    "wolves",
]
