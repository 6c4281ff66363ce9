"""The paper's study, as a careful user of quantecon or of pymdptoolbox would write it."""

import numpy as np
import pandas as pd
from mdptoolbox.mdp import PolicyIteration
from quantecon import MarkovChain
from quantecon.markov import DiscreteDP

import aggmdp as am


def two_action_arrays(matrix: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return rewards (S, A) and transitions (S, A, S). Intervening ends in state 0."""
    moves = np.zeros((len(stop), 2, len(stop)))
    moves[:, 0], moves[:, 1, 0] = matrix, 1
    return np.column_stack([np.arange(len(stop)) > 0, stop]), moves


class Quantecon:
    def __init__(self, matrix: np.ndarray, stop: np.ndarray, discount: float) -> None:
        self.model = DiscreteDP(*two_action_arrays(matrix, stop), discount)

    def solve(self) -> np.ndarray:
        return self.model.solve("pi").sigma

    def top_value(self, policy: np.ndarray) -> float:
        return self.model.evaluate_policy(policy)[-1]

    @staticmethod
    def counter(matrix: np.ndarray):
        chain, size = MarkovChain(matrix), len(matrix)

        def counts(m: int, rng: np.random.Generator) -> np.ndarray:
            total, states = np.zeros(size**2), np.full(m, size - 1)
            # Paths have a fixed length here, so only the survivors are extended.
            while len(states):
                paths = chain.simulate(48, init=states, random_state=rng)
                total += np.bincount(
                    (paths[:, :-1] * size + paths[:, 1:]).ravel(), minlength=size**2
                )
                states = paths[paths[:, -1] > 0, -1]
            return total.reshape(size, size)

        return counts


class Toolbox:
    def __init__(self, matrix: np.ndarray, stop: np.ndarray, discount: float) -> None:
        self.rewards, self.moves = two_action_arrays(matrix, stop)
        self.discount, self.states = discount, np.arange(len(stop))

    def solve(self) -> np.ndarray:
        solver = PolicyIteration(self.moves.swapaxes(0, 1), self.rewards, self.discount)
        solver.run()
        return np.array(solver.policy)

    def top_value(self, policy: np.ndarray) -> float:
        system = np.eye(len(policy)) - self.discount * self.moves[self.states, policy]
        return np.linalg.solve(system, self.rewards[self.states, policy])[-1]

    @staticmethod
    def counter(matrix: np.ndarray):
        size = len(matrix)
        ladder = (np.arange(size)[:, None] + matrix.cumsum(axis=1)).ravel()

        def counts(m: int, rng: np.random.Generator) -> np.ndarray:
            states, moves = np.full(m, size - 1), []
            while len(states):
                moves.append(np.searchsorted(ladder, states + rng.random(len(states))))
                states = moves[-1][moves[-1] % size > 0] % size
            return np.bincount(np.concatenate(moves), minlength=size**2).reshape(size, size)

        return counts


def study(peer, problem, trajectories, states, rules, replications) -> pd.DataFrame:
    """Return the same rows as `run_study`, computed with `peer`."""
    matrix, stop, discount = np.array(problem.matrix), problem.stop_rewards, problem.discount
    truth, counts_of, rng = (
        peer(matrix, stop, discount),
        peer.counter(matrix),
        np.random.default_rng(0),
    )
    optimum, rows = truth.top_value(truth.solve()), []
    labels = {k: am.lump(problem.n_states, k) for k in states}
    firsts = {k: np.flatnonzero(np.diff(labels[k], prepend=-1)) for k in states}
    stops = {k: np.bincount(labels[k], stop) / np.bincount(labels[k]) for k in states}
    for m in np.repeat(trajectories, replications):
        counts = counts_of(m, rng)
        for k in states:
            lumped = np.add.reduceat(np.add.reduceat(counts, firsts[k]), firsts[k], axis=1)
            lumped = lumped + np.diag(lumped.sum(axis=1) == 0)
            model = peer(lumped / lumped.sum(axis=1, keepdims=True), stops[k], discount)
            for rule in rules:
                if rule == "free":
                    policy = model.solve()
                else:
                    policy = max(np.tri(k + 1, dtype=int), key=model.top_value)
                rows.append((m, k, rule, optimum - truth.top_value(policy[labels[k]])))
    return pd.DataFrame(rows, columns=["trajectories", "states", "rule", "regret"])
