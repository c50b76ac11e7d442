"""An answer cell's two forms: the solution, and what the student starts from."""

import difflib
import re
import textwrap

_REGION = re.compile(
    r"^(?P<indent> *)(?P<mark>#|//) BEGIN SOLUTION\n"
    r"(?P<solution>.*?)"
    r"(?:^ *(?P=mark) STARTER\n(?P<starter>.*?))?"
    r"^ *(?P=mark) END SOLUTION$\n?",
    re.MULTILINE | re.DOTALL,
)
_GAPS = {"#": "raise NotImplementedError", "//": "KM_NOT_ATTEMPTED();"}


def has_solution(source: str) -> bool:
    return bool(_REGION.search(source))


def has_gap(source: str) -> bool:
    """Whether a gap still stands as the stub had it."""
    return any(f"{gap}  {mark} Replace this" in source for mark, gap in _GAPS.items())


def solution_of(source: str) -> str:
    return _REGION.sub(lambda region: region["solution"], source).rstrip()


def stub_of(source: str) -> str:
    """Each solution gives way to its starter, or else to a gap that says how big it is."""
    stub = _REGION.sub(_stand_in, source).rstrip()
    regions = list(_REGION.finditer(source))
    # A starter that opens the cell with a comment has said for itself what is to be done.
    speaks = bool(regions) and regions[0].start() == 0 and stub.startswith(("# ", "// "))
    if regions and not speaks and all(region["starter"] is not None for region in regions):
        size = _lines(_changed_lines(stub, solution_of(source)))
        magic, body = stub.split("\n", 1) if stub.startswith("%%") else ("", stub)
        return f"{magic}\n{regions[0]['mark']} Change about {size} in this cell.\n{body}".lstrip()
    return stub


def _stand_in(region: re.Match[str]) -> str:
    mark = region["mark"]
    if region["starter"] is not None:
        # A formatter may indent the comments further, so only the opening marker's indent counts.
        starter = re.sub(rf"^ *{mark} ?", "", region["starter"], flags=re.MULTILINE)
        return textwrap.indent(starter, region["indent"])
    size = _lines(len(_code_lines(region["solution"])))
    return f"{region['indent']}{_GAPS[mark]}  {mark} Replace this with about {size}.\n"


def _code_lines(source: str) -> list[str]:
    return [line for line in source.splitlines() if line.strip()[:1] not in ("", "#", "/")]


def _changed_lines(before: str, after: str) -> int:
    """A line that only moves counts once."""
    marks = [line[0] for line in difflib.ndiff(_code_lines(before), _code_lines(after))]
    return max(marks.count("+"), marks.count("-"))


def _lines(count: int) -> str:
    return "1 line" if count == 1 else f"{count} lines"
