"""Every cost in the model, in cycles at 1,350 MHz unless its name says otherwise.

Each stands for one cause; docs/timing.md compares their sum with a real card.
Overlap and contention are not here: they come from the queues.
"""

# The host. A thousand trivial commands take 6 ms awaited together and 131 ms awaited one by one.
HOST_SUBMIT = 8_100
HOST_WAIT = 166_000

# A command. An empty one takes 1.6-1.7 us on one core and 1.8-2.0 us on 2 to 120.
COMMAND_DELIVERY = 1_100
COMMAND_REPORT = 1_060
COMMAND_FETCH = 40
GROUP_GATHER = 230
GROUP_GATHER_PER_CORE = 2

# Scalar code. Estimates, from a volatile counter's 8 cycles a turn.
L1_ACCESS = 8
FENCE = 2
BUFFER_CALL = 8
SEMAPHORE_CALL = 8

# The NoC. An acknowledged 64-byte write takes 229 cycles round a row's 17 hops and 186 round a
# column's 12; 118 cores incrementing one word take 12 cycles each.
NOC_ISSUE = 30
NOC_HOP = 9
NOC_ENDPOINTS = 40
NOC_BARRIER = 8
NOC_BYTES_PER_CYCLE = 61
NOC_PACKET_BYTES = 16_384
ATOMIC = 12
ATOMIC_LATENCY = 24
# On top of the round trip that reserves a multicast's path.
MULTICAST_SETUP = 52
# A multicast moves in step on all the branches of its path, and so is slower than a write.
MULTICAST_BYTES_PER_CYCLE = 22
# A router's buffers hide so many cycles of a hold-up from the links ahead. A transfer held up for
# longer than the second figure has not yet entered the NoC, so others pass it.
ROUTER_BUFFER = 100
LONGEST_HOLD = 900
# Writes all travel in one virtual channel, so one that is held up blocks those behind it. A link
# on which two cores' writes meet takes this much longer over each.
WRITE_BLOCKING_PERCENT = 38

# DRAM. One bank gives 63 GB/s. One core streaming 2,048-byte pages pays about 700 cycles a
# barrier when reading and 270 when writing, and about 40 a page. A write is acknowledged as soon as
# the bank has taken it.
BANK_BYTES_PER_CYCLE = 47
DRAM_READ_LATENCY = 290
DRAM_ISSUE = 40

# Compute. A tile product is 16 cycles a phase, an element-wise operation 8; the overheads are what
# is left of the measured cycles per product in blocks of 1x1x1, 1x1x4 and 2x2x4.
MATMUL_PHASE = 16
ELEMENTWISE_PHASE = 8
MATH_CALL = 3
REGISTER_HANDOVER = 22
UNPACK_BYTES_PER_CYCLE = 64
# Only a matmul unpacks a tile in one go. Other calls hand it over face by face.
UNPACK_BY_FACES = 13
PACK_BYTES_PER_CYCLE = 64
PACK_CALL = 1
COMPUTE_BUFFER_CALL = 13
COPY = 16
TRANSPOSE = 32
REDUCE = 64
INIT = 40

# The vector unit, per tile. Measured: add, mul, max, recip, rsqrt, exp, sigmoid, silu, tanh.
# The others are estimates from the nearest of those.
VECTOR = {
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
