# %% [markdown]
# # 2. Aggregation
#
# A matrix over $J$ states has about $J^2$ entries, and a few dozen histories cannot fill it. Lumping
# neighbouring states into $K$ groups gives each row more data. What does the lumped model keep of the
# original? This chapter follows section 2 of {cite:t}`pollack2024`.

# %% tags=["parameters"]
K = 10  # groups
M = 25  # histories
CASES = 2000  # random models for each proposition
SEED = 2024

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Markdown

import aggmdp as am
from aggmdp import propositions

problem = am.models.deterioration()
labels = am.lump(problem.n_states, K)

# %% [markdown]
# ## Lumping a known model
#
# :::{prf:definition} Valid aggregation
# :label: def-aggregation
#
# A map $\phi$ from states to groups is *valid* if it keeps their order and skips no group:
# $\phi(h+1)$ is $\phi(h)$ or $\phi(h) + 1$. The failed state is group 0, alone. We write $L_k$ for
# the states of group $k$. A policy on the groups is *lifted* by giving each state its group's action.
# :::
#
# The lumped matrix $Q$ averages the rows of a group with weights $\beta$, and adds up its columns.
# Rewards are plain averages.
#
# $$ q_{kk'} = \frac{\sum_{h \in L_k} \sum_{h' \in L_{k'}} \beta_h\, p_{hh'}}{\sum_{h \in L_k} \beta_h} \tag{4} $$
#
# $$ r_Q(k, a) = \frac{1}{|L_k|} \sum_{h \in L_k} r(h, a) \tag{5} $$
#
# The paper takes $\beta$ to be the stationary distribution of the chain in which an absorbing state
# restarts at random in one of the others {cite:p}`regnier2013`.

# %% mystnb={"figure": {"caption": "The paper's Figure 1, drawn on a 12-state version of its model. Each block of the left matrix becomes one entry of the right.", "name": "fig-lumping"}, "image": {"alt": "Two heat maps: a 13 by 13 transition matrix cut into blocks by white lines, and the 4 by 4 lumped matrix."}}
am.plots.aggregation(am.models.deterioration(12, stay=0.3, decline=0.6), am.lump(12, 3))
plt.show()

# %% [markdown]
# ## Estimating from histories
#
# With $n_{hh'}$ moves seen from $h$ to $h'$, the maximum-likelihood estimates {cite:p}`craig2002` are
#
# $$ \hat p_{hh'} = \frac{n_{hh'}}{\sum_j n_{hj}}, \tag{6} $$
#
# $$ \hat q_{kk'} = \frac{\sum_{h \in L_k} \sum_{h' \in L_{k'}} n_{hh'}}{\sum_{h \in L_k} \sum_j n_{hj}}. \tag{7} $$
#
# It is natural to read (7) as an estimate of (4), but it is not one. The counts weight each state by
# how often a unit that starts at $J$ visits it. More data bring (7) closer to the aggregation with
# *those* weights, and it stays apart from (4).

# %% mystnb={"figure": {"caption": "The largest error in any entry of the estimate (7), measured against two targets. Each point is one simulated data set.", "name": "fig-convergence"}, "image": {"alt": "On logarithmic axes, the distance to the visit-weighted matrix keeps falling with more histories, while the distance to equation 4 levels off."}}
targets = {
    "weights of (4)": am.aggregate(problem, labels).matrix,
    "weights = visits from J": am.aggregate(
        problem, labels, weights=am.visit_weights(problem)
    ).matrix,
}
distance = {}
for m in (10, 100, 1000, 10_000, 100_000):
    fitted = am.estimate(am.simulate(problem, m, rng=SEED), 100, labels=labels).transitions
    distance[m] = {name: np.abs(fitted - target).max() for name, target in targets.items()}
am.plots.curves(pd.DataFrame(distance).T, "Histories M", "Largest error (probability)", log="xy")
plt.show()

# %% [markdown]
# ## What lumping keeps
#
# :::{prf:proposition} Lumping keeps DFR
# :label: prop-dfr
#
# If $P$ is DFR and the aggregation is valid, then $Q$ is DFR, whatever the weights.
# :::
#
# :::{prf:proposition} Lumping keeps a threshold
# :label: prop-threshold
#
# Suppose that the model meets [the four conditions](conditions), and that for each $k \ge 2$, with
# $m = \min L_k$,
#
# $$ \frac{r_Q(k,1) - r_Q(k-1,1)}{r_Q(k,1)} \le \frac{r(m,1) - r(m-1,1)}{r(m,1)}. $$
#
# Then a threshold policy is optimal in the lumped model.
# :::
#
# The paper also asks for groups of equal size. The proof in [Appendix D](proofs) does not need that.
#
# We check both propositions on the paper's model for every $K$, and on random models that meet the
# hypotheses, with random groups and random weights.

