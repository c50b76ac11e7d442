"""What may cross between a judge and a student's code, when a class is graded."""

import linecache
import os
import tempfile
from dataclasses import fields
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import komorebi_lite as km
from autograder.bridge.crossing import Crossing, Record
from course.stand_ins import RoleStandIn
from komorebi_lite import cube, metal, tensor_core, views, workgroups
from komorebi_lite.card.chip.accessor import Accessor
from komorebi_lite.card.chip.l1_view import L1View
from komorebi_lite.card.grid import Nocs
from komorebi_lite.card.roles.base import Kernel
from komorebi_lite.cpp import CppKernel, sources
from komorebi_lite.workgroups import shapes

_PROGRAM = "name kernels buffers args compile_args compute defines depth handlers semaphores"


def _by_fields(kind: Any) -> Record:
    names = [it.name for it in fields(kind) if it.init]
    return Record(lambda it: ({name: getattr(it, name) for name in names},), lambda it: kind(**it))


def _by_attributes(kind: Any, names: str) -> Record:
    return Record(lambda it: tuple(getattr(it, name) for name in names.split()), kind)


def _as_kernel(source: Any) -> Any:
    """The judge's process has none of the student's files, so their text must go."""
    if isinstance(source, str | os.PathLike):
        return CppKernel(Path(source).read_bytes(), Path(source))
    return source


def _program_parts(program: km.Program) -> tuple[Any, ...]:
    name, kernels, *rest = (getattr(program, it) for it in _PROGRAM.split())
    return name, {role: _as_kernel(it) for role, it in kernels.items()}, *rest


def _kernel_descriptor_parts(described: metal.KernelDescriptor) -> tuple[Any, ...]:
    (held,) = _by_fields(metal.KernelDescriptor).parts(described)
    if described.source_type is metal.KernelDescriptor.SourceType.FILE_PATH:
        held["kernel_source"] = _as_kernel(described.kernel_source)
    return (held | {"source_type": described.source_type.name, "compiler_include_paths": ()},)


def _kernel_descriptor(held: dict[str, Any]) -> metal.KernelDescriptor:
    held["source_type"] = metal.KernelDescriptor.SourceType[held["source_type"]]
    return metal.KernelDescriptor(**held)


def _cpp_parts(kernel: CppKernel) -> tuple[Any, ...]:
    files = sources.gather(Path(os.path.normpath(kernel.path)), kernel.text, str(kernel.path))
    return files.main, files.texts


def _cpp_kernel(main: str, texts: dict[str, bytes]) -> CppKernel:
    folder = Path(tempfile.mkdtemp(dir="."))
    for name, text in texts.items():
        if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
            raise ValueError(f"{name} is outside the kernel's folder")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text)
        linecache.checkcache(str((folder / name).absolute()))
    return CppKernel(texts[main], folder / main)


def _runtime_args(items: list[tuple[metal.CoreCoord, list[int]]]) -> metal.RuntimeArgs:
    words = metal.RuntimeArgs()
    for core, its in items:
        words.append(core, its)
    return words


class _AccessorStandIn:
    @cached_property
    def page_bytes(self: Any) -> Any:
        return self._ask("get.", "page_bytes")


_PLAIN = (
    *(km.Buffer, km.BufferPair, Nocs, cube.Tiling, metal.CoreCoord),
    *(metal.DataMovementConfigDescriptor, metal.ComputeConfigDescriptor),
    *(metal.CBFormatDescriptor, metal.CBDescriptor, metal.SemaphoreDescriptor),
    metal.ProgramDescriptor,
)
_LIBRARY = """emit arrive reduce_arrive reduce reduce_emit reduce_result Broadcast broadcast_receive
    broadcast_done broadcast_end Movement"""

CROSSING = Crossing(
    packages=("komorebi_lite", "course.given"),
    library=f"{Path(km.__file__).parent}{os.sep}",
    records={
        **{kind: _by_fields(kind) for kind in _PLAIN},
        km.Command: _by_attributes(km.Command, "handler first count args sequence"),
        km.Pattern: _by_attributes(km.Pattern, "letters"),
        km.Program: Record(_program_parts, km.Program),
        CppKernel: Record(_cpp_parts, _cpp_kernel),
        metal.CoreRange: _by_attributes(metal.CoreRange, "start end"),
        metal.CoreRangeSet: Record(lambda it: (it.ranges(),), metal.CoreRangeSet),
        metal.RuntimeArgs: Record(lambda it: (it.items(),), _runtime_args),
        metal.KernelDescriptor: Record(_kernel_descriptor_parts, _kernel_descriptor),
    },
    open_classes=(
        *(Kernel, Accessor, L1View, km.Broadcast, km.Movement, CppKernel),
        *(km.Session, km.Program, km.Run, km.Tensor, km.Event, km.CardTrace),
        *(workgroups.Item, workgroups.NdItem, workgroups.Accessor, shapes.Range),
        *(tensor_core.Warp, tensor_core.Fragment, cube.VectorCore, cube.Matmul, cube.Tensor),
    ),
    closed_names={"save", "log", "tally", "note_host_read"},
    settable={(tensor_core.Fragment, "values")},
    stand_ins={Kernel: RoleStandIn, Accessor: _AccessorStandIn},
    judges_own=(km.Session, metal.Device),
    following={
        km: _LIBRARY.split(),
        metal: ("from_torch", "allocate_tensor_on_device", "create_buffer", "generic_op", "launch"),
        cube: ("Matmul",),
    },
    idle={views: [it for it in views.__all__ if not isinstance(getattr(views, it), type)]},
)
