"""Compiled passes over a stacked sparse transition matrix, from which the solver is built.

Rewards are (A, S) here, with minus infinity for an unavailable action.
"""

import numpy as np
from scipy import sparse

from .compiled import Floats, Ints, inlined, kernel
from .mdp import LONG_ROW

# Data, columns and row pointers. Unsigned indices spare numba its test for negative ones.
Rows = tuple[Floats, Ints, Ints]


def rows_of(matrix: sparse.csr_array) -> Rows:
    """Return a matrix in the form that the sweeps take."""
    columns, pointers = (a.astype(np.int32, copy=False) for a in (matrix.indices, matrix.indptr))
    return matrix.data, columns.view(np.uint32), pointers.view(np.uint32)


@inlined
def expectation(data: Floats, columns: Ints, start: int, end: int, values: Floats) -> float:
    """Return the mean of `values` under the row stored from `start` to `end`."""
    total, one = 0.0, np.uint64(1)
    at, stop = np.uint64(start), np.uint64(end)
    if stop - at >= LONG_ROW and columns[stop - one] - columns[at] == stop - at - one:
        first = np.uint64(columns[at])
        for j in range(stop - at):
            total += data[at + j] * values[first + j]
        return total
    while at < stop:
        total += data[at] * values[columns[at]]
        at += one
    return total


@kernel
def backup(
    rows: Rows, rewards: Floats, discount: float, values: Floats, tie: float
) -> tuple[Floats, Ints]:
    """Apply the Bellman operator. A later action must win by more than `tie` to be chosen."""
    data, columns, pointers = rows
    n_actions, size = rewards.shape
    best, policy = np.full(size, -np.inf), np.zeros(size, np.int64)
    for action in range(n_actions):
        ends = pointers[action * size :]
        for state in range(size):
            ahead = expectation(data, columns, ends[state], ends[state + 1], values)
            worth = rewards[action, state] + discount * ahead
            policy[state] = action if worth > best[state] + tie else policy[state]
            best[state] = max(best[state], worth)
    return best, policy


@kernel
def change_range(new: Floats, old: Floats) -> tuple[float, float, float]:
    """Return the least and greatest of ``new - old``, and the greatest magnitude in `new`."""
    low, high, largest = np.inf, -np.inf, 0.0
    for state in range(len(new)):
        change = new[state] - old[state]
        low, high, largest = min(low, change), max(high, change), max(largest, abs(new[state]))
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


@kernel
def gauss_seidel(
    rows: Rows, rewards: Floats, dwell: Floats, discount: float, values: Floats
) -> float:
    """Update `values` in place, up the states and down again. Return the last largest change."""
    data, columns, pointers = rows
    n_actions, size = rewards.shape
    largest = 0.0
    for downwards in range(2):
        largest = 0.0
        for position in range(size):
            state = np.uint64(size - 1 - position if downwards else position)
            best = -np.inf
            for action in range(np.uint64(n_actions)):
                row = action * np.uint64(size) + state
                start, end = pointers[row], pointers[row + np.uint64(1)]
                ahead = expectation(data, columns, start, end, values)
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
