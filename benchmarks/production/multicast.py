"""ttnn's two-dimensional multicast matmul.

Each core makes one block of the product. The left column reads A and sends it along the rows, and
the top row reads B and the bias and sends them down the columns. The wheel has no host code: the
order of the words is read from each kernel, and the choice of blocks is ours.
"""

from typing import Any, NamedTuple

from benchmarks.production.hosting import (
    BUFFERS,
    MATMUL,
    TILE_BYTES,
    Array,
    Copies,
    Outcome,
    accessors,
    buffer,
    each_of,
    largest_divisor,
    on_card,
    operands,
    run,
    shipped,
    subblock,
    tiles,
)
from komorebi_lite import metal as ttnn
from komorebi_lite.card import grid

Core = ttnn.CoreCoord
A_MOVER, B_MOVER = ttnn.ReaderConfigDescriptor(), ttnn.WriterConfigDescriptor()
A_SEMAPHORES, B_SEMAPHORES = (0, 1), (2, 3)
"""The sender's, on which receivers say that they have room, and the receivers'."""
_DEEPEST_SLICE = 4
_SPARSITY_OFF = {"num_active": 0, "cb_sparsity": 6}


class Side(NamedTuple):
    """How one side of the product is cut, in tiles."""

    tiles: int
    block: int
    subblock: int

    @property
    def cores(self) -> int:
        return -(-self.tiles // self.block)

    @property
    def subblocks(self) -> int:
        return self.block // self.subblock

    def filled(self, place: int) -> tuple[int, int, int]:
        """Of that core's block: its real tiles, the subblocks with any, and those in the last."""
        real = min(self.block, self.tiles - place * self.block)
        whole, rest = divmod(real - 1, self.subblock)
        return real, whole + 1, rest + 1


class Plan(NamedTuple):
    m: Side
    n: Side
    kt: int
    deep: int
    """The tiles of K in a slice."""

    @property
    def slices(self) -> int:
        return self.kt // self.deep


def plan_for(m: int, k: int, n: int, registers: int = 8) -> Plan:
    """The smallest blocks that the grid allows, and so the most cores."""
    mt, kt, nt = map(tiles, (m, k, n))
    high, wide = -(-mt // grid.ROWS), -(-nt // grid.COLUMNS)
    h, w = subblock(high, wide, registers)
    return Plan(Side(mt, high, h), Side(nt, wide, w), kt, largest_divisor(kt, _DEEPEST_SLICE))


def matmul(
    a: Array,
    b: Array,
    bias: Array | None = None,
    *,
    config: ttnn.ComputeConfigDescriptor | None = None,
    packer_l1_acc: bool = True,
    plan: Plan | None = None,
    copies: Copies | None = None,
) -> Outcome:
    """a @ b, plus a row of biases, in bfloat16. With `packer_l1_acc`, slices are added in L1."""
    config = config or ttnn.ComputeConfigDescriptor()
    plan = plan or plan_for(len(a), *b.shape, registers=4 if config.fp32_dest_acc_en else 8)
    host = _Host(plan, a, b, bias, copies)
    kernels = [*host.a_movers(), *host.b_movers(), host.compute(config, packer_l1_acc)]
    cores = each_of(host.cores)
    semaphores = [
        ttnn.SemaphoreDescriptor(id=id, core_ranges=cores) for id in A_SEMAPHORES + B_SEMAPHORES
    ]
    program = ttnn.ProgramDescriptor(
        [it for it in kernels if it.core_ranges.num_cores()],
        semaphores,
        host.buffers(cores, config.fp32_dest_acc_en),
        "ttnn's multicast matmul",
    )
    return run([host.a, host.b, host.out], program)


class _Host:
    def __init__(
        self, plan: Plan, a: Array, b: Array, bias: Array | None, copies: Copies | None
    ) -> None:
        self.plan, self.copies, self.device = plan, copies, ttnn.open_device()
        self.a, self.b, self.out = operands(self.device, a, b)
        self.bias = None if bias is None else on_card(self.device, bias.reshape(1, b.shape[1]))
        self.last_k = a.shape[1] % ttnn.TILE_SIZE
        self.defines = {} if bias is None else {"FUSE_BIAS": 1}
        self.cores = list(ttnn.CoreRange((0, 0), (plan.n.cores - 1, plan.m.cores - 1)))

    def a_movers(self) -> list[ttnn.KernelDescriptor]:
        (m, n, kt, deep), slices = self.plan, self.plan.slices
        receivers, pages = n.cores - 1, m.block * deep
        sending = [
            *(1, kt, deep, m.block * kt, deep, m.block, pages, self.last_k, 0),
            *(False, 0, 0),  # Not sharded.
            *(slices, 1, 1, *A_SEMAPHORES, receivers, receivers, m.tiles * kt, 1, 1, False),
            *(0, 0, True, False, False),  # Not sparse, and fused with no collective.
            *accessors(self.a, self.a),
            0,
        ]
        senders = {
            Core(0, y): [
                *(self.a.address, y * m.block * kt),
                *self._rectangle(Core(1, y), Core(receivers, y), A_MOVER),
                *(m.filled(y)[0], 0),
            ]
            for y in range(m.cores)
        }
        receiving = [pages, slices, 1, 1, *A_SEMAPHORES, 1, False]
        others = {core: self._noc(Core(0, core.y)) for core in self.cores if core.x}
        return [
            self._mover("in0_sender_padding", A_MOVER, senders, sending, alone=not receivers),
            self._mover("in0_receiver", A_MOVER, others, receiving),
        ]

    def b_movers(self) -> list[ttnn.KernelDescriptor]:
        (m, n, kt, deep), slices = self.plan, self.plan.slices
        receivers, pages, nt = m.cores - 1, n.block * deep, n.tiles
        writing = [
            *(1, nt, n.subblock, m.subblock * nt, n.block, m.block * nt),
            *(n.subblock, m.subblock, n.subblock * m.subblock, m.tiles * nt),
        ]
        sending = [
            *(1, nt, deep * nt, n.block, n.block, deep, pages, slices, 1, 1),
            *(*B_SEMAPHORES, receivers, receivers, kt * nt, 1, True, 0, 0),
            *(*writing, 1, False, False, False),
            *accessors(self.b, self.b, self.out, self.bias or self.b),
        ]
        senders = {
            Core(x, 0): [
                *(self.b.address, x * n.block),
                *self._rectangle(Core(x, 1), Core(x, receivers), B_MOVER),
                *(0, self.out.address, x * n.block, n.filled(x)[0], *self._padding(Core(x, 0))),
                *(self.bias.address if self.bias else 0, x * n.block, 1),
            ]
            for x in range(n.cores)
        }
        receiving = [pages, slices, 1, 1, *B_SEMAPHORES, 1, *writing, n.block, False]
        others = {
            core: [
                *self._noc(Core(core.x, 0)),
                *(self.out.address, core.y * m.block * nt + core.x * n.block),
                *(m.subblocks, *self._padding(core), 1, 1),
            ]
            for core in self.cores
            if core.y
        }
        receiving += accessors(self.out)
        return [
            self._mover("in1_sender_writer_padding", B_MOVER, senders, sending, not receivers),
            self._mover("in1_receiver_writer_padding", B_MOVER, others, receiving),
        ]

    def compute(self, config: ttnn.ComputeConfigDescriptor, l1_acc: bool) -> ttnn.KernelDescriptor:
        (m, n, _, deep), slices = self.plan, self.plan.slices
        words = [
            *(deep, m.subblocks, m.block * deep, m.subblock * deep),
            *(n.subblocks, n.block * deep, n.block, slices, 1, 1),
            *(m.subblock, n.subblock, m.subblock * n.subblock, 1, m.block * n.block),
            *(False, False, False, True),  # Only the last is on: the bias is one row.
        ]
        # Without a bias the last slice is added in the registers, which leaves none for the packer
        # when there are only two.
        adds = l1_acc and slices > (1 if self.bias else 2)
        switches = {"PACKER_L1_ACC": adds, "FP32_DEST_ACC_EN": config.fp32_dest_acc_en}
        return shipped(
            f"{MATMUL}/compute/bmm_large_block_zm_fused_bias_activation",
            *(config, dict.fromkeys(self.cores, ()), self.copies),
            compile_time_args=words,
            named_compile_time_args=BUFFERS | {"bias_ntiles": n.block},
            defines=self.defines | {name: 1 for name, on in switches.items() if on},
        )

    def buffers(self, cores: ttnn.CoreRangeSet, wide_sums: bool) -> list[ttnn.CBDescriptor]:
        m, n, _, deep = self.plan
        out, sums, block = BUFFERS["cb_out"], BUFFERS["cb_intermed0"], m.block * n.block
        apart = [buffer(cores, block, out), buffer(cores, block, sums, format=ttnn.float32)]
        return [
            buffer(cores, 2 * m.block * deep, BUFFERS["cb_in0"]),
            buffer(cores, 2 * n.block * deep, BUFFERS["cb_in1"]),
            *(apart if wide_sums else [buffer(cores, block, out, sums)]),
            *([buffer(cores, n.block, BUFFERS["cb_bias"])] if self.bias else []),
        ]

    def _padding(self, core: Core) -> list[int]:
        """What a writer needs to leave out the tiles that are beyond the product's edges."""
        m, n = self.plan.m, self.plan.n
        (_, down, last_h), (_, across, last_w) = m.filled(core.y), n.filled(core.x)
        return [
            *(down, last_h, (m.subblocks - down) * m.subblock * n.block),
            *(n.subblocks, across, last_w, (n.subblock - last_w) * TILE_BYTES),
            (n.subblocks - across) * m.subblock * n.subblock,
        ]

    def _noc(self, core: Core) -> list[int]:
        return list(self.device.worker_core_from_logical_core(core))

    def _rectangle(self, first: Core, last: Core, mover: Any) -> list[int]:
        """Its corners in the direction of travel."""
        if mover.noc == ttnn.NOC.NOC_1:
            first, last = last, first
        return [*self._noc(first), *self._noc(last)]

    def _mover(
        self, name: str, config: Any, words: Any, fixed: list[int], alone: bool = False
    ) -> ttnn.KernelDescriptor:
        return shipped(
            f"{MATMUL}/dataflow/reader_bmm_tile_layout_{name}",
            *(config, words, self.copies),
            compile_time_args=fixed,
            named_compile_time_args=BUFFERS | _SPARSITY_OFF,
            defines=self.defines | ({"SKIP_MCAST": 1} if alone else {}),
        )
