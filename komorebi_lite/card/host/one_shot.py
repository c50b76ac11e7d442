"""tt-metal's launch: each kernel runs once, and the program ends when all have returned."""

from collections.abc import Callable, Iterator
from functools import partial

from komorebi_lite.card import costs
from komorebi_lite.card.chip.cpu import Cpu, Wait
from komorebi_lite.card.chip.machine import Machine
from komorebi_lite.card.commands import Command
from komorebi_lite.card.host.command_loop import EntryPoints, Job
from komorebi_lite.card.roles.base import Kernel
from komorebi_lite.card.roles.running import KernelFunction, start_kernel
from komorebi_lite.engine.faults import KernelFault


class OneShot:
    """It takes one job, whose delivery and report cost what a command's do."""

    def __init__(self, machine: Machine, entry_points: EntryPoints) -> None:
        self.in_flight: list[Job] = []
        self._machine, self._entry_points = machine, entry_points
        self._returned: list[Cpu] = []

    def submit(self, job: Job) -> None:
        job.launched_at = job.submitted_at
        self.in_flight.append(job)
        for core in map(self._machine.core, job.cores):
            for role, function in self._entry_points(core.program).items():
                start_kernel(partial(self._run, job, function), role, core, self._machine, self)
                job.bodies_left[core.number] = len(core.cpus)

    def stop(self) -> None:
        for cpu in self._returned:
            cpu.wake(cpu.now)

    def commands(self, cpu: Cpu, finish: Callable[[], None]) -> Iterator[Command]:
        raise _is_komorebis(cpu, "loops over commands")

    def set_result(self, cpu: Cpu, word: int) -> None:
        raise _is_komorebis(cpu, "sets a command's result")

    def _run(self, job: Job, function: KernelFunction, kernel: Kernel) -> None:
        cpu = kernel._cpu
        cpu.wait_until(job.launched_at + costs.COMMAND_DELIVERY, "next")
        cpu.work(costs.COMMAND_FETCH, "command", None, job.handle)
        function(kernel)
        if cpu.gave_up:
            cpu.halt()
        kernel._return_early()
        cpu.sync()
        self._returned.append(cpu)
        job.last_report_at = max(job.last_report_at, cpu.now)
        job.bodies_left[cpu.core] -= 1
        if not job.bodies_left[cpu.core]:
            del job.bodies_left[cpu.core]
        if not job.bodies_left:
            self._machine.engine.at(job.end, partial(self._finish, job))
        # It stays, so that a deadlock's explanation can tell it from one that ended too early.
        cpu.block(Wait("returned"))

    def _finish(self, job: Job) -> None:
        job.conclude(self._machine.trace, None)
        self.in_flight.clear()
        self._machine.engine.pause()


def _is_komorebis(cpu: Cpu, does: str) -> KernelFault:
    return cpu.fault(
        "command-loop",
        f"{does}, as a Komorebi kernel does, but was launched in tt-metal's way.",
        advice="Here a kernel runs once and returns, and reads its words with get_arg_val.",
    )
