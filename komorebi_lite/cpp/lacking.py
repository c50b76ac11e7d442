"""What to say of a name or a header that the emulator does not have.

tt-metal has thousands of names, and we keep no list of them. So a misspelt call cannot be told
from a real one that we lack, and both get the same words, which blame nobody.
"""

import difflib
import re
from collections.abc import Collection
from functools import cache

from komorebi_lite.cpp.calls import RUNTIME
from komorebi_lite.cpp.headers import headers

_TODAYS_NAMES = {
    "MAIN": "void kernel_main(), outside any namespace",
    "mm_init": "compute_kernel_hw_startup<SrcOrder::Reverse>(a, b, out), then matmul_init(a, b)",
    "mm_init_short": "matmul_init(a, b)",
    "mm_init_short_with_dt": "reconfig_data_format_srca(old, b), then matmul_init(a, b)",
    "mm_block_init": "compute_kernel_hw_startup<SrcOrder::Reverse>(a, b, out), then "
    "matmul_block_init(a, b, transpose, ct, rt, kt)",
    "mm_block_init_short": "matmul_block_init(a, b, transpose, ct, rt, kt)",
    "mm_block_init_short_with_dt": "reconfig_data_format_srca(old, b), then "
    "matmul_block_init(a, b, transpose, ct, rt, kt)",
}
_TODAYS_PATHS = {
    "compute_kernel_api/": "api/compute/",
    "compute_kernel_api.h": "api/compute/compute_kernel_api.h",
    "dataflow_api.h": "api/dataflow/dataflow_api.h",
    "debug/": "api/debug/",
}
_NOT_OURS = ("std", "km", "args", "dfb", "sem", "tensor")
"""C++'s own namespace, Komorebi's, and those that the host fills."""
_OLDER = "{} is from an older interface of tt-metal. Today's is {}."
_DECLARED = re.compile(
    r"(?:KM_INLINE|FORCE_INLINE|constexpr) [\w:<>&* ]*?(\w+)\(|"
    r"(?:struct|class|using|#define) (\w+)\b|KM_PRINT\w+\((\w+),|Printer (\w+);"
)
_UNKNOWN = re.compile(
    r"(use of undeclared identifier|unknown type name|no template named|no member named|"
    r"no type named) '(\w+)'(?: in (?:namespace )?'(.+?)')?(?:.*did you mean '(?:\w+::)*(\w+)')?"
)
MISSING_HEADER = re.compile(r"'(.+)' file not found")


@cache
def homes() -> dict[str, str]:
    """For each name that our headers declare, the first header that does."""
    found: dict[str, str] = {}
    for header, text in headers().items():
        for groups in _DECLARED.findall(text.decode()) if header != RUNTIME else ():
            found.setdefault("".join(groups), header)
    return {name: header for name, header in found.items() if not name.lower().startswith("km_")}


def lack_behind(error: str, line: str, own_text: str) -> str | None:
    """One line, if the compiler's error at this line of source may be for something that we lack.

    `own_text` is all of the kernel's source.
    """
    if found := MISSING_HEADER.match(error):
        return _header_lack(found[1])
    if re.search(r"\bvoid\s+MAIN\b", line):
        return _OLDER.format("MAIN", _TODAYS_NAMES["MAIN"])
    if not (found := _UNKNOWN.match(error)):
        return None
    how, name, owner, suggested = found.groups()
    if name in _TODAYS_NAMES:
        return _OLDER.format(name, _TODAYS_NAMES[name])
    if owner:
        owner = owner.partition("<")[0]
        if (
            re.search(rf"\b(struct|class|enum) {re.escape(owner)}\b", own_text)
            or owner.partition("::")[0] in _NOT_OURS
        ):
            return None
        return _lack(f"{owner}::{name}", name, homes())
    is_variable = "identifier" in how and not re.search(rf"\b{name}\s*(\(|<\S|::)", line)
    is_own = suggested and suggested not in homes() and re.search(rf"\b{suggested}\b", own_text)
    if name in homes() or is_variable or is_own or name.isupper():
        return None
    return _lack(name, name, homes())


def advice_on(error: str) -> str:
    """Where a name comes from, if it is not declared and yet is nothing that we lack."""
    if not (found := _UNKNOWN.match(error)):
        return ""
    if found[3]:
        is_free = found[3].startswith("km::") and homes().get(found[2], "").startswith("api/")
        return "In C++ that call is free: write it with no `core.` before it." if is_free else ""
    if header := homes().get(found[2]):
        owners = {"dataflow": "the reader and the writer", "compute": "the compute kernel"}
        owner = next((f" of {who}" for key, who in owners.items() if f"/{key}/" in header), "")
        return f'It is a call{owner}, from #include "{header}".' if "km_lite" not in header else ""
    if found[2].isupper():
        return "It may be one of the host's `defines`, or a name that the emulator lacks."
    return ""


def todays_path(path: str) -> str | None:
    """What a header of the older interface is called now."""
    moved = (path.replace(*it, 1) for it in _TODAYS_PATHS.items() if path.startswith(it[0]))
    return next(moved, None)


def _header_lack(path: str) -> str:
    if today := todays_path(path):
        return _OLDER.format(f'"{path}"', f'"{today}"')
    public = [header for header in headers() if not header.startswith("km_lite/")]
    lack = _lack(f'header "{path}"', path, public)
    if path.startswith("api/"):
        return lack
    return f"{lack} Nor is it beside the kernel, or in its compiler_include_paths."


def _lack(what: str, word: str, known: Collection[str]) -> str:
    nearest = difflib.get_close_matches(word, [it for it in known if it != word], 1, cutoff=0.55)
    return f"The emulator has no {what}" + "".join(f"; its nearest is {it}" for it in nearest) + "."
