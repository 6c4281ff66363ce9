"""How everything here is timed."""

import time
from collections.abc import Callable
from typing import Any


def best_time(work: Callable[[], Any], seconds: float = 1.0) -> tuple[float, Any]:
    """Return the least time of as many calls as fit in `seconds`, after one to warm up."""
    result, times = work(), []
    while sum(times) < seconds and len(times) < 2000:
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result
