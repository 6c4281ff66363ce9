# %% [markdown]
# # 3. The simulation study
#
# To learn what lumping costs, we need to know the right answer. So the study invents a true model,
# draws histories from it, and plays the modeller who sees only those histories. This chapter follows
# section 3 of {cite:t}`pollack2024`, and works one replication by hand.

# %% tags=["parameters"]
M = 25  # histories
K = 20  # groups
CASES = 2000  # random models
SEED = 2024

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Markdown
from mdptoolbox.mdp import PolicyIteration

import aggmdp as am
from aggmdp import propositions

problem = am.models.deterioration()

# %% [markdown]
# ## The true model has a threshold
#
# :::{prf:proposition} The study's matrix is DFR
# :label: prop-model-dfr
#
# The matrix of [Appendix A](model) is DFR {cite:p}`regnier2013`.
# :::
#
# :::{prf:proposition} The study's models have thresholds
# :label: prop-model-threshold
#
# A threshold policy is optimal in the model of Appendix A, and in each lumping of it that the study
# uses.
# :::
#
# The third of [the four conditions](conditions) holds with equality here, where floating point could
# go either way. The parameters are rational, so we test the full model in exact fractions.

# %%
exact = am.threshold_conditions(*am.models.exact_deterioration())
assert all(exact.values())
print(*exact.values(), sep="\n")

# %% [markdown]
# The paper gets the lumped models from {prf:ref}`prop-threshold`, whose reward hypothesis they do not
# meet. So we test each one directly. We also try the same family with random parameters and sizes.

# %%
every_k = propositions.every_lumping(problem)
family = propositions.check_cases(propositions.random_cases(4, CASES, rng=SEED))
assert every_k["lumped_threshold_policy"].all() and family["dfr"].all()

shown = {
    "dfr": "full model is DFR",
    "threshold_policy": "full model has a threshold",
    "reward_hypothesis": "reward hypothesis of Proposition 2",
    "lumped_dfr": "lumped model is DFR",
    "lumped_decline": "lumped model meets condition 2",
    "lumped_risk": "lumped model meets condition 3",
    "lumped_threshold_policy": "lumped model has a threshold",
}
counts = {f"of {len(every_k)} values of K": every_k.sum(), f"of {CASES} random": family.sum()}
pd.DataFrame(counts).loc[list(shown)].rename(index=shown)

# %% tags=["remove-input"]
direct = every_k[["lumped_dfr", "lumped_decline", "lumped_risk"]].all(axis=1)
proved = ", ".join(str(k) for k in (100, 50, 25, 20, 10, 5) if direct[k])
Markdown(f"""The conclusion holds for every K. Among the study's own values, the conditions prove it
for K = {proved}; for the rest we know it only by solving. It is a fact about these parameters and not
about the family: lumping destroys the threshold in {(~family["lumped_threshold_policy"]).sum()} of the
{CASES} random members, and [chapter 2](aggregation) shows such a case.""")

# %% [markdown]
# The exact test can fail. It catches a change to one stop reward that floating point cannot even hold.

# %%
transitions, stop, wait, discount = am.models.exact_deterioration()
stop[50] += stop[50] / 10**30
am.threshold_conditions(transitions, stop, wait, discount)["risk"].holds

# %% [markdown]
# ## One replication in four steps
#
# ### Simulate
#
# Every unit starts at $J$ and is left alone until it fails. The paper says that DFR makes failure
# certain. It does not: the identity matrix is DFR. `simulate` refuses a chain that may never end.

# %% mystnb={"figure": {"caption": "The first three simulated histories.", "name": "fig-paths"}, "image": {"alt": "Three jagged lines fall from state 100 to state 0 over some tens of months."}}
paths = am.simulate(problem, M, rng=SEED)
first_three = pd.DataFrame({f"unit {i + 1}": pd.Series(path) for i, path in enumerate(paths[:3])})
am.plots.curves(first_three, "Time (months)", "State h")
plt.show()

# %% [markdown]
# ### Estimate
#
# Count the moves between groups and divide, as in (7). The paper does not say what to do with a group
# that no history visited. We wait there. The [report](report) shows when that choice matters.

# %%
labels = am.lump(problem.n_states, K)
fitted = am.estimated_problem(problem, paths, labels)
pd.DataFrame(fitted.matrix[:6, :8]).round(2)

# %% [markdown]
# ### Solve
#
# The authors used pymdptoolbox {cite:p}`chades2014`. Its policy iteration and our solver agree in
# every working state.

# %%
mdp = fitted.to_mdp()
toolbox = PolicyIteration(
    np.stack([p.toarray() for p in mdp.transitions]), mdp.rewards, mdp.discount
)
toolbox.run()

policy = am.solve(fitted).policy
assert list(toolbox.policy[1:-1]) == list(policy[1:])
print("pymdptoolbox:", *toolbox.policy[1:-1], "\naggmdp:      ", *policy[1:])

# %% [markdown]
# ### Evaluate
#
# Lift the policy to the original states and run it in the true model. Its *regret* is what it loses:
#
# $$ \xi = v^*(J) - v^{\hat\pi}(J). \tag{8} $$
#
# The paper does not name the state in (8). We use $J$, where every unit starts, and like the paper we
# report months per 1000 units.

# %%
print(f"{1000 * am.regret(problem, policy[labels]):.1f} months per 1000 units")

# %% [markdown]
# ## The threshold rule
#
# Solving the estimate as it stands is the *free rule*. A modeller who trusts that a threshold is
# optimal can use the *threshold rule* instead: value every threshold in the estimated model, and take
# the best at the top state, or the lowest of those that tie.

# %% mystnb={"figure": {"caption": "The value of a new unit under each threshold, in truth and as the lumped estimate believes. The threshold rule takes the peak of the estimate.", "name": "fig-threshold-rule"}, "image": {"alt": "Two humped curves against the threshold. The true curve is flat around its peak in the twenties."}}
cutoffs = np.flatnonzero(np.diff(labels, append=-1))
worth = {
    "true": pd.Series(am.threshold_values(problem)[:, -1]),
    "estimated": pd.Series(am.threshold_values(fitted)[:, -1], cutoffs),
}
worth = pd.DataFrame(worth)
am.plots.curves(worth, "Threshold T (state)", "Discounted life of a new unit (months)")
plt.show()

# %% tags=["remove-input"]
chosen = cutoffs[am.best_threshold(fitted)]
loss = 1000 * am.regret(problem, am.threshold_policy(problem.n_states, chosen))
Markdown(f"""Here the rule picks {chosen}, against the true {am.best_threshold(problem)}, for a regret
of {loss:.1f} months per 1000 units.""")

# %% [markdown]
# `run_study` repeats these steps. Within a replication every $K$ and both rules see the same
# histories, so their differences are not due to different data.
#
# ## Try it
#
# Set `K = 100` and run again. How do the two rules compare now? Then set `M = 500`.
