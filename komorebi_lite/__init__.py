"""An emulator of a Tenstorrent-style card, with the Komorebi framework's interface."""

from importlib import import_module
from typing import Any

# First, so that the imports below can find machine code.
import komorebi_lite.native  # noqa: F401

# isort: split
from komorebi_lite.card.commands import Command
from komorebi_lite.card.compute_unit.configuration import (
    BroadcastType,
    PoolType,
    ReduceDim,
    SrcOrder,
)
from komorebi_lite.card.compute_unit.vector import float_bits
from komorebi_lite.card.grid import Partition, noc_xy, partition
from komorebi_lite.card.host.recording import recording
from komorebi_lite.card.host.run import Run
from komorebi_lite.card.host.session import Session
from komorebi_lite.card.program import Buffer, BufferPair, KernelInstructionError, Program
from komorebi_lite.card.roles.compute import Compute
from komorebi_lite.card.roles.movers import Reader, Writer
from komorebi_lite.card.tensor import Tensor
from komorebi_lite.card.trace import CardTrace, Event
from komorebi_lite.engine.faults import (
    CommandTimeout,
    KernelFailed,
    KernelFault,
    KernelWarning,
    KomorebiError,
    L1BudgetError,
    ProgramError,
    Unsupported,
    WaitTimeout,
)
from komorebi_lite.library.broadcast import (
    Broadcast,
    broadcast_done,
    broadcast_end,
    broadcast_receive,
)
from komorebi_lite.library.movement import MOVE_READ, MOVE_WRITE, Movement, Pattern, Stream
from komorebi_lite.library.ports import (
    BEHIND_PORT,
    REDUCE_OWNER,
    REDUCE_TREE,
    Arrival,
    Group,
    arrive,
    emit,
    group_of,
    reduce,
    reduce_arrive,
    reduce_emit,
    reduce_result,
    slot_page,
)

__all__ = [
    "BufferPair",
    "Broadcast",
    "broadcast_done",
    "broadcast_end",
    "broadcast_receive",
    "MOVE_READ",
    "MOVE_WRITE",
    "Movement",
    "Pattern",
    "Stream",
    "BEHIND_PORT",
    "REDUCE_OWNER",
    "REDUCE_TREE",
    "Arrival",
    "Group",
    "arrive",
    "emit",
    "group_of",
    "reduce",
    "reduce_arrive",
    "reduce_emit",
    "reduce_result",
    "slot_page",
    "BroadcastType",
    "Buffer",
    "CardTrace",
    "Command",
    "CommandTimeout",
    "Compute",
    "Event",
    "KernelFailed",
    "KernelFault",
    "KernelInstructionError",
    "KernelWarning",
    "KomorebiError",
    "L1BudgetError",
    "Partition",
    "PoolType",
    "Program",
    "ProgramError",
    "Reader",
    "ReduceDim",
    "Run",
    "Session",
    "SrcOrder",
    "Tensor",
    "Unsupported",
    "WaitTimeout",
    "Writer",
    "float_bits",
    "noc_xy",
    "partition",
    "recording",
]

# Loaded on first use, so that importing the emulator stays quick.
_LAZY_MODULES = ("views", "tensor_core", "workgroups", "cube", "layout", "abi", "metal")


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
