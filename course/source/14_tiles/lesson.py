# %% [markdown]
# # 14. Tiles
#
# *Part 3. Data · lesson 14 of 42 · relies on [lesson 3](03_a_kernel_and_a_command.ipynb)*
#
# A matrix has two dimensions, and memory has one. NumPy lays a matrix out row after row, so the
# number after row 0, column 15 is row 0, column 16. On the card it is not. **What comes next, and
# why would anyone store a matrix that way?**

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check
from course.given.pictures import boat

# %% [markdown]
# ## Squares, not rows
#
# A core's L1 holds only a small piece of a large matrix, so matrices travel in pieces. What shape
# should a piece be? Suppose that you may fetch 1,024 numbers from each of two matrices, to multiply
# them. One long row and one long column give you 1,024 multiplications to do, and each number is
# used once. Two squares of 32 × 32 give you 32 rows and 32 columns, and every row meets every
# column: 32 times the work, for the same fetching.
#
# So the card uses squares, and fixes their size for every program. A **tile** is 32 × 32 numbers,
# and it is what gets moved, stored and computed on.
#
# A matrix is cut into tiles, which are numbered like words on a page: along the first row of tiles,
# then along the second. Here is one of 70 × 100.

# %%
km.views.tiles((70, 100))

# %% [markdown]
# Neither 70 nor 100 is a multiple of 32, and there is no such thing as part of a tile. So the host
# adds zeros below and to the right until both sides are multiples of 32. They are called
# **padding**.
#
# `session.tensor(array, format, "tile")` copies an array to the card in this way, and gives you a
# *tensor*, whose `read()` copies it back. The format here is `"bfloat16"`, which spends two bytes
# on a number ([lesson 12](12_number_formats.ipynb)). We open the session without `with`, so that it
# lasts from cell to cell.

# %%
session = km.Session()
ragged = session.tensor(boat(70, 100), "bfloat16", "tile")

print("shape on the card:", ragged.shape)
km.views.matrices({"what we sent": boat(70, 100), "what comes back": ragged.read()})

# %% role="claims"
assert ragged.shape == (96, 128) and round(1 - 7000 / (96 * 128), 2) == 0.43

# %% [markdown]
# The padding comes back too; `ragged.read()[:70, :100]` removes it. It is 43% of this small matrix,
# and the card moves and multiplies those zeros like any other number. An edge of the matrix that
# needs padding is called *ragged*.
#
# With 4 tiles in each row of tiles, the number at row 40, column 70 lies in tile row 40 // 32 = 1
# and tile column 70 // 32 = 2. That is tile 1 × 4 + 2 = 6. Inside it, the number is at row
# 40 % 32 = 8, column 70 % 32 = 6.
#
# ## Inside a tile
#
# Let us look at the order within a tile. We make one in which each number shows its own place, so
# that 315 stands at row 3, column 15. The format `"uint16"` keeps such whole numbers exactly, in
# two bytes each.
#
# `labelled.read()` would put everything back in NumPy's order. `session.read` does not: it gives a
# list, with the bytes of each tensor just as the card holds them. NumPy's `view` then takes those
# bytes two at a time, as numbers.

# %%
row, column = np.indices((32, 32))
labelled = session.tensor(100 * row + column, "uint16", "tile")

(raw,) = session.read(labelled)
in_memory = raw.view(np.uint16).ravel()
print(in_memory[:36])

# %% [markdown]
# Half of row 0, and then half of row 1. Where did column 16 go?

# %%
for label in (16, 1600, 1616):
    place = in_memory.tolist().index(label)
    print(f"row {label // 100:2}, column {label % 100:2} is number {place} in memory")

# %% role="claims"
assert [in_memory.tolist().index(n) for n in (16, 1600, 1616, 320)] == [256, 512, 768, 308]

# %% [markdown]
# A tile is stored as four **faces**, which are squares of 16 × 16, since the hardware works through
# a tile 16 numbers across. The faces come in the order top left, top right, bottom left, bottom
# right, and each is stored row after row.

# %%
km.views.tile(show="faces")

# %% [markdown]
# To find row 3, column 20, then, take three steps. It is in the top right face, which has one face
# of 256 numbers before it. Inside that face it has 3 whole rows of 16 before it. And in its own row
# it has 20 − 16 = 4 before it. That makes 256 + 48 + 4 = 308 numbers, or 616 bytes in bfloat16. A
# whole bfloat16 tile is 2,048 bytes, a figure that you will meet often.
#
# Choose a place, work out its offset in bytes, and then look. What does one step to the right cost
# at column 15? And one step down, at row 15?

# %%
km.views.explore(
    lambda row, column: km.views.tile(show="offsets", mark=(row, column)),
    row=range(32),
    column=range(32),
)

# %% [markdown]
# ## A mistake on purpose
#
# Suppose that you forget the faces, and take a tile's 1,024 numbers for 32 rows of 32.

# %%
small = session.tensor(boat(32, 32), "uint16", "tile")
(raw,) = session.read(small)

km.views.matrices({"the tile": small.read(), "read as rows": raw.view(np.uint16).reshape(32, 32)})

