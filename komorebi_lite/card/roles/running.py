"""Running a kernel's function on one of a core's CPUs."""

import difflib
import inspect
import re
from collections.abc import Callable
from typing import Any

from komorebi_lite.card.chip.core import Core
from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.card.chip.machine import Machine
from komorebi_lite.card.commands import Command
from komorebi_lite.card.roles.base import Kernel
from komorebi_lite.card.roles.compute import Compute
from komorebi_lite.card.roles.launch import Launch
from komorebi_lite.card.roles.movers import Reader, Writer
from komorebi_lite.engine.faults import KernelFault
from komorebi_lite.engine.sites import Site, sites_of

KernelFunction = Callable[[Any], object]

ROLE_OBJECTS: dict[str, type[Kernel]] = {"compute": Compute, "reader": Reader, "writer": Writer}


class NoSuchCall(KernelFault, AttributeError):
    """A kernel asked for a call that its CPU does not have."""


def start_kernel(
    function: KernelFunction, role: str, core: Core, machine: Machine, launch: Launch
) -> None:
    """Give the core that CPU, which calls the function when its turn comes."""

    def run() -> None:
        kernel = ROLE_OBJECTS[role](cpu, core, machine, launch)
        try:
            function(kernel)
        except KernelFault:
            # What a kernel does after it has ignored a wait's False is not the cause.
            if not cpu.gave_up:
                raise
        except AttributeError as error:
            # `__getattr__` could say this too, but would slow down every call that exists.
            if error.obj is not kernel or not error.name:
                raise
            frames = error.__traceback__
            site = [None, *sites_of(frames)][-1]
            raise _no_such_call(cpu, error.name, site).with_traceback(frames) from None
        except NameError as error:
            if error.name and hasattr(kernel, error.name):
                error.add_note(f"That call belongs to the core: write core.{error.name}(...).")
            elif error.name and cpu.command and hasattr(cpu.command, error.name):
                error.add_note(f"If you mean the command's, write command.{error.name}.")
            raise
        except TypeError as error:
            if note := _about_keywords(error, kernel):
                error.add_note(note)
            raise
        if cpu.gave_up:
            cpu.halt()
        kernel._end_kernel()

    cpu = core.cpus[role] = Cpu(machine.engine, core.number, role, run, machine.locators[role])


def _about_keywords(error: TypeError, kernel: object) -> str:
    """For a call to the core with the wrong arguments: the ones that it has."""
    found = re.match(r"\w+\.(\w+)\(\) (?:got an unexpected keyword argument '(\w+)')?", str(error))
    if not found or not (call := getattr(kernel, found[1], None)):
        return ""
    parameters = inspect.signature(call).parameters.values()
    names = [f"{it.name}=..." if it.kind is it.KEYWORD_ONLY else it.name for it in parameters]
    note = f"The call is {found[1]}({', '.join(names)})."
    if "=" in note and "positional" in str(error):
        note += " Those with `=` must be given by name. From a dictionary, write `**` before it."
    calls = inspect.getmembers(type(kernel), inspect.isfunction) if found[2] else []
    owners = [name for name, it in calls if found[2] in inspect.signature(it).parameters]
    return note + (f" `{found[2]}` belongs to {owners[0]}." if len(owners) == 1 else "")


def _no_such_call(cpu: Cpu, name: str, site: Site | None) -> NoSuchCall:
    if owners := [role for role, kind in ROLE_OBJECTS.items() if hasattr(kind, name)]:
        advice = f"That call belongs to the {' and the '.join(owners)}."
    elif name in vars(Command(0, 0, 1, (), 0)):
        advice = f"That belongs to the command: write command.{name}."
    else:
        close = difflib.get_close_matches(name, dir(ROLE_OBJECTS[cpu.actor]), 1)
        advice = f"Did you mean {close[0]}?" if close else ""
    return NoSuchCall(
        f"Core {cpu.core}: the {cpu.actor} kernel has no call {name}.",
        rule="no-such-call",
        lines=[(cpu.actor, site)],
        advice=advice,
    )
