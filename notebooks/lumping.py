# %% [markdown]
# # B. Lumping
#
# How are $J$ states shared among $K$ groups when $K$ does not divide $J$? Appendix B of
# {cite:t}`pollack2024` gives each group $\lfloor J/K \rfloor$ states, and one more to each of the
# highest $J \bmod K$ groups. Precision is kept for the low states, where the decision is made.

# %% tags=["parameters"]
K = 7

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Markdown

import aggmdp as am

problem = am.models.deterioration()
labels = am.lump(problem.n_states, K)
pd.Series(range(101)).groupby(labels).agg(["min", "max", "size"]).rename_axis("group").T

# %% [markdown]
# ## The cost of lumping alone
#
# Even with no sampling error, a lumped model can only put its threshold on a border, and it need not
# pick the best border. Here is each lumping of the true matrix, under the weights of (4) and under
# the weights that the estimate (7) converges to.

# %%
weightings = {"weights of (4)": None, "visits from J": am.visit_weights(problem)}
thresholds = pd.DataFrame(
    {
        name: {
            k: am.check(problem, am.lump(100, k), weights=weights).lumped_threshold
            for k in range(2, 101)
        }
        for name, weights in weightings.items()
    }
).rename_axis("K")
thresholds.loc[[100, 50, 25, 20, 10, 5, 4, 2]].T

# %% mystnb={"figure": {"caption": "The regret of each lumped model with unlimited data, from K = 7 up.", "name": "fig-lumping-cost"}, "image": {"alt": "A saw-toothed curve of regret against K that is high for few groups and close to zero for many."}}
loss = np.maximum(1000 * (am.solve(problem).values[-1] - am.threshold_values(problem)[:, -1]), 0)
am.plots.curves(
    thresholds.loc[7:, ["visits from J"]].map(loss.item),
    "Number of states K",
    "Regret (months per 1000 units)",
)
plt.show()

# %% tags=["remove-input"]
five = thresholds.loc[5]
Markdown(f"""At K = 5 the weights decide between two borders: (4) gives {five.iloc[0]}, and data
lead to {five.iloc[1]}. That is why the K = 5 panels of Figure 3 settle on {five.iloc[1]}.""")

# %% [markdown]
# ## Try it
#
# Find the smallest `K` with a border at the true threshold. Does the lumped model choose it?
# `am.check(problem, labels)` will tell you.