# %% [markdown]
# There is no error message, and there cannot be one: every number is present, and the bytes do not
# say what order they are in. Learn to recognise the picture instead. Each row of the wrong picture
# is two half-rows side by side, so everything is half as wide and appears twice.
#
# Converting to the card's order is called **tilizing**, and converting back is *untilizing*.
# `session.tensor` and `tensor.read` do both for you, and the card's arithmetic expects this order.
# You need the details whenever a kernel looks at single numbers, or a result looks like the picture
# on the right.
#
# ## Exercises
#
# Here the sizes are parameters: a tile is `side` × `side`, a face is `face` × `face`, and `face`
# divides `side`. A tile may then have more than four faces. They go along the top row of faces
# first, just as tiles do in a matrix.
#
# ### Exercise 1 · Predict: tiles and padding
#
# Give the number of tiles that a matrix needs, and the number of zeros added as padding. For
# example, `tiles_and_padding(70, 100, 32)` is `(12, 5288)`.


# %% answer="tiles-count"
def tiles_and_padding(rows: int, columns: int, side: int) -> tuple[int, int]:
    # BEGIN SOLUTION
    down = (rows + side - 1) // side
    across = (columns + side - 1) // side
    return down * across, down * across * side * side - rows * columns
    # END SOLUTION


# %% points=1
check("tiles-count", tiles_and_padding)

# %% [markdown] role="hints"
# 1. Count tiles down and across separately. With a side of 32, 64 rows need 2 and 65 need 3.
# 2. `(n + side - 1) // side` divides and rounds up. Whatever the tiles hold beyond the matrix's own
#    numbers is padding.

# %% [markdown]
# ### Exercise 2 · Write: where is my number?
#
# Give the offset in bytes, from the start of a tile, of the number at `row` and `column`. Each
# number takes `item_bytes`. So `byte_offset(3, 20, 32, 16, 2)` is 616.


# %% answer="tiles-offset"
def byte_offset(row: int, column: int, side: int, face: int, item_bytes: int) -> int:
    # BEGIN SOLUTION
    faces_before = row // face * (side // face) + column // face
    in_face = row % face * face + column % face
    return (faces_before * face * face + in_face) * item_bytes
    # END SOLUTION


# %% points=2
check("tiles-offset", byte_offset)

# %% [markdown] role="hints"
# 1. `//` tells you which face, and `%` tells you where in it.
# 2. A row of faces has `side // face` of them, which is not always 2.
# 3. Count the numbers in earlier faces, in earlier rows of this face, and earlier in this row. Turn
#    numbers into bytes last.

# %% [markdown]
# ### Exercise 3 · Write: tilize
#
# Give all the numbers of a matrix, as a flat list or array, in the order in which the card would
# store them. The matrix's sides are multiples of `side`, so there is no padding to add.


# %% answer="tiles-tilize"
def tilize(matrix: np.ndarray, side: int, face: int) -> list:
    # BEGIN SOLUTION
    flat = []
    for top in range(0, matrix.shape[0], side):
        for left in range(0, matrix.shape[1], side):
            for y in range(top, top + side, face):
                for x in range(left, left + side, face):
                    flat.extend(matrix[y : y + face, x : x + face].ravel())
    return flat
    # END SOLUTION


# %% points=2
check("tiles-tilize", tilize)

# %% [markdown] role="hints"
# 1. `matrix[y : y + face, x : x + face].ravel()` is one face, row after row.
# 2. Visit the top left corner of every face in the right order. Two loops choose the tile, and two
#    more inside them choose the face.

# %% [markdown]
# ### Exercise 4 · Repair: untilize
#
# NumPy can go back without a loop. `reshape` gives the flat list six axes, in the order in which it
# was stored; `transpose` puts those axes into another order; and a last `reshape` merges them into
# rows and columns. For instance, `transpose(2, 0, 1)` puts the old axis 2 first, then 0, then 1. A
# merge counts like the digits of a number, with the last axis changing fastest. The order given to
# `transpose` here is wrong.


# %% answer="tiles-untilize"
def untilize(flat: np.ndarray, rows: int, columns: int, side: int, face: int) -> np.ndarray:
    faces = side // face
    # Axes: 0 tile row, 1 tile column, 2 face row, 3 face column, 4 row in face, 5 column in face.
    as_stored = flat.reshape(rows // side, columns // side, faces, faces, face, face)
    # BEGIN SOLUTION
    return as_stored.transpose(0, 2, 4, 1, 3, 5).reshape(rows, columns)
    # STARTER
    # return as_stored.transpose(0, 2, 1, 3, 4, 5).reshape(rows, columns)
    # END SOLUTION


# %% points=1
check("tiles-untilize", untilize)

# %% [markdown] role="hints"
# 1. Which three axes together say which row of the matrix a number is in?
# 2. Those three must come first, from the coarsest to the finest, and then the three for the column.

# %% [markdown]
# ## Common mistakes
#
# - **Counting tiles with `//`.** It rounds down, and the ragged edge is lost.
# - **Using the matrix's width where the width in tiles is meant.** Give the two different names.
# - **Comparing a result with its padding still on.** The shapes differ; trim first.
#
# ## On a real card
#
# These are the card's bytes, in the card's order. Tiles and faces are Tenstorrent's design, and
# `session.tensor` is Komorebi's call. It is the host that adds the zeros. Other software for the
# same card may leave anything in the padding, and a kernel can fill it with something else, so look
# before you rely on it.

# %% [markdown] role="terms"
# ## New words
#
# - **tile**: a square of 32 × 32 numbers, the unit in which the card moves data and computes.
# - **face**: one of the four 16 × 16 quarters of a tile, which are stored one after another.
# - **padding**: the zeros added to make a matrix a whole number of tiles.
# - **tilize**: to put a matrix's numbers in the card's order: by tile, then by face, then by row.
#
# [Lesson 15](15_tensors_in_dram.ipynb) follows the tiles to where they are kept.
