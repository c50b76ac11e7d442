# %% [markdown]
# # 90. Sums

# %% role="setup"
import numpy as np

from course import check

# %%
TWO = 2
print("a demonstration ran")

# %% [markdown]
# ### Exercise 1 · Double


# %% answer="double"
def double(x):
    # BEGIN SOLUTION
    return x + x
    # END SOLUTION


# %% points=1
check("double", double)

# %% [markdown]
# ### Exercise 2 · Square


# %% answer="square"
def square(x):
    # BEGIN SOLUTION
    return x * x
    # END SOLUTION


# %% points=2
check("square", square)

# %% [markdown]
# ### Exercise 3 · Total


# %% answer="total"
def total(values):
    # BEGIN SOLUTION
    return np.sum(values)
    # END SOLUTION


# %% points=4
check("total", total)

# %% [markdown]
# ### Exercise 4 · Why does the order of a sum matter?

# %% [markdown] written="why" points=8
# Each step rounds.
