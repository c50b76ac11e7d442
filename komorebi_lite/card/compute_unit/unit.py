"""What the parts of one core's compute unit share: registers, settings and a clock."""

from collections.abc import Callable

from komorebi_lite.card.chip.core import Core
from komorebi_lite.card.chip.cpu import Cpu, Given
from komorebi_lite.card.compute_unit.backlog import Backlog
from komorebi_lite.card.compute_unit.configuration import Configuration, SrcOrder
from komorebi_lite.card.compute_unit.pipeline import Pipeline
from komorebi_lite.card.compute_unit.registers import Registers
from komorebi_lite.numerics.matrix_unit import FIDELITIES


class ComputeUnit:
    def __init__(self, cpu: Cpu, core: Core, warn: Callable[[str], None]) -> None:
        self.cpu, self.core, self.warn = cpu, core, warn
        self.backlog = Backlog(cpu)
        self.settings = settings = core.program.compute
        full_sync = bool(settings["dst_full_sync_en"])
        self.phases = FIDELITIES[settings["math_fidelity"]]
        self.registers = Registers(cpu, self.phases, bool(settings["fp32_dest_acc_en"]), full_sync)
        self.pipeline = Pipeline(cpu, full_sync)
        self.configuration = Configuration(cpu)

    def start(self, first: Given, second: Given, out: Given, order: Given) -> None:
        cpu = self.cpu
        rings = [self.core.buffer(cpu, first), self.core.buffer(cpu, second)]
        if not isinstance(order, SrcOrder):
            raise cpu.fault("argument", f"order must be a km.SrcOrder, not {order!r}.")
        self.configuration.start(order)
        if order is SrcOrder.Reverse:
            rings.reverse()
        rings.append(self.core.buffer(cpu, out))
        for port, ring in zip(("srca", "srcb", "pack"), rings, strict=True):
            self.configuration.set_format(port, ring)
        # A card's narrow registers then hold float16, which has more digits than bfloat16.
        self.registers.wide |= rings[0].format == "float16"
        self.pipeline.configure("compute_kernel_hw_startup")

    def start_or_reconfigure(self, first: Given, second: Given, out: Given) -> None:
        if self.configuration.order is None:
            self.start(first, second, out, SrcOrder.Regular)
            # It comes from before SrcOrder, so a matmul may follow.
            self.configuration.sources_changed = True
        else:
            self.reconfigure("binary_op_init_common", srca=first, srcb=second)
            ring = self.core.buffer(self.cpu, out)
            self.backlog.pack(self.configuration.set_format, "pack", ring)

    def reconfigure(self, call: str, **buffers: Given) -> None:
        self.configuration.require_started(call)
        for port, index in buffers.items():
            self.configuration.set_format(port, self.core.buffer(self.cpu, index))
        self.configuration.sources_changed |= "srca" in buffers or "srcb" in buffers
        self.pipeline.configure(call)

    def set_up(
        self, unit: str, init: str, buffers: tuple[Given, ...] = (), *options: Given
    ) -> None:
        for index in buffers:
            self.core.buffer(self.cpu, index)
        self.configuration.set_up(unit, init, *options)
        self.pipeline.configure(init.partition("(")[0])

    def begin(self, unit: str, call: str, inits: list[str]) -> tuple[Given, ...]:
        """Check that the unit and the registers are ready, and give the init's options."""
        options = self.configuration.require(unit, call, inits).options
        self.registers.filling(call)
        if self.backlog.waits and unit == "matrix":
            self.backlog.resume_unpacker()
        return options

    def acquire(self) -> None:
        self.registers.acquire()
        self.pipeline.acquire()

    def commit(self) -> None:
        self.registers.commit()
        self.pipeline.commit()
        if self.backlog.packs:
            self.backlog.resume_packer()

    def wait(self) -> None:
        self.backlog.pack(self._take_registers, ready=self.registers.wait_can_end)

    def release(self) -> None:
        self.backlog.pack(self._release_registers)

    def _take_registers(self) -> None:
        self.registers.wait()
        self.pipeline.wait()

    def _release_registers(self) -> None:
        self.registers.release()
        self.pipeline.release()


class Part:
    """One part of the unit, with what it shares close at hand."""

    def __init__(self, unit: ComputeUnit) -> None:
        self._unit, self._cpu, self._core = unit, unit.cpu, unit.core
        self._registers, self._pipeline = unit.registers, unit.pipeline
        self._configuration = unit.configuration
