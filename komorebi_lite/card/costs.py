"""Every cost in the model, in cycles at 1,350 MHz unless its name says otherwise.

Each stands for one cause; docs/timing.md compares their sum with a real card.
Overlap and contention are not here: they come from the queues.
"""

from typing import Final

# The host. A thousand trivial commands take 6 ms awaited together and 131 ms awaited one by one.
HOST_SUBMIT: Final = 8_100
HOST_WAIT: Final = 166_000

# A command. An empty one takes 1.6-1.7 us on one core and 1.8-2.0 us on 2 to 120.
COMMAND_DELIVERY: Final = 1_100
COMMAND_REPORT: Final = 1_060
COMMAND_FETCH: Final = 40
GROUP_GATHER: Final = 230
GROUP_GATHER_PER_CORE: Final = 2

# Scalar code. Estimates, from a volatile counter's 8 cycles a turn.
L1_ACCESS: Final = 8
FENCE: Final = 2
BUFFER_CALL: Final = 8
SEMAPHORE_CALL: Final = 8

# The NoC. An acknowledged 64-byte write takes 229 cycles round a row's 17 hops and 186 round a
# column's 12; 118 cores incrementing one word take 12 cycles each.
NOC_ISSUE: Final = 30
NOC_HOP: Final = 9
NOC_ENDPOINTS: Final = 40
NOC_BARRIER: Final = 8
NOC_BYTES_PER_CYCLE: Final = 61
NOC_PACKET_BYTES: Final = 16_384
ATOMIC: Final = 12
ATOMIC_LATENCY: Final = 24
# On top of the round trip that reserves a multicast's path.
MULTICAST_SETUP: Final = 52
# A multicast moves in step on all the branches of its path, and so is slower than a write.
MULTICAST_BYTES_PER_CYCLE: Final = 22
# A router's buffers hide so many cycles of a hold-up from the links ahead. A transfer held up for
# longer than the second figure has not yet entered the NoC, so others pass it.
ROUTER_BUFFER: Final = 100
LONGEST_HOLD: Final = 900
# Writes all travel in one virtual channel, so one that is held up blocks those behind it. A link
# on which two cores' writes meet takes this much longer over each.
WRITE_BLOCKING_PERCENT: Final = 38

# DRAM. One bank gives 63 GB/s. One core streaming 2,048-byte pages pays about 700 cycles a
# barrier when reading and 270 when writing, and about 40 a page. A write is acknowledged as soon as
# the bank has taken it.
BANK_BYTES_PER_CYCLE: Final = 47
DRAM_READ_LATENCY: Final = 290
DRAM_ISSUE: Final = 40

# Compute. A tile product is 16 cycles a phase, an element-wise operation 8; the overheads are what
# is left of the measured cycles per product in blocks of 1x1x1, 1x1x4 and 2x2x4.
MATMUL_PHASE: Final = 16
ELEMENTWISE_PHASE: Final = 8
MATH_CALL: Final = 3
REGISTER_HANDOVER: Final = 22
UNPACK_BYTES_PER_CYCLE: Final = 64
# Only a matmul unpacks a tile in one go. Other calls hand it over face by face.
UNPACK_BY_FACES: Final = 13
PACK_BYTES_PER_CYCLE: Final = 64
PACK_CALL: Final = 1
COMPUTE_BUFFER_CALL: Final = 13
COPY: Final = 16
TRANSPOSE: Final = 32
REDUCE: Final = 64
INIT: Final = 40

# The vector unit, per tile. Measured: add, mul, max, recip, rsqrt, exp, sigmoid, silu, tanh.
# The others are estimates from the nearest of those.
VECTOR: Final = {
    "add": 167,
    "sub": 167,
    "mul": 167,
    "div": 450,
    "max": 228,
    "fill": 70,
    "relu": 130,
    "negative": 100,
    "abs": 100,
    "square": 130,
    "recip": 368,
    "sqrt": 600,
    "rsqrt": 655,
    "exp": 990,
    "log": 990,
    "sigmoid": 1_375,
    "silu": 1_498,
    "gelu": 1_498,
    "tanh": 2_454,
}
