"""The calls that all three kernels have: commands, buffers and scalar work."""

import difflib
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from komorebi_lite.card import costs
from komorebi_lite.card.chip.buffers import CircularBuffer
from komorebi_lite.card.chip.core import Core
from komorebi_lite.card.chip.cpu import Cpu, Wait
from komorebi_lite.card.chip.l1_view import L1View, ScalarPort
from komorebi_lite.card.host.command_loop import Command, Dispatcher, Job
from komorebi_lite.engine.faults import KernelFault, Unsupported, counted
from komorebi_lite.engine.sites import Site
from komorebi_lite.numerics.formats import FORMATS

BufferCall = Callable[[str, int, int, int | None], int]

NOT_EMULATED = {
    "ports": "emit arrive reduce_arrive reduce_emit reduce_result Arrival slot_page group_of",
    "Broadcast": "Broadcast broadcast_receive broadcast_done broadcast_end broadcast_args",
    "Movement": "Movement Stream move BufferPair Pattern",
}


def refuse_if_not_emulated(name: str) -> None:
    for feature, names in NOT_EMULATED.items():
        if name in names.split():
            raise Unsupported(
                f"{name} belongs to Komorebi's {feature}, which this emulator does not have. "
                "Your program may well be right. Semaphores, multicast, and a reader and a writer "
                "can do the same work."
            )


class NoSuchCall(KernelFault, AttributeError):
    """A kernel asked for a call that its CPU does not have."""


