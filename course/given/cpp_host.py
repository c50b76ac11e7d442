"""A launch that the emulator ran, written as calls of tt-metal's C++ host interface."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from json import dumps

import numpy as np

from komorebi_lite.card.host.recording import Loaded
from komorebi_lite.card.program import CoreProgram, by_memory, unpacked_to_dest
from komorebi_lite.cpp import CppKernel
from komorebi_lite.metal.cores import place_of

_FORMATS = {
    "bfloat16": "Float16_b",
    "float32": "Float32",
    "bfp8_b": "Bfp8_b",
    "bfp4_b": "Bfp4_b",
    "uint8": "UInt8",
    "uint16": "UInt16",
    "uint32": "UInt32",
    "int32": "Int32",
}
_SWITCHES = ("fp32_dest_acc_en", "dst_full_sync_en", "bfp8_pack_precise", "math_approx_mode")
_BUFFERS = 64

Cores = Mapping[int, CoreProgram]


def repeat(load: Loaded, places: Mapping[CppKernel, str]) -> tuple[str, dict[str, bytes]]:
    """The middle of `example/matmul.cpp.in`, and the files of tensors that it reads."""
    trace, lines, data, addresses = load.trace, [], {}, {}
    written = {address for address, _ in trace.origins}
    for number, tensor in enumerate(load.tensors):
        if tensor.cores:
            raise ValueError("export needs every tensor in DRAM")
        name, kind = f"tensor{number}", "output" if tensor.address in written else "input"
        data[f"data/{name}.bin"] = np.asarray(tensor.raw_pages()).tobytes()
        addresses[tensor.address] = f"address_of({name})"
        lines.append(f'auto {name} = {kind}("data/{name}.bin", {tensor.page_bytes});')
    cores = {core: trace.program.on(core) for core in trace.cores}
    lines += ["", *_buffers(cores), *_semaphores(cores), *_kernels(cores, places, addresses)]
    return "\n".join(f"    {line}".rstrip() for line in lines), data


def _buffers(cores: Cores) -> Iterator[str]:
    """In order of address, since tt-metal gives each the first place that is free."""
    memories = defaultdict(list)
    for core, program in cores.items():
        for group in by_memory(program.buffers):
            memories[program.addresses[group[0].index], tuple(group)].append(core)
    for (_, buffers), where in sorted(memories.items(), key=lambda it: it[0][0]):
        formats = _list(_list([it.index, f"DataFormat::{_FORMATS[it.format]}"]) for it in buffers)
        sizes = "".join(f".set_page_size({it.index}, {it.page_bytes})" for it in buffers)
        total = buffers[0].pages * buffers[0].page_bytes
        yield f"CreateCircularBuffer(program, {_ranges(where)},"
        yield f"    CircularBufferConfig({total}, Formats{formats}){sizes});"


def _semaphores(cores: Cores) -> Iterator[str]:
    """In order of id, since tt-metal gives each the first id that is free."""
    alike = defaultdict(list)
    for core, program in cores.items():
        for id, value in enumerate(program.semaphores):
            alike[id, value].append(core)
    for (_, value), where in sorted(alike.items()):
        yield f"CreateSemaphore(program, {_ranges(where)}, {value});"


def _kernels(
    cores: Cores, places: Mapping[CppKernel, str], addresses: Mapping[int, str]
) -> Iterator[str]:
    def words(values: Iterable[int]) -> str:
        return "Words" + _list(addresses.get(word, word) for word in values)

    alike: dict[tuple[str, str, tuple[str, ...], str], list[int]] = defaultdict(list)
    for core, program in cores.items():
        for role, kernel in program.kernels.items():
            config = (
                *_config(program, role),
                f"compile_args = {words(program.compile_args[role])}",
            )
            alike[role, places[kernel], config, words(program.settings[role].common_args)] += [core]
    for number, ((role, file, config, common), where) in enumerate(alike.items()):
        name = f"{role}{number}"
        yield ""
        yield f"{'ComputeConfig' if role == 'compute' else 'DataMovementConfig'} {name}_config;"
        yield from (f"{name}_config.{setting};" for setting in config)
        yield f'auto {name} = CreateKernel(program, EXAMPLE_FOLDER "{file}",'
        yield f"    {_ranges(where)}, {name}_config);"
        if common != words(()):
            yield f"SetCommonRuntimeArgs(program, {name}, {common});"
        for core in where:
            if own := cores[core].args(role):
                place = _list(place_of(core))
                yield f"SetRuntimeArgs(program, {name}, CoreCoord{place}, {words(own)});"


def _config(program: CoreProgram, role: str) -> Iterator[str]:
    settings = program.settings[role]
    if role == "compute":
        yield f"math_fidelity = MathFidelity::{program.compute['math_fidelity']}"
        yield from (f"{it} = {dumps(bool(program.compute[it]))}" for it in _SWITCHES)
        if exact := unpacked_to_dest(program.compute["unpack_to_dest_mode"]):
            yield f"unpack_to_dest_mode.assign({_BUFFERS}, UnpackToDestMode::Default)"
            for index in range(_BUFFERS) if isinstance(exact, bool) else sorted(exact):
                yield f"unpack_to_dest_mode[{index}] = UnpackToDestMode::UnpackToDestFp32"
    else:
        yield f"processor = DataMovementProcessor::RISCV_{int(role == 'reader')}"
        yield f"noc = NOC::NOC_{settings.noc}"
    for name, value in settings.defines.items():
        if name != "KM_BINDINGS":  # The emulator adds it for its own headers.
            yield f"defines[{dumps(name)}] = {dumps(str(value))}"
    for name, word in settings.named_args.items():
        yield f"named_compile_args[{dumps(name)}] = {word}"


def _ranges(cores: Iterable[int]) -> str:
    return f"cores({_list(_list(place_of(core)) for core in cores)})"


def _list(items: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, items)) + "}"
