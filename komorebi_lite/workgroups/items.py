"""A kernel's first argument, which tells each work-item who it is."""

from collections.abc import Callable

from komorebi_lite.engine.faults import KernelFault
from komorebi_lite.engine.sites import caller
from komorebi_lite.workgroups.shapes import Index, Range


class Item:
    """A work-item of a `range` launch."""

    def __init__(self, shape: Range, global_id: Index) -> None:
        self._size = shape.global_size
        self._id = global_id

    def get_id(self, dimension: int) -> int:
        return self._id[dimension]

    def get_range(self, dimension: int) -> int:
        return self._size[dimension]

    def barrier(self) -> None:
        raise KernelFault(
            "A range launch has no groups, so it has no barriers.",
            rule="no-groups",
            lines=[("barrier at", caller())],
            advice="Launch with nd_range(global_size, local_size).",
        )


class NdItem:
    """A work-item of an `nd_range` launch."""

    def __init__(
        self, shape: Range, group: Index, local_id: Index, wait: Callable[[], None]
    ) -> None:
        self._shape = shape
        self._group = group
        self._local_id = local_id
        self._wait = wait

    def get_global_id(self, dimension: int) -> int:
        first = self._group[dimension] * self._shape.local_size[dimension]
        return first + self._local_id[dimension]

    def get_local_id(self, dimension: int) -> int:
        return self._local_id[dimension]

    def get_group(self, dimension: int) -> int:
        return self._group[dimension]

    def get_global_range(self, dimension: int) -> int:
        return self._shape.global_size[dimension]

    def get_local_range(self, dimension: int) -> int:
        return self._shape.local_size[dimension]

    def get_group_range(self, dimension: int) -> int:
        return self._shape.groups[dimension]

    def barrier(self) -> None:
        """Wait until every item of the group has come to this line."""
        self._wait()