class Kernel:
    """What a kernel function is handed. Its methods are the calls that its CPU can make."""

    roles: ClassVar[dict[str, type["Kernel"]]] = {}

    def __init_subclass__(cls, role: str = "") -> None:
        if role:
            cls.roles[role] = cls

    def __init__(self, cpu: Cpu, core: Core, dispatcher: Dispatcher) -> None:
        self._cpu = cpu
        cpu.locate = dispatcher.machine.locators[cpu.actor]
        self._core = core
        self._rings = core.buffers
        self._dispatcher = dispatcher
        self._machine = dispatcher.machine
        self._counters = dispatcher.machine.trace.counters
        self._port = ScalarPort(cpu, core)
        self._pay_for_buffer_call: BufferCall = cpu.buffer_call

    def __repr__(self) -> str:
        return f"<the {self._cpu.actor} of core {self._cpu.core}>"

    def commands(self) -> Iterator[Command]:
        """Each command whose group holds this core, oldest first, until the run is stopped."""
        cpu = self._enter()
        site = cpu.site
        if cpu.job is not None:
            raise cpu.fault(
                "command-loop",
                "asks for commands again before it has finished the one that it has.",
                advice="A kernel has one `for command in core.commands():` loop, and no `break`.",
            )
        while True:
            while not cpu.inbox:
                if self._machine.stopping:
                    return
                cpu.block(Wait("next"))
            job = cpu.job = cpu.inbox.pop(0)
            cpu.knowledge.learn(job.stamp)
            cpu.polled.clear()
            cpu.wait_until(job.launched_at + costs.COMMAND_DELIVERY, "next")
            cpu.work(costs.COMMAND_FETCH, "command", None, job.handle)
            yield job.command
            cpu.site = site
            self._end_command(job)
            cpu.job = None

    def me(self) -> int:
        """This core's number, 0 to 119."""
        return self._cpu.core

    def arg(self, index: int) -> int:
        """One of the words that the program's `args` function gives this kernel on this core."""
        cpu, for_core = self._enter(), self._machine.program.args
        lists = for_core(cpu.core) if for_core else ((), (), ())
        return self._word(lists[("reader", "writer", "compute").index(cpu.actor)], index, "args")

    def get_compile_time_arg_val(self, index: int) -> int:
        """One of this kernel's words in the program's `compile_args`."""
        words = self._machine.program.compile_args[self._enter().actor]
        return self._word(words, index, "compile_args")

    def spin(self, cycles: int) -> None:
        """Stand for scalar work of that many cycles. Python's own arithmetic costs none."""
        cpu = self._enter()
        cpu.work(cpu.whole(cycles, "a number of cycles"), "spin")

    def l1(self, address: int, dtype: Any = "uint32", count: int = 1) -> L1View:
        """A view of `count` numbers in this core's L1. Each element touched costs cycles."""
        cpu = self._enter()
        address, count = cpu.whole(address, "an L1 address"), cpu.whole(count, "a count")
        return L1View(self._port, address, dtype, count)

    def invalidate_l1_cache(self) -> None:
        """A fence: later loads see what the NoC has written."""
        cpu = self._enter()
        cpu.polled.clear()
        cpu.work(costs.FENCE, "invalidate_l1_cache")

    def get_tile_size(self, buffer: int) -> int:
        """The bytes of one tile in the buffer's format."""
        return FORMATS[self._buffer(buffer).format].tile_bytes

    def cb_reserve_back(self, buffer: int, pages: int) -> None:
        """Wait until that many pages at the back are free. Reserving again does not add up."""
        cpu, ring, pages = self._enter_buffer_call(buffer, pages)
        self._pay_for_buffer_call("cb_reserve_back", ring.index, pages, ring.reserve(cpu, pages))

    def cb_push_back(self, buffer: int, pages: int) -> None:
        """Hand that many reserved pages to the consumer."""
        cpu, ring, pages = self._enter_buffer_call(buffer, pages)
        ring.push(cpu, pages, self._pay_for_buffer_call("cb_push_back", ring.index, pages, None))

    def cb_wait_front(self, buffer: int, pages: int) -> None:
        """Wait until that many pages at the front are full. They stay there until popped."""
        cpu, ring, pages = self._enter_buffer_call(buffer, pages)
        self._pay_for_buffer_call("cb_wait_front", ring.index, pages, ring.wait(cpu, pages))

    def cb_pop_front(self, buffer: int, pages: int) -> None:
        """Give that many pages at the front back to the producer."""
        cpu, ring, pages = self._enter_buffer_call(buffer, pages)
        ring.pop(cpu, pages, self._pay_for_buffer_call("cb_pop_front", ring.index, pages, None))

    def _no_such_call(self, name: str, site: Site | None) -> NoSuchCall:
        """The error for a missing method. `__getattr__` would slow down all those that exist."""
        refuse_if_not_emulated(name)
        if owners := [role for role, kind in self.roles.items() if hasattr(kind, name)]:
            advice = f"That call belongs to the {' and the '.join(owners)}."
        else:
            close = difflib.get_close_matches(name, dir(type(self)), 1)
            advice = f"Did you mean {close[0]}?" if close else ""
        return NoSuchCall(
            f"Core {self._cpu.core}: the {self._cpu.actor} kernel has no call {name}.",
            rule="no-such-call",
            lines=[(self._cpu.actor, site)],
            advice=advice,
        )

    def _enter(self) -> Cpu:
        """Begin a call: note the line that made it."""
        cpu = self._cpu
        cpu.site = cpu.locate()
        if cpu.engine.running is not cpu:
            raise self._foreign_call()
        return cpu

    def _enter_buffer_call(self, index: int, pages: int) -> tuple[Cpu, CircularBuffer, int]:
        """`_enter`, and the checks on both arguments. Half of all calls come this way."""
        cpu = self._cpu
        cpu.site = cpu.locate()
        ring = self._rings.get(index) if type(index) is int else None
        if ring and type(pages) is int and pages >= 0 and cpu.engine.running is cpu:
            return cpu, ring, pages
        return self._enter(), self._core.buffer(cpu, index), cpu.whole(pages, "a number of pages")

    def _foreign_call(self) -> KernelFault:
        return self._cpu.fault(
            "foreign-call",
            "was called from outside its own kernel.",
            advice="Each kernel can use only the object that it was handed, while it runs.",
        )

    def _buffer(self, index: int) -> CircularBuffer:
        return self._core.buffer(self._enter(), index)

    def _word(self, words: Any, index: int, kind: str) -> int:
        cpu = self._cpu
        if cpu.whole(index, "an index") >= len(words):
            raise cpu.fault(
                "no-argument",
                f"reads word {index} of its {kind}, but was given {counted(len(words), 'word')}.",
                "it gets whatever was left in that place.",
            )
        return int(words[index])

    def _timed(self, call: str, buffer: int, pages: int, times: int = 1) -> bool:
        """Komorebi's form of a wait, which gives up at the run's limit and ends the core."""
        cpu, began = self._cpu, self._cpu.now
        getattr(self, call)(buffer, pages)
        if cpu.now - began > self._machine.wait_limit_cycles * times:
            cpu.gave_up = True
            while True:
                cpu.block(Wait(call, self._core.buffers[buffer], pages))
        return True

    def _end_command(self, job: Job) -> None:
        """Tell the writer, which reports for the core."""
        cpu = self._cpu
        cpu.sync()
        job.bodies_left[cpu.core] -= 1
        job.bodies_done.setdefault(cpu.core, []).append((cpu.now, cpu.knowledge.publish()))
        writer = self._core.cpus["writer"]
        if writer.waiting_for and writer.waiting_for.call == "cdone":
            writer.wake(cpu.now)

    def _end_kernel(self) -> None:
        """What a role checks when its function returns."""
