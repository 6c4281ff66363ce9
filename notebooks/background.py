# %% [markdown]
# # 1. Background
#
# When should we stop waiting? A patient, or a machine, gets worse over time. We may intervene once,
# with a transplant or an overhaul. Too early wastes good months. Too late risks a failure that
# nothing can undo. This chapter states that choice as a Markov decision process (MDP) and solves it,
# following section 1 of {cite:t}`pollack2024`.

# %% tags=["parameters"]
TOP_REWARD = 40  # months of life after intervening in the best state
DISCOUNT = 0.9975  # per month, below 1

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Markdown

import aggmdp as am

problem = am.models.deterioration(top_reward=TOP_REWARD, discount=DISCOUNT)
problem

# %% [markdown]
# ## The decision process
#
# Each month we see the state $h$ and choose an action $a$. We collect the reward $r(h, a)$ at once,
# at the start of the month. The unit then moves to state $h'$ with probability $p^a_{hh'}$. A month's
# delay multiplies a reward by the discount $\alpha$, so a history is worth
#
# $$ \sum_{t=0}^{\infty} \alpha^t\, r(h_t, a_t). \tag{1} $$
#
# A *policy* $\pi$ names an action for each state. One policy has the greatest expected worth from
# every state at once {cite:p}`puterman2014`. Its values solve
#
# $$ v^*(h) = \max_a \Big\{ r(h, a) + \alpha \sum_{h'} p^a_{hh'}\, v^*(h') \Big\}, \tag{2} $$
#
# and it takes an action that attains the maximum:
#
# $$ \pi^*(h) \in \arg\max_a \Big\{ r(h, a) + \alpha \sum_{h'} p^a_{hh'}\, v^*(h') \Big\}. \tag{3} $$
#
# Ours is a *stopping problem*. The states run from 0, failed, to $J$, the best. Action 0 waits, earns
# a month of life, and lets the unit move by the matrix $P$, with entries $p_{hh'}$. Action 1
# intervenes, earns the remaining life $r(h, 1)$ in one sum, and ends the process. [Appendix A](model)
# gives the numbers. Equations keep the paper's numbering throughout.
#
# ## Three classical solvers, and ours
#
# *Value iteration* applies the right side of (2) until nothing changes. *Policy iteration* values a
# policy, improves it by (3), and repeats. The *linear program* finds the least $v$ that is at least
# the right side of (2). `solve` eliminates the states that wait, one at a time {cite:p}`sonin1999`.

# %%
solution = am.solve(problem)
values = pd.DataFrame(
    {
        "value iteration": am.textbook.value_iteration(problem)[:-1],
        "policy iteration": am.textbook.policy_iteration(problem)[:-1],
        "linear program": am.textbook.linear_program(problem)[:-1],
        "elimination": solution.values,
    }
).rename_axis("state")
np.testing.assert_allclose(values.max(axis=1), values.min(axis=1), atol=1e-4)
values.loc[[1, 25, 50, 100]].round(4)

# %% [markdown]
# ## Deterioration
#
# "Worse" needs a meaning. It is that a worse state has a worse future, whichever level we care about.
#
# :::{prf:definition} Decreasing failure rate
# :label: def-dfr
#
# Let $F(h, g) = \sum_{j \le g} p_{hj}$ be the chance of moving from $h$ to $g$ or below. The matrix
# has a *decreasing failure rate* (DFR) if $F(h, g)$ never rises with $h$, for every $g$.
# :::

# %% mystnb={"figure": {"caption": "Cumulative rows of the transition matrix. DFR says that the curve of a better state never lies above that of a worse one.", "name": "fig-dfr"}, "image": {"alt": "Four rising curves, for states 10, 30, 60 and 90, each to the right of the last and never crossing."}}
below = pd.DataFrame({f"from h = {h}": problem.matrix[h].cumsum() for h in (10, 30, 60, 90)})
am.plots.curves(below, "Level g (state)", "Chance of g or below next month")
plt.show()

# %%
am.dfr(problem.matrix)

# %% [markdown]
# Swap two rows and the test names the place where the ordering breaks.

# %%
swapped = problem.matrix.copy()
swapped[[40, 60]] = swapped[[60, 40]]
am.dfr(swapped)

# %% [markdown]
# ## Threshold policies
#
# :::{prf:definition} Threshold policy
# :label: def-threshold
#
# The policy with *threshold* $T$ intervenes in the states $1 \le h \le T$ and waits above them.
# $T = 0$ never intervenes.
# :::
#
# The paper's Definition 2 has the two actions the other way round. The rest of the paper intervenes
# at or below the threshold, and so do we.

# %% mystnb={"figure": {"caption": "The optimal value, beside the two simplest policies. Intervening is optimal where the optimal value meets the stop reward.", "name": "fig-values"}, "image": {"alt": "The optimal value follows the stop reward in low states and rises above it in high states. Never intervening is lower everywhere."}}
by_threshold = am.threshold_values(problem)
worth = {
    "optimal": solution.values,
    "intervene now": problem.stop_rewards,
    "never intervene": by_threshold[0],
}
am.plots.curves(pd.DataFrame(worth)[1:], "State h", "Discounted remaining life (months)")
plt.show()

# %% tags=["remove-input"]
best = am.best_threshold(problem)
Markdown(f"""The optimal threshold is **{best}**. With it a new unit is worth
{solution.values[-1]:.2f} discounted months, against {by_threshold[0, -1]:.2f} with no intervention.""")

# %% [markdown]
# A threshold is easy to explain and to follow, so it helps to know beforehand that one is optimal.
# The paper takes three conditions from {cite:t}`alagoz2004`. They need a fourth, which the paper's
# model meets but its statement leaves out ([Appendix D](proofs) has the counterexample).
#
# (conditions)=
# ### The four conditions
#
# 1. $P$ is DFR ({prf:ref}`def-dfr`).
# 2. A better state is no more likely to decline to a given working level:
#    $\sum_{j=1}^{g} p_{hj} \le \sum_{j=1}^{g} p_{h-1,j}$ for $1 \le g < h$.
# 3. The stop reward falls no faster than the risk of failure rises:
#    $\big(r(h,1) - r(h-1,1)\big)/r(h,1) \le \alpha\,(p_{h-1,0} - p_{h0})$ for $h \ge 2$.
# 4. Both rewards are nondecreasing in $h$, and the stop reward is not negative.

# %%
am.check(problem)

# %% [markdown]
# ## Try it
#
# Set `TOP_REWARD` to 60, then to 20. A better intervention should be used sooner. How far does the
# threshold move each way?
