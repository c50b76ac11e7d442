"""Matrix products recorded for this project on an NVIDIA H200 (CUDA 13.0, driver 580.178.04).

`recorded/tensor_core_h200.npz` holds raw bit patterns, under names like `f16_f32.unit.k64.a`:
the formats of the operands and the accumulator, the kind of data, K, and the array.
"""

from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

_FILE = Path(__file__).parent / "recorded" / "tensor_core_h200.npz"
_FORMATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32}


class Recording(NamedTuple):
    """The inputs (32 x K, K x 32 and 32 x 32), and `a @ b + c` as the GPU gave it in two ways."""

    a: NDArray[Any]
    b: NDArray[Any]
    c: NDArray[Any]
    wmma: NDArray[Any]
    """From the tensor cores."""
    loop: NDArray[np.float32]
    """From a plain loop of float32 fused multiply-adds."""


def recordings() -> list[tuple[int, str, str]]:
    """The arguments of `recording` for everything that was recorded."""
    with np.load(_FILE) as file:
        names = [name.split(".") for name in file if name.endswith(".a")]
    return [(int(k[1:]), kind, formats) for formats, kind, k, _ in names]


def recording(k: int, kind: str = "unit", formats: str = "f16_f32") -> Recording:
    """One product. `unit` data lies between 0 and 1, and `normal` data has both signs."""
    if (k, kind, formats) not in (known := recordings()):
        depths = [each[0] for each in known if each[1:] == (kind, formats)]
        raise ValueError(f"{kind} data in {formats} was recorded for K in {depths}, not {k}.")
    operand, accumulator = (_FORMATS[name] for name in formats.split("_"))
    dtypes = {"a": operand, "b": operand, "c": accumulator, "wmma": accumulator, "fma": np.float32}
    with np.load(_FILE) as file:
        return Recording(*(file[f"{formats}.{kind}.k{k}.{n}"].view(t) for n, t in dtypes.items()))
