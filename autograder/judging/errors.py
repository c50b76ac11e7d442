"""An error that an answer caused, told with the learner's own line and in a learner's words."""

import difflib
import linecache
import re
import traceback
from numbers import Integral
from types import FrameType

_LONGEST = 4000
_MOST_ITEMS = 4

_CAUSES = {
    r"'(builtin_function_or_)?method'|type 'function'|'function' (object|and)": (
        "A function is named but not called, on that line or where one of its values was made. "
        "Put parentheses after it, as in `core.me()` or `core.commands()`."
    ),
    r"'(int|tuple|list|float)' object is not callable": (
        "Parentheses follow a value that is not a function. Write `command.a0` or `event.result` "
        "without them, index with `[ ]`, and multiply with `*`."
    ),
    r"float\d*' object cannot be interpreted|indices must be integers.*float|"
    r"for (<<|>>|&|\||\^): .*'float'|by non-int of type 'float'": (
        "A float stands where a whole number is needed. `/` gives a float, and so do `np.ceil` and "
        "`np.floor`. Use `//`, or put `int(...)` round the value."
    ),
    r"'int' (object is not (iterable|subscriptable)|has no len)|non-iterable int": (
        "That line treats one number as a list or a tuple."
    ),
    r"'NoneType' object is not (iterable|subscriptable)|non-iterable NoneType": (
        "A function that this line uses gave None: one of its paths has a bare `return`, or none. "
        "For nothing to do, return an empty list."
    ),
    r"'L1View'": "`core.l1(address)` is a view, like a list. The number in it is `[0]`.",
    r"(operand|supported between).*'Event'": (
        "`run.wait` gives an event. The number that the kernel sent is `event.result`."
    ),
    r"'int' object has no attribute '(result|cycles)'": (
        "`run.submit` gives only a handle. `run.wait(handle)` gives the event."
    ),
    r"'list' object has no attribute '(result|cycles)'": (
        "`run.wait` gives a list of events for a list of handles. Take one event at a time."
    ),
    r"'(Session|Program)' object has no attribute '(submit|wait|stop)'": (
        "That call belongs to the run: `run = session.load(program)`."
    ),
    r"'Command' object is not|non-iterable Command|operand.*'Command'": (
        "A command's words are `command.args`, or `command.a0`, `command.a1` and so on."
    ),
    r"(operand|concatenate).*Partition|'Partition' object cannot": (
        "`km.partition` gives two numbers, `start` and `len`. The items are "
        "`range(share.start, share.start + share.len)`."
    ),
    r"Cannot interpret '\d+' as a data type": (
        "A shape is one argument, with parentheses of its own: `np.zeros((32, 32))`."
    ),
    r"cannot access local variable": (
        "The variable is read before any line has set it. Give it a first value above that line."
    ),
    r"maximum recursion depth": (
        "The function calls itself without end. It needs a smallest case that returns at once, "
        "and every other call must come nearer to that case."
    ),
}


def own_lines(error: BaseException) -> list[tuple[FrameType, int]]:
    """The frames and line numbers of the notebook's own code, outermost first."""
    frames = traceback.walk_tb(error.__traceback__)
    return [it for it in frames if it[0].f_globals.get("__name__") == "__main__"]


def text_at(frame: FrameType, line: int) -> str:
    return linecache.getline(frame.f_code.co_filename, line).strip()


def described(error: BaseException) -> str:
    """The error's message and notes, and the learner's line unless they quote it."""
    plain = [f"{type(error).__name__}: {error}", *getattr(error, "__notes__", [])]
    text = getattr(error, "explanation", "\n".join(plain))
    # A deadlock belongs to the kernels, not to the host's line that happened to wait for it.
    for frame, line in [] if hasattr(error, "cores") else own_lines(error)[-1:]:
        # A fault may come to light lines after the one that it is about, which it quotes first.
        file, quoted = frame.f_code.co_filename, text_at(frame, line)
        sites = [site for _, site in getattr(error, "lines", []) if site]
        is_later = bool(sites) and sites[0][0] == file and sites[0][1] != line
        if not is_later and (not quoted or quoted not in text):
            text += f"\nRaised by line {line} of your cell:  {quoted}"
        if not is_later and (values := _values_in(frame, quoted)):
            text += f"\nOn line {line}, at that moment: {values}."
    return text[:_LONGEST]


def _values_in(frame: FrameType, text: str) -> str:
    """The line's variables that hold a small whole number, or a few."""
    names = dict.fromkeys(re.findall(r"(?<![\w.])[A-Za-z_]\w*", text.partition("#")[0]))
    values = {name: frame.f_locals[name] for name in names if name in frame.f_locals}
    return ", ".join(f"{name} = {value}" for name, value in values.items() if _is_small(value))


def _is_small(value: object) -> bool:
    if isinstance(value, list | tuple):
        return len(value) <= _MOST_ITEMS and all(
            isinstance(it, Integral) and _is_small(it) for it in value
        )
    # An address tells a learner nothing.
    return isinstance(value, range) or (isinstance(value, Integral) and abs(int(value)) < 2**16)


def cause_of(error: BaseException) -> str:
    """What one of Python's own errors means, if the learner's code raised it."""
    if not (own := own_lines(error)) or hasattr(error, "explanation"):
        return ""
    if type(error) is NameError and error.name:
        return _undefined(error, error.name, own[-1][0])
    return next((cause for sign, cause in _CAUSES.items() if re.search(sign, str(error))), "")


def _undefined(error: NameError, name: str, frame: FrameType) -> str:
    if any(f".{name}" in note for note in getattr(error, "__notes__", [])[:-1]):
        return ""  # The emulator has said whose name it is.
    known = [it for it in [*frame.f_locals, *frame.f_globals] if not it.startswith("_")]
    if close := difflib.get_close_matches(name, known, 1, cutoff=0.8):
        return f"Nothing is called `{name}`. Did you mean `{close[0]}`?"
    return f"`{name}` is not an argument, and no line that has run has set or imported it."
