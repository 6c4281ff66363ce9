r"""Exact solution of stopping problems by eliminating the states that wait (Sonin 1999).

The *gain* of a state is what one more step of waiting adds to stopping at once,
:math:`g = w + \alpha P r - r`. A state whose gain is not negative waits in an optimal policy.
Removing it from the chain is one step of Gaussian elimination on :math:`I - \alpha P`, and can
only raise the other gains. When only negative gains are left, those states intervene. Nothing
is assumed about the order of the states.

Eliminating from the top state down instead passes through every threshold policy in turn, so one
factorisation values them all.
"""

import numpy as np

from .compiled import Floats, Ints, dot, helper, kernel

#: Actions tie, and the unit waits, within this share of the largest reward.
TIE = 1e-12
# States eliminated together. Updating a row for four at once keeps it in registers.
_PANEL = 4


@kernel
def tie_tolerance(stop: Floats, wait: Floats) -> float:
    """Return the difference in value below which two choices count as tied."""
    largest = 0.0
    for state in range(len(stop)):
        largest = max(largest, abs(stop[state]), abs(wait[state]))
    return TIE * largest


@helper
def _swap(system: Floats, gain: Floats, order: Ints, i: int, j: int) -> None:
    gain[i], gain[j] = gain[j], gain[i]
    order[i], order[j] = order[j], order[i]
    for k in range(len(system)):
        system[i, k], system[j, k] = system[j, k], system[i, k]
    for k in range(len(system)):
        system[k, i], system[k, j] = system[k, j], system[k, i]


@kernel
def _remove_panel(system: Floats, gain: Floats, left: int, width: int) -> None:
    """Route the moves into positions `left` to ``left + width`` onwards to the earlier ones."""
    share, dwell = np.zeros(_PANEL), np.zeros(_PANEL)
    top = left + width - 1
    first, second = system[top], system[max(top - 1, left)]
    third, fourth = system[max(top - 2, left)], system[left]
    for i in range(top, -1, -1):
        row = system[i]
        for p in range(min(width, top - i)):
            pivot = top - p
            share[p] = row[pivot] * dwell[p]
            gain[i] += share[p] * gain[pivot]
            for j in range(left, pivot):
                row[j] += share[p] * system[pivot, j]
        a, b, c, d = share[0], share[1], share[2], share[3]
        if a + b + c + d > 0:
            for j in range(left):
                row[j] += a * first[j] + b * second[j] + c * third[j] + d * fourth[j]
        if i >= left:
            dwell[top - i] = 1 / (1 - row[i])


@kernel
def _eliminate(
    matrix: Floats, stop: Floats, wait: Floats, discount: float, floors: Floats
) -> tuple[Floats, Floats, Ints, int]:
    """Eliminate each state once its gain reaches its floor, the highest states first.

    Returns the factors, the gains, the state at each position, and how many positions are left.
    """
    left = len(matrix) - 1
    system, gain, order = np.empty((left, left)), np.empty(left), np.arange(1, left + 1)
    for i in range(left):
        row, scaled = matrix[i + 1, 1:], system[i]
        gain[i] = wait[i + 1] + discount * dot(row, stop[1:]) - stop[i + 1]
        for j in range(left):
            scaled[j] = discount * row[j]
    while True:
        width = 0
        for i in range(left - 1, -1, -1):
            if gain[i] >= floors[order[i]]:
                width += 1
                if i != left - width:
                    _swap(system, gain, order, i, left - width)
                if width == _PANEL:
                    break
        if width == 0:
            return system, gain, order, left
        left -= width
        _remove_panel(system, gain, left, width)


@kernel
def _substitute(
    matrix: Floats, stop: Floats, wait: Floats, discount: float, floors: Floats
) -> tuple[Floats, Ints]:
    system, gain, order, left = _eliminate(matrix, stop, wait, discount, floors)
    values, policy = stop.copy(), np.ones(len(stop), np.int64)
    policy[0] = 0
    for i in range(left, len(gain)):
        gain[i] = (gain[i] + dot(system[i, left:i], gain[left:i])) / (1 - system[i, i])
        values[order[i]] += gain[i]
        policy[order[i]] = 0
    return values, policy


@kernel
def best_policy(matrix: Floats, stop: Floats, wait: Floats, discount: float) -> tuple[Floats, Ints]:
    """Return the optimal values and policy."""
    return _substitute(matrix, stop, wait, discount, np.full(len(stop), -tie_tolerance(stop, wait)))


@kernel
def policy_values(
    matrix: Floats, stop: Floats, wait: Floats, discount: float, policy: Ints
) -> Floats:
    """Return the values of a given policy."""
    floors = np.empty(len(stop))
    for state in range(len(stop)):
        floors[state] = np.inf if policy[state] else -np.inf
    return _substitute(matrix, stop, wait, discount, floors)[0]


@kernel
def threshold_table(
    matrix: Floats, stop: Floats, wait: Floats, discount: float, starts: Floats
) -> Floats:
    """Return the value of each threshold (columns) from each distribution in `starts` (rows)."""
    size = len(stop)
    system, gain, _, _ = _eliminate(matrix, stop, wait, discount, np.full(size, -np.inf))
    table = np.empty_like(starts)
    for start in range(len(starts)):
        worth = table[start]
        worth[-1] = dot(starts[start], stop)
        # Discounted visits to each state that come before any visit to a lower one.
        visits = starts[start, 1:].copy()
        for i in range(size - 2, -1, -1):
            row = system[i]
            total = visits[i] / (1 - row[i])
            worth[i] = worth[i + 1] + total * gain[i]
            for j in range(i if total else 0):
                visits[j] += total * row[j]
    return table


@kernel
def lowest_best(worth: Floats, tie: float) -> int:
    """Return the lowest threshold whose value is within `tie` of the greatest."""
    best, threshold = worth.max(), 0
    while worth[threshold] < best - tie:
        threshold += 1
    return threshold


@kernel
def bellman_residual(
    matrix: Floats, stop: Floats, wait: Floats, discount: float, values: Floats
) -> float:
    """Bound the change that one Bellman step would make to `values`, rounding included."""
    residual = largest = 0.0
    for state in range(1, len(stop)):
        waiting = wait[state] + discount * dot(matrix[state], values)
        residual = max(residual, abs(max(waiting, stop[state]) - values[state]))
        largest = max(largest, abs(values[state]))
    return residual + (len(stop) + 4) * np.finfo(np.float64).eps * largest
