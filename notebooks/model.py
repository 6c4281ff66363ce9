# %% [markdown]
# # A. The model
#
# What exactly is the true model? This is Appendix A of {cite:t}`pollack2024`, who take the matrix
# from {cite:t}`regnier2013`.

# %% tags=["parameters"]
STAY = 0.1  # mu
DECLINE = 0.85  # gamma
TOP_REWARD = 40
DISCOUNT = 0.9975

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Markdown

import aggmdp as am

settings = {"stay": STAY, "decline": DECLINE, "top_reward": TOP_REWARD}
problem = am.models.deterioration(**settings, discount=DISCOUNT)

# %% [markdown]
# ## Moves
#
# A step is a month, and $J = 100$. A unit stays with probability $\mu$. Longer jumps are less likely,
# by a factor $\gamma$ for each state down and $\lambda$ for each state up. A jump past either end
# stops there. From $h \ge 1$,
#
# $$
# p_{hj} = \begin{cases}
# \mu\gamma^{h}/(1-\gamma) & j = 0, \cr
# \mu\gamma^{h-j} & 1 \le j \le h,\ j < J, \cr
# \mu\lambda^{j-h} & h < j < J, \cr
# \mu\lambda^{J-h}/(1-\lambda) & j = J.
# \end{cases} \tag{9}
# $$
#
# Rows sum to 1 when $\lambda = (1-\mu-\gamma)/(1-\gamma-\mu\gamma)$. The printed matrix has index
# slips in its last columns; (9) is the form that its text describes.

# %% mystnb={"figure": {"caption": "Three rows of the matrix. The ends collect the jumps that would pass them.", "name": "fig-rows"}, "image": {"alt": "Three peaked curves over the next state, each with a longer tail downwards, and spikes at states 0 and 100."}}
rows = pd.DataFrame({f"from h = {h}": problem.matrix[h] for h in (10, 50, 90)})
am.plots.curves(rows, "Next state", "Probability per month")
plt.show()

# %% [markdown]
# ## Rewards
#
# Waiting earns $r(h, 0) = 1$. Intervening in the best state earns `TOP_REWARD`, and below it
#
# $$ r(h, 1) = \big(1 - \alpha\,(p_{h0} - p_{h+1,0})\big)\, r(h+1, 1), $$
#
# which is the third of [the four conditions](conditions) with equality. State 0 earns nothing.
# `to_mdp` adds the paper's absorbing state $J + 1$ for a unit that has had its intervention.

# %% tags=["remove-input"]
Markdown(f"""The stop reward falls to {problem.stop_rewards[1]:.2f} months in state 1. Left alone, a new
unit lives {am.expected_life(problem)[-1]:.2f} months on average, undiscounted.""")

# %% [markdown]
# ## Is the threshold 23 or 24?
#
# The paper gives the optimal threshold as 24, and the regret of never intervening as over 25,000
# months per 1000 units. We tried the model as printed and two nearby readings of it.

# %%
risk = problem.matrix[:, 0]
shrink = 1 - DISCOUNT * (risk[:-2] - risk[1:-1])
shifted = np.r_[0, TOP_REWARD * np.cumprod(shrink[::-1])[::-1], TOP_REWARD]
readings = {
    "as printed": problem,
    "recursion shifted by one state": am.StoppingProblem(problem.matrix, shifted, DISCOUNT),
    "discount 0.995": am.models.deterioration(**settings, discount=0.995),
}
pd.DataFrame(
    {
        name: [am.best_threshold(model), round(1000 * am.regret(model, np.zeros(101)))]
        for name, model in readings.items()
    },
    ["threshold", "regret of never intervening"],
).T

# %% [markdown]
# With the paper's parameters, the readings that give 24 miss its other number. The simplest
# explanation is a count from 1, or naming the first state that waits. We keep the model as printed.
# Little hangs on it, because the peak is flat:

# %%
loss = 1000 * (am.solve(problem).values[-1] - am.threshold_values(problem)[:, -1])
table = pd.DataFrame({"regret per 1000 units": loss.clip(0)}).rename_axis("threshold")
table.loc[[0, 10, 20, 22, 23, 24, 25, 30, 40]].round(1)

# %% [markdown]
# ## Try it
#
# Set `STAY = 0.15`. Then $\lambda = 0$ and the unit never improves. What happens to its life, and to
# the threshold?