# %%
every_k = propositions.every_lumping(problem)
first = propositions.check_cases(propositions.random_cases(1, CASES, rng=SEED))
second = propositions.check_cases(propositions.random_cases(2, CASES, rng=SEED))
needs = ["dfr", "decline", "risk", "monotone_rewards", "reward_hypothesis"]

rows = {}
for name, table, hypotheses, conclusion in [
    ("Proposition 1, every K", every_k, ["dfr"], "lumped_dfr"),
    ("Proposition 1, random", first, ["dfr"], "lumped_dfr"),
    ("Proposition 2, every K", every_k, needs, "lumped_threshold_policy"),
    ("Proposition 2, random", second, needs, "lumped_threshold_policy"),
]:
    met = table[hypotheses].all(axis=1)
    assert table.loc[met, conclusion].all()
    rows[name] = [len(table), met.sum(), table[conclusion].sum()]
pd.DataFrame(rows, ["cases", "hypotheses hold", "conclusion holds"]).T

# %% tags=["remove-input"]
met = " and ".join(map(str, every_k.index[every_k["reward_hypothesis"]]))
Markdown(f"""On the paper's model the reward hypothesis holds only for K = {met}: with one group there
is nothing to compare, and with {len(every_k)} nothing is lumped.""")

# %% [markdown]
# That is no accident. For nondecreasing rewards, $r_Q(k,1) \ge r(m,1)$ and
# $r_Q(k-1,1) \le r(m-1,1)$, so the left side of the hypothesis is never the smaller. It holds only if
# the stop reward is constant within both groups.
#
# ### Cases that get caught
#
# Without DFR, the lumped matrix need not be DFR. Here the two best states are the likeliest to fail.

# %%
upside_down = [[1, 0, 0, 0, 0]] + [[0.1, 0.9, 0, 0, 0]] * 2 + [[0.5, 0, 0, 0, 0.5]] * 2
am.check(am.StoppingProblem(upside_down, 5, 0.9), am.lump(4, 2))["lumped_dfr"]

# %% [markdown]
# Without the reward hypothesis, lumping can destroy the threshold. This model has the paper's form
# and meets all four conditions. Its two-group version waits when low and intervenes when high.

# %%
mostly_improves = am.models.deterioration(
    16, stay=0.24, decline=0.3, top_reward=9.4, discount=0.893
)
am.check(mostly_improves, am.lump(16, 2))

# %% [markdown]
# ## The gray area
#
# Sampling error can break the conditions too. The estimated policy then switches back and forth.
#
# :::{prf:definition} Gray area
# :label: def-gray
#
# Let $\Lambda_1$ be one less than the first working state that waits, and $\Lambda_0$ one more than
# the last state that intervenes. The *gray area* is the set of states strictly between them. It is
# empty exactly for a threshold policy, and then $T = \Lambda_1$.
# :::
#
# This equals the paper's Definition 4 whenever state 1 intervenes and state $J$ waits. It also covers
# the other policies, which small samples do produce.

# %% mystnb={"figure": {"caption": "The paper's Figure 2: a policy with a gray area.", "name": "fig-gray-area"}, "image": {"alt": "A policy over nine states intervenes in 1 to 3, 5 and 7. States 4 to 7 are shaded gray."}}
am.plots.gray_area([0, 1, 1, 1, 0, 1, 0, 1, 0, 0])
plt.show()

# %% mystnb={"figure": {"caption": "The optimal policy of a full-size model estimated from one simulated data set.", "name": "fig-gray-estimated"}, "image": {"alt": "The estimated action in each of 100 states, with the stretch where the actions alternate shaded gray."}}
paths = am.simulate(problem, M, rng=SEED)
am.plots.gray_area(am.solve(am.estimated_problem(problem, paths)).policy)
plt.show()

# %% [markdown]
# ## Try it
#
# Raise `M` until the last figure has no gray area. Then change `SEED`. Was that many histories
# enough, or was it luck?
