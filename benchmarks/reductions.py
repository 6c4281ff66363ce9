"""The six reduction methods, on the models of the book."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import aggmdp as am
from aggmdp.kmdp.reduction import METHODS

from .timing import best_time


def methods() -> Iterator[dict[str, Any]]:
    models = {
        "sea otter": am.models.sea_otter(),
        "reserve design": am.models.reserve_design(),
        "wolves": am.models.wolves(),
        "grid": am.models.grid_world(10, rng=2024),
        "random": am.models.random_mdp(60, 6, successors=2, rng=2024),
    }
    for name, mdp in models.items():
        for k in (5, 9, 75):
            for method in METHODS:
                with suppress(am.NoPartitionError):
                    seconds, _ = best_time(partial(am.reduce, mdp, k, method=method), 0.2)
                    yield {"model": name, "K": k, "method": method, "seconds": seconds}
