"""Working kernels and hosts that lessons import and build on.

Students' notebooks import these modules by name, so the folder stays flat. Each is listed under
the part that first uses it.

Part 1. One core
    boat_tile   a picture the size of one tile
    pairs       feeds pairs of tiles to a compute kernel
    survey      times the memories and the NoC
    commands    a host for kernels that take words and give words
    host        a host that turns arrays into one array, under most of the other hosts
Part 2. Many cores
    mandelbrot  a picture whose dots take unequal work
Part 3. Data
    pictures    a picture in which a misplaced tile shows
    banks       a stopwatch for DRAM
    moving      moves tiles through one core
    maps        two tensors in and one out, on a group of cores
Part 4. Tiling
    matmul      the host that the part's matmuls share
    ladder      the running problem, and charts of each lesson's run
    naive       matmul, a tile at a time
    ragged      matmul of any size, with B transposed
    blocked     matmul, a block at a time
    grid        the blocked matmul on a rectangle of cores
    relay       a host for readers that pass tiles between cores
    multicast   the matmul whose strips leave DRAM once
Part 5. Other machines
    forum       a tiled product with a switch for each of a forum thread's bugs
    h200        products recorded on an NVIDIA H200
Part 6. Practice
    unfused     a layer as three programs
    layers      a layer as one
    rows        a host that sends a matrix through a strip at a time
    digits      handwritten digits, and a small network that learns them
    network     that network's first layer on the card, for experiments
"""
