# %% [markdown]
# # 4. Results
#
# How many states are best, for a given amount of data? This chapter runs the whole study and redraws
# Figures 3 to 6 of {cite:t}`pollack2024`. We worked from the paper's text, without its images, so
# the choice of panels in Figures 4 to 6 is our reading.

# %% tags=["parameters"]
REPLICATIONS = 100  # as in the paper
LONG_RUN = 3000  # replications for comparisons that 100 cannot settle
TOP_REWARD = 40
SEED = 2024

# %%
import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Markdown

import aggmdp as am

problem = am.models.deterioration(top_reward=TOP_REWARD)
STATES = [100, 50, 25, 20, 10, 5]
fits = am.run_study(
    problem,
    trajectories=[10, 25, 50, 100, 500, 1000],
    states=STATES,
    replications=REPLICATIONS,
    rng=SEED,
    details=True,
)
print(f"{len(fits)} fits")

# %% [markdown]
# ## Where do the models intervene?
#
# With the true matrix, every replication would intervene up to the dashed line and nowhere else.

# %% mystnb={"figure": {"caption": "The paper's Figure 3: how often each state is told to intervene.", "name": "fig-frequency"}, "image": {"alt": "Nine panels of intervention frequency against state. The drop from 100% to 0 sharpens with more data, and falls on group borders when K is small."}}
rows = [(50, "threshold"), (50, "free"), (500, "free")]
am.plots.intervention_frequency(fits.query("states in (100, 20, 5)"), problem, rows)
plt.show()


# %% tags=["remove-input"]
def disputed(m, rule):
    cell = fits.query("trajectories == @m and states == 100 and rule == @rule")
    low, high = cell["lambda1"].min() + 1, cell["lambda0"].max() - 1
    return f"the states {low} to {high}" if low <= high else "no state"


Markdown(f"""At K = 100 and M = 50 the replications disagree over {disputed(50, "free")}.
With ten times the data it is {disputed(500, "free")}. With the threshold rule and no more data it is
{disputed(50, "threshold")}.""")

# %% [markdown]
# A coarse model can only switch at the border of a group. With more data it becomes sure of a
# threshold that is not the true one.
#
# ## How wide is the gray area?
#
# The gray area ({prf:ref}`def-gray`) lies between the two distributions in each panel. For a threshold
# policy they are one state apart.

# %% mystnb={"figure": {"caption": "The paper's Figure 4: both ends of the gray area under the free rule.", "name": "fig-gray-limits"}, "image": {"alt": "Sixteen panels of paired histograms. The two ends lie far apart with 100 states and 10 histories, and close up with more histories or fewer states."}}
am.plots.gray_limits(
    fits.query("states in (100, 50, 20, 10) and trajectories in (10, 25, 100, 500)"), problem
)
plt.show()

# %% [markdown]
# ## What does it cost?
#
# The paper does not state the two values of $M$ in its Figure 5. The [report](report) compares its
# six quoted means with ours at $M = 25$ and $M = 100$.

# %% mystnb={"figure": {"caption": "The paper's Figure 5: regret against the number of states.", "name": "fig-regret"}, "image": {"alt": "Four panels of box plots with means. Under the free rule mean regret is U-shaped in K. Under the threshold rule it is flat for large K and rises for small K."}}
am.plots.regret(fits.query("trajectories in (25, 100)"))
plt.show()

# %% [markdown]
# Under the free rule, many states mean noisy rows, and few mean a blunt threshold. That is the U. The
# threshold rule removes its left arm: one noisy row can no longer make the model wait in a bad state.
#
# The bars overlap, so a study of this size cannot rank neighbouring $K$. A longer run can.

# %% mystnb={"figure": {"caption": "Mean regret in the long run, with two standard errors.", "name": "fig-long-run"}, "image": {"alt": "Regret against the number of histories on logarithmic axes, one line for each K. The lines for large K keep falling while those for small K level off."}}
long = am.run_study(
    problem,
    trajectories=[10, 25, 50, 100, 500, 1000],
    states=STATES,
    replications=LONG_RUN,
    rng=SEED + 1,
)
summary = am.summarise(long).unstack(["rule", "states"])
summary = summary.rename(columns="K = {}".format, level=2).rename(columns="{} rule".format, level=1)
am.plots.curves(
    summary["mean"], "Histories M", "Regret (months per 1000 units)", errors=summary["se"], log="xy"
)
plt.show()

# %% [markdown]
# ## A thousand histories
#
# The paper finds that even at $M = 1000$ the full model, under the free rule, does worse than
# $K = 50$ and $K = 25$. Each replication fits all three to the same data, so we compare them in pairs.

# %%
rich = long.query("trajectories == 1000 and rule == 'free'")
regret = 1000 * rich.pivot(index="replication", columns="states", values="regret")
extra = pd.DataFrame({f"K = 100 minus K = {k}": regret[100] - regret[k] for k in (50, 25)})
extra.agg(["mean", "sem"]).T.round(2).rename(columns={"sem": "standard error"})


# %% tags=["remove-input"]
def reading(name):
    mean, error = extra[name].mean(), extra[name].std() / REPLICATIONS**0.5
    return f"{mean:+.1f} has a standard error of {error:.1f}"


Markdown(f"""In a study of {REPLICATIONS} replications, the difference {reading(extra.columns[0])}, and
the difference {reading(extra.columns[1])}. All three regrets are under
{regret[[100, 50, 25]].mean().max() / am.solve(problem).values[-1] / 10:.2g}% of a new unit's value.""")

# %% [markdown]
# ## What do the models believe?
#
# A modeller has no true matrix, and reads the benefit of intervening off the estimate.

# %% mystnb={"figure": {"caption": "The paper's Figure 6: the discounted life that the estimated models predict, beside the truth. Bands hold the central 95% of the replications.", "name": "fig-lifetimes"}, "image": {"alt": "Four panels of remaining life against state, with and without intervention. The estimates become staircases as K falls, and sit below the truth in the best states."}}
chosen = fits.query("trajectories == 50 and rule == 'free' and states in (100, 50, 20, 10)")
am.plots.lifetimes(chosen, problem)
plt.show()

# %% [markdown]
# A group has one value, so it flatters its worst states and undersells its best.
#
# ## Try it
#
# Change `SEED` a few times. Which $K$ has the lowest mean in the top left panel of
# {numref}`fig-regret` each time? Then set `REPLICATIONS = 2000` and ask again.
