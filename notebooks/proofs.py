# %% [markdown]
# # D. Proofs
#
# Why are the propositions true? Each step below is stated, then checked as an inequality on the
# paper's model for every $K$ and on random models. The last table shows that the checks can fail.

# %% tags=["parameters"]
CASES = 1000  # random models for each proposition
SEED = 2024

# %%
import numpy as np
import pandas as pd

import aggmdp as am
from aggmdp import propositions

problem = am.models.deterioration()


def holding(cases, steps):
    """Count the cases in which each step holds."""
    slack = pd.DataFrame([propositions.proof_steps(*case) for case in cases])
    return (slack[steps] > -1e-10).sum().map(f"{{}} of {len(cases)}".format)


every_k = [(problem, am.lump(100, k)) for k in range(1, 101)]

# %% [markdown]
# Write $F_P(h, g)$ and $F_Q(k, g)$ for the cumulative rows of $P$ and $Q$, as in {prf:ref}`def-dfr`.
# Fix neighbouring groups $k - 1$ and $k$. Let $m = \min L_k$, so that $m - 1 = \max L_{k-1}$, and let
# $\bar g = \max L_g$.
#
# ## Lumping keeps DFR
#
# :::{prf:proof}
# This is {prf:ref}`prop-dfr`. By (4), $F_Q(k, g)$ is a weighted mean of $F_P(h, \bar g)$ over the
# states of $L_k$. By DFR its largest term is at the lowest state, and its smallest at the highest. So
#
# - **1a.** $F_Q(k, g) \le F_P(m, \bar g)$;
# - **1b.** $F_P(m, \bar g) \le F_P(m-1, \bar g)$;
# - **1c.** $F_P(m-1, \bar g) \le F_Q(k-1, g)$.
#
# Together they say that $Q$ is DFR.
# :::

# %%
steps = ["1a", "1b", "1c"]
random_dfr = propositions.random_cases(1, CASES, rng=SEED)
pd.DataFrame({"every K": holding(every_k, steps), "random": holding(random_dfr, steps)})

# %% [markdown]
# ## Lumping keeps a threshold
#
# ### The hole in the printed proof
#
# The paper proves {prf:ref}`prop-threshold` by showing that $Q$ inherits the first three of
# [the conditions](conditions). For the second it compares every state of $L_{k-1}$ with $m - 1$. At
# $g = k - 1$ the sum covers states at and above the one being compared, where $P$'s second condition
# says nothing, and DFR does not help because the sum leaves out state 0. The claim is false there:

# %%
rows = [[2, 0, 0, 0, 0], [2, 0, 0, 0, 0], [1, 0, 1, 0, 0], [0, 0, 1, 1, 0], [0, 0, 1, 0, 1]]
am.check(am.StoppingProblem(np.array(rows) / 2, 1, 0.9), am.lump(4, 2))

# %% [markdown]
# Every hypothesis holds, and $Q$ fails the second condition. Two smaller slips are harmless: the
# factor $|L_k|$ in that proof cancels and should not appear, and condition 3(c) in the proof of
# Proposition 4 has lost a minus sign.
#
# ### A repaired proof
#
# We do not need $Q$ to meet the conditions. It is enough to use them at the border between two groups.
#
# :::{prf:proof}
# Let $\delta = p_{m-1,0} - p_{m0} \ge 0$, and let $v$ be the optimal value of the lumped model.
#
# - **2a.** For $g < k$, $F_Q(k-1, g) - F_Q(k, g) \ge \delta$. Steps 1a and 1c bound the left side
#   below by $F_P(m-1, \bar g) - F_P(m, \bar g)$. As $\bar g < m$, the second condition applies.
# - **2b.** $v$ is nondecreasing, from $v(0) = 0$. A step of value iteration keeps this property,
#   because $Q$ is DFR and the rewards are nondecreasing.
# - **2c.** $\sum_l (q_{kl} - q_{k-1,l})\, v(l) \ge \delta\, v(k)$. Summed by parts, the left side is
#   $\sum_g \big(F_Q(k-1,g) - F_Q(k,g)\big)\big(v(g+1) - v(g)\big)$. No term is negative, and by 2a
#   those with $g < k$ add up to at least $\delta\, v(k)$.
# - **2d.** $r_Q(k,1) - r_Q(k-1,1) \le \alpha\delta\, r_Q(k,1)$, by the reward hypothesis and the
#   third condition at $m$.
#
# Suppose that waiting is optimal at $k - 1$, while stopping is strictly better at $k$. Subtract the
# two comparisons, and use 2c with $v(k) = r_Q(k,1)$. This gives
# $r_Q(k,1) - r_Q(k-1,1) > \alpha\delta\, r_Q(k,1)$, against 2d. So once a group waits, all higher
# groups wait.
# :::
#
# Nothing here uses equal groups or particular weights. With $K = J$ it proves that the four conditions
# give a threshold.

