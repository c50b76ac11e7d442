"""Upstream's `komorebi.abi`: reading the order of a struct's words from the kernels' headers."""

import os
import re
from pathlib import Path
from typing import NamedTuple

_DEVICE = Path(__file__).with_name("cpp") / "include" / "komorebi" / "device"


class Headers(NamedTuple):
    device: list[Path]


def headers() -> Headers:
    """Programs take the last of the device's headers to be the broadcast's."""
    return Headers([_DEVICE / f"km_{name}.hpp" for name in ("worker", "port", "broadcast")])


def struct_fields(header: str | os.PathLike[str], struct: str) -> list[str]:
    """The names of a struct's 32-bit words, in order."""
    text = re.sub(r"//[^\n]*", "", Path(header).read_text(encoding="utf-8"))
    if not (body := re.search(rf"struct\s+{re.escape(struct)}\s*\{{(.*?)\}}", text, re.DOTALL)):
        raise KeyError(f"{Path(header).name} has no struct {struct}")
    return re.findall(r"(\w+)\s*[,;]", body[1])
