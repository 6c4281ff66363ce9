"""How everything here is timed."""

import time
from collections.abc import Callable
from typing import Any

Row = dict[str, Any]


def best_time(work: Callable[[], Any], seconds: float = 0.5) -> tuple[float, Any]:
    """Return the least time of repeated calls, and a result.

    There are at least three calls, so two are warm, unless the first takes over five seconds.
    """
    times: list[float] = []
    while len(times) < 3 or sum(times[1:]) < seconds:
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
        if times[0] > 5:
            break
    return min(times), result


def in_turns(*works: Callable[[], Any]) -> list[float]:
    """Return the least time of each. Taking turns exposes all to the same load on the machine."""
    turns = [[best_time(work, 0.1)[0] for work in works] for _ in range(3)]
    return [min(times) for times in zip(*turns, strict=True)]


def versus(work: str, ours: float, peer: str, theirs: float, **more: Any) -> Row:
    """Return a row that compares two times, given in seconds."""
    times = {"ours (ms)": 1000 * ours, "peer": peer, "peer (ms)": 1000 * theirs}
    return {"work": work, **times, "speed-up": theirs / ours, **more}
