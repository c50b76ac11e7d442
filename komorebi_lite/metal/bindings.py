"""The names that tt-metal's newest kernels use: `args::n`, `dfb::out`, `tensor::output`."""

from collections.abc import Callable, Iterable
from typing import Any

from komorebi_lite.card.tensor import Tensor
from komorebi_lite.engine.faults import ProgramError
from komorebi_lite.metal.descriptors import KernelDescriptor


def bind(
    title: str, kernel: KernelDescriptor, words: Callable[[str, Iterable[Any]], list[int]]
) -> tuple[str, list[int]]:
    """Their C++ declarations, and the tensors' addresses, which follow the common arguments."""
    tensors, common = dict(kernel.tensor_bindings), len(kernel.common_runtime_args)
    if strays := [name for name, it in tensors.items() if not isinstance(it, Tensor)]:
        raise ProgramError(f"{title}'s tensor_bindings: {strays[0]!r} is not given a tensor")
    if len(kernel.common_runtime_arg_names) > common:
        raise ProgramError(f"{title} has more common_runtime_arg_names than common_runtime_args")
    # A named compile-time argument may have any name, and `args::` holds those that C++ can spell.
    named = {k: v for k, v in dict(kernel.named_compile_time_args).items() if k.isidentifier()}
    constants = [
        ("args", "experimental::CompileArg", named),
        ("args", "experimental::RuntimeArg", _places(kernel.runtime_arg_names)),
        ("args", "experimental::CommonArg", _places(kernel.common_runtime_arg_names)),
        ("dfb", "uint32_t", dict(kernel.dfb_bindings)),
        ("sem", "uint32_t", dict(kernel.semaphore_bindings)),
    ]
    entries = [
        (space, kind, name, f"{word}u")
        for space, kind, given in constants
        for name, word in zip(given, words(f"{title}'s {space}::", given.values()), strict=True)
    ]
    entries += [
        ("tensor", "km_lite::TensorBinding", name, f"{place},{it.aligned_page_bytes}")
        for place, (name, it) in enumerate(tensors.items(), common)
    ]
    if strays := [name for _, _, name, _ in entries if not str(name).isidentifier()]:
        raise ProgramError(f"{title}: {strays[0]!r} cannot be a name in C++")
    lines = ("namespace {} {{ constexpr {} {}{{{}}}; }}".format(*entry) for entry in entries)
    return " ".join(lines), [it.address for it in tensors.values()]


def _places(names: Iterable[str]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}
