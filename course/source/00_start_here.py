# %% [markdown]
# # Start here
#
# Nearly all the arithmetic of modern AI is done by chips that multiply small squares of numbers, very
# fast. In these lessons you learn to program one. The chip is an emulated Tenstorrent-style card with
# 120 cores, and it runs inside this notebook. It rounds as the hardware does, and counts believable
# cycles. Unlike the hardware, it tells you what you did wrong.
#
# You need Python, a little NumPy, and to know what a matrix product is. By the end you will have
# written a matrix multiplication that runs on a grid of cores, and you will know what limits its speed.
#
# **[Begin with lesson 1](01_a_first_run.ipynb).** Each lesson takes 20 to 45 minutes. In a hurry? The
# short route to your first whole matrix multiplication is lessons 1 to 3, 14 to 22, 24 and 25.
#
# ## How a lesson works
#
# - Run each cell in turn with **Shift+Enter**. Change things, and add cells of your own.
# - An exercise has a cell for your answer and, under it, a `check` cell that tells you what is right
#   and what is not. The hints below that unfold one at a time.
# - Some cells fail on purpose, so that we can read the error together. The text says which.
# - If a cell runs for ever, press the ■ button. The notebook will be fine.
# - Being stuck on one exercise never blocks another.
#
# ## Your progress
#
# Run this cell to see it. It reads the notebooks as they were last *saved*.

# %%
from course.workbench import keep_my_work, progress

progress()

# %% [markdown]
# ## Keep your work
#
# **Binder saves nothing**, and shuts down after about ten idle minutes. Before you leave, save your
# notebooks, run this cell, pack your work and download the zip. Next time, restore it here. The same
# zip is what you hand in to an instructor. It holds your notebooks and any other files that you made
# here. Restoring never overwrites work.
#
# When the lessons have been corrected, or you have deleted one of their cells, **Update my notebooks**
# carries your answers into fresh copies, and keeps the old files. Save your notebooks first.

# %%
keep_my_work()

# %% [markdown]
# ## The lessons
#
# {{contents}}

# %% [markdown]
# ## Glossary
#
# {{glossary}}