# %%
steps = ["2a", "2b", "2c", "2d"]
random_cases = propositions.random_cases(2, CASES, rng=SEED)
pd.DataFrame({"every K": holding(every_k, steps), "random": holding(random_cases, steps)})

# %% [markdown]
# Step 2d alone uses the reward hypothesis, and it alone fails on the paper's model.
#
# ### The fourth condition is needed
#
# Step 2b needs monotone rewards. Without them the three printed conditions can all hold while the
# optimal policy intervenes, waits and intervenes again.

# %%
am.check(am.StoppingProblem(np.eye(4)[[0, 1, 1, 3]], [0, 100, 5, 5], 0.5))

# %% [markdown]
# ## The study's model
#
# :::{prf:proof}
# For {prf:ref}`prop-model-dfr`, sum the geometric series in (9).
#
# - **3a.** For $g < J$, $F_P(h, g)$ is $\mu\gamma^{h-g}/(1-\gamma)$ if $g \le h$, and
#   $1 - \mu\lambda^{g+1-h}/(1-\lambda)$ otherwise. This is one distribution function, of the jump,
#   taken at $g - h$. So it falls as $h$ rises.
#
# For the full model in {prf:ref}`prop-model-threshold`, the other three conditions follow.
#
# - **4a.** For $1 \le j < h$, $p_{hj} = \gamma\, p_{h-1,j}$, which gives the second.
# - **4b.** The recursion that defines $r(h, 1)$ is the third, with equality.
# - **4c.** Each factor of that recursion lies in $(0, 1]$, which gives the fourth.
# :::
#
# These are identities, so we check them in exact fractions.

# %%
P, r, _, alpha = am.models.exact_deterioration()
mu, gamma, lam = P[50, 50], P[50, 49] / P[50, 50], P[50, 51] / P[50, 50]
F, states = P.cumsum(axis=1), range(1, 101)


def jump_at_most(d):
    return mu * gamma**-d / (1 - gamma) if d <= 0 else 1 - mu * lam ** (d + 1) / (1 - lam)


exact = {
    "3a": all(F[h, g] == jump_at_most(g - h) for h in states for g in range(100)),
    "4a": all(P[h, j] == gamma * P[h - 1, j] for h in states for j in range(1, h)),
    "4b": all(1 - r[h - 1] / r[h] == alpha * (P[h - 1, 0] - P[h, 0]) for h in states[1:]),
    "4c": all(0 < r[h - 1] / r[h] <= 1 for h in states[1:]),
}
assert all(exact.values())
exact

# %% [markdown]
# For the lumped models the printed proof appeals to the reward hypothesis, which fails.
# [Chapter 3](study) settles them by computation.
#
# ## The checks can fail
#
# On models with no structure, each step fails somewhere.

# %%
rng = np.random.default_rng(SEED)
arbitrary = [
    (
        am.StoppingProblem([np.eye(9)[0], *rng.dirichlet(np.ones(9), 8)], 9 * rng.random(9), 0.9),
        am.lump(8, 4),
    )
    for _ in range(200)
]
holding(arbitrary, ["1a", "1b", "1c", "2a", "2b", "2c", "2d"]).to_frame("holds in").T

# %% [markdown]
# ## Try it
#
# Give the last models a DFR matrix, from `am.models.random_dfr(8, rng=rng)`, and keep their random
# rewards. Which steps come back?
