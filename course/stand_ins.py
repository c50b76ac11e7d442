"""A kernel's role object in the answers' process. It spares most trips to the judge's.

Nothing here is trusted: every call that takes card time is still made by the real role.
"""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any

import komorebi_lite as km

_WAITS = ("cb_reserve_back", "cb_wait_front", "noc_semaphore_wait", "noc_semaphore_wait_min")
_CONSTANT = """me arg accessor get_tile_size get_semaphore core_noc get_noc_addr get_arg_val
    get_noc_multicast_addr get_compile_time_arg_val get_common_arg_val"""
_MOVES = {"cb_push_back": "get_write_ptr", "cb_pop_front": "get_read_ptr"}


class RoleStandIn:
    """Calls with no result are queued, and results that cannot change are remembered."""

    @cached_property
    def _known(self) -> dict[Any, Any]:
        return {}

    @cached_property
    def _pointers(self) -> dict[tuple[str, int], tuple[int, int, int]]:
        """By call and buffer: an address, the pages moved since, and the trips made by then."""
        return {}


def _queued(name: str) -> Callable[..., None]:
    waits, pointer = name in _WAITS, _MOVES.get(name)

    def call(self: Any, *arguments: Any, **named: Any) -> None:
        end = self._end
        if self._check is not end.check or (waits and not end.may_run_ahead):
            self._ask(name, *arguments, **named)
            return
        if pointer and (named or [*map(type, arguments)] != [int, int]):
            self._pointers.clear()
        elif pointer and (last := self._pointers.get((pointer, arguments[0]))):
            self._pointers[pointer, arguments[0]] = last[0], last[1] + arguments[1], last[2]
        end.tell(self._number, name, arguments, named)

    return call


def _remembered(name: str) -> Callable[..., Any]:
    def call(self: Any, *arguments: Any, **named: Any) -> Any:
        if named or any(type(it) is not int for it in arguments):
            return self._ask(name, *arguments, **named)
        if (key := (name, arguments)) not in self._known:
            self._known[key] = self._ask(name, *arguments)
        return self._known[key]

    return call


def _pointer(name: str) -> Callable[..., int]:
    """So many pages on from an address is always the same address, so a ring is learnt in a lap.

    Another call, such as one of the library's, may have moved the pointer unseen.
    """

    def call(self: Any, buffer: Any) -> int:
        if type(buffer) is not int or not self._end.may_run_ahead:
            return int(self._ask(name, buffer))
        address, moved, trips = self._pointers.get((name, buffer), (0, 0, -1))
        key = name, buffer, address, moved
        if trips != self._end.trips:
            address = self._ask(name, buffer)
        elif moved:
            if key not in self._known:
                self._known[key] = self._ask(name, buffer)
            address = self._known[key]
        self._pointers[name, buffer] = address, 0, self._end.trips
        return int(address)

    return call


def _add_calls() -> None:
    for role in (km.Reader, km.Compute, km.Writer):
        for name, method in inspect.getmembers(role, inspect.isfunction):
            if name[0] != "_" and method.__annotations__.get("return", "") is None:
                setattr(RoleStandIn, name, _queued(name))
    for name in _CONSTANT.split():
        setattr(RoleStandIn, name, _remembered(name))
    for name in _MOVES.values():
        setattr(RoleStandIn, name, _pointer(name))


_add_calls()
