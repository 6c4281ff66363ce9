"""Compiled passes over a stacked sparse transition matrix, from which the solver is built.

Rewards are (A, S) here, with minus infinity for an unavailable action.
"""

import numpy as np
from scipy import sparse

from .compiled import Floats, Ints, helper, kernel, scalar_helper
from .mdp import LONG_ROW

# Data, columns and row pointers. Unsigned indices spare numba its test for negative ones.
Rows = tuple[Floats, Ints, Ints]


def rows_of(matrix: sparse.csr_array) -> Rows:
    """Return a matrix in the form that the sweeps take."""
    columns, pointers = (a.astype(np.int32, copy=False) for a in (matrix.indices, matrix.indptr))
    return matrix.data, columns.view(np.uint32), pointers.view(np.uint32)


@helper
def _dense_run(data: Floats, start: int, length: int, values: Floats, first: int) -> float:
    total = 0.0
    for j in range(length):
        total += data[start + j] * values[first + j]
    return total


@scalar_helper
def expectation(rows: Rows, row: int, values: Floats) -> float:
    """Return the mean of `values` under one row."""
    data, columns, pointers = rows
    one, two = np.uint64(1), np.uint64(2)
    at, stop = np.uint64(pointers[np.uint64(row)]), np.uint64(pointers[np.uint64(row) + one])
    if stop - at >= LONG_ROW and columns[stop - one] - columns[at] == stop - at - one:
        return _dense_run(data, at, stop - at, values, np.uint64(columns[at]))
    even = odd = 0.0
    while at + one < stop:
        even += data[at] * values[columns[at]]
        odd += data[at + one] * values[columns[at + one]]
        at += two
    if at < stop:
        even += data[at] * values[columns[at]]
    return even + odd


@helper
def _one_action(
    rows: Rows, first: int, reward: Floats, discount: float, values: Floats, worth: Floats
) -> None:
    for state in range(len(values)):
        worth[state] = reward[state] + discount * expectation(rows, first + state, values)


@kernel
def action_values(rows: Rows, rewards: Floats, discount: float, values: Floats) -> Floats:
    """Return the worth of each action in each state, if `values` follow."""
    worth = np.empty(rewards.shape)
    for action in range(len(rewards)):
        _one_action(rows, action * len(values), rewards[action], discount, values, worth[action])
    return worth


@kernel
def backup(
    rows: Rows, rewards: Floats, discount: float, values: Floats, tie: float
) -> tuple[Floats, Ints]:
    """Apply the Bellman operator. A later action must win by more than `tie` to be chosen."""
    size = len(values)
    best, worth, policy = np.full(size, -np.inf), np.empty(size), np.zeros(size, np.int64)
    for action in range(len(rewards)):
        _one_action(rows, action * size, rewards[action], discount, values, worth)
        for state in range(size):
            mine, rival, chosen = worth[state], best[state], policy[state]
            policy[state] = action if mine > rival + tie else chosen
            best[state] = mine if mine > rival else rival
    return best, policy


@helper
def change_range(new: Floats, old: Floats) -> tuple[float, float, float]:
    """Return the least and greatest of ``new - old``, and the greatest magnitude in `new`."""
    low, high, largest = np.inf, -np.inf, 0.0
    for state in range(len(new)):
        change, size = new[state] - old[state], abs(new[state])
        low = change if change < low else low
        high = change if change > high else high
        largest = size if size > largest else largest
    return low, high, largest


@kernel
def follow(rows: Rows, rewards: Floats, policy: Ints) -> tuple[Rows, Floats]:
    """Return the chain and the rewards of a policy, as a model with one action."""
    data, columns, pointers = rows
    size = len(policy)
    ends, earned = np.zeros(size + 1, np.uint32), np.empty((1, size))
    for state in range(size):
        row = policy[state] * size + state
        ends[state + 1] = ends[state] + pointers[row + 1] - pointers[row]
        earned[0, state] = rewards[policy[state], state]
    kept, targets = np.empty(ends[size]), np.empty(ends[size], np.uint32)
    for state in range(size):
        source, at = np.uint64(pointers[policy[state] * size + state]), np.uint64(ends[state])
        for j in range(np.uint64(ends[state + 1]) - at):
            kept[at + j], targets[at + j] = data[source + j], columns[source + j]
    return (kept, targets, ends), earned


@kernel
def self_loops(rows: Rows, discount: float, size: int) -> Floats:
    """Return, by action and state, the discounted time spent in a state before leaving it."""
    data, columns, pointers = rows
    dwell = np.empty(((len(pointers) - 1) // size, size))
    for action in range(len(dwell)):
        ends = pointers[action * size :]
        for state in range(size):
            stay = 0.0
            for j in range(np.uint64(ends[state]), np.uint64(ends[state + 1])):
                stay += data[j] if columns[j] == state else 0.0
            dwell[action, state] = 1 / (1 - discount * stay)
    return dwell


@helper
def gauss_seidel(
    rows: Rows, rewards: Floats, dwell: Floats, discount: float, values: Floats
) -> float:
    """Update `values` in place, up the states and down again. Return the last largest change."""
    n_actions, size = rewards.shape
    largest = 0.0
    for downwards in range(2):
        largest = 0.0
        for position in range(size):
            state = np.uint64(size - 1 - position if downwards else position)
            best = -np.inf
            for action in range(np.uint64(n_actions)):
                ahead = expectation(rows, action * np.uint64(size) + state, values)
                gain = rewards[action, state] - values[state] + discount * ahead
                best = max(best, gain * dwell[action, state])
            values[state] += best
            largest = max(largest, abs(best))
    return largest


@kernel
def bandwidths(chain: Rows) -> tuple[int, int]:
    """Return the longest move down and the longest move up."""
    _, columns, pointers = chain
    down = up = 0
    for state in range(len(pointers) - 1):
        for j in range(np.uint64(pointers[state]), np.uint64(pointers[state + 1])):
            jump = int(columns[j]) - state
            down, up = max(down, -jump), max(up, jump)
    return down, up


@kernel
def banded_system(chain: Rows, discount: float, down: int, up: int) -> Floats:
    """Return I - discount * P in LAPACK's band storage."""
    data, columns, pointers = chain
    band = np.zeros((down + up + 1, len(pointers) - 1))
    band[up] = 1
    for state in range(len(pointers) - 1):
        for j in range(pointers[state], pointers[state + 1]):
            target = np.int64(columns[j])
            band[up + state - target, target] -= discount * data[j]
    return band
