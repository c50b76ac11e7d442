"""Whose turn it is, and which earlier turns are certain to come before it.

Groups run one after another. A group's items run in row order, each up to its next barrier: that
stretch is a turn, and the turns between two barriers are a phase. A device promises none of this
order, so a race is judged only by whether a barrier lies between two turns.
"""

import sys
from types import CodeType

from komorebi_lite.engine.faults import KernelFault
from komorebi_lite.engine.scheduler import Task
from komorebi_lite.engine.sites import Site
from komorebi_lite.engine.trace import Trace
from komorebi_lite.workgroups.shapes import Index

Touch = tuple[int, str, CodeType, int]
"""One access: its turn, its item, and the code and bytecode offset that made it. Finding the line
costs more than the access, so that is left until a message needs it."""


def site_of(touch: Touch) -> Site:
    _, _, code, offset = touch
    line = next(line for start, end, line in code.co_lines() if start <= offset < end)
    return code.co_filename, line or code.co_firstlineno


class Turns:
    task: Task
    """The item now running."""

    def __init__(self, trace: Trace, stop_at_fault: bool) -> None:
        self.trace = trace
        self.stop_at_fault = stop_at_fault
        self.tracing = True
        self.turn = self.phase_start = self.group_start = 0
        self.faults: dict[str, KernelFault] = {}
        """The first fault of each kind."""

    def begin_group(self) -> None:
        self.begin_phase()
        self.group_start = self.phase_start

    def begin_phase(self) -> None:
        self.phase_start = self.turn + 1

    def begin_turn(self, task: Task) -> None:
        self.turn += 1
        self.task = task

    def touch(self, call: str, name: str, index: Index) -> Touch:
        """Note an access by the running item, whose kernel is three frames up."""
        task, frame = self.task, sys._getframe(3)
        if self.tracing:
            task.site = frame.f_code.co_filename, frame.f_lineno
            task.work(1, call, (name, index))
            self.tracing = not self.trace.dropped
        return self.turn, task.actor, frame.f_code, frame.f_lasti

    def has_passed_a_barrier(self) -> bool:
        return self.phase_start > self.group_start

    def in_another_group(self, touch: Touch) -> bool:
        return touch[0] < self.group_start

    def unordered(self, touch: Touch) -> bool:
        """Whether a device might let that access come after the running item's."""
        return touch[0] < self.group_start or self.phase_start <= touch[0] < self.turn

    def is_over(self, touch: Touch) -> bool:
        """Whether a barrier of this group has been passed since that access."""
        return self.group_start <= touch[0] < self.phase_start

    def report(self, fault: KernelFault, subject: object) -> None:
        self.trace.counters[fault.rule, self.task.core, subject] += 1
        self.faults.setdefault(fault.rule, fault)
        # An unwritten read waits for the end of its phase. If the write turns up by then, the
        # mistake is a missing barrier, and the message can quote both lines.
        if self.stop_at_fault and fault.rule != "unwritten":
            raise fault

    def end_phase(self) -> None:
        if self.stop_at_fault and "unwritten" in self.faults:
            raise self.faults["unwritten"] from None
