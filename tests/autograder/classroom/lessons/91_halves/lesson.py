# %% [markdown]
# # 91. Halves

# %% role="setup"
from course import check

# %% [markdown]
# ### Exercise 1 · Halve


# %% answer="halve"
def halve(x):
    # BEGIN SOLUTION
    return x / 2
    # END SOLUTION


# %% points=3
check("halve", halve)
