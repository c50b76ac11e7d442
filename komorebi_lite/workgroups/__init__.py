"""Work-items, work-groups, local memory and barriers, under SYCL's names."""

from komorebi_lite.workgroups.items import Item, NdItem
from komorebi_lite.workgroups.launch import Launch, parallel_for
from komorebi_lite.workgroups.memory import Accessor
from komorebi_lite.workgroups.shapes import LocalAccessor as local_accessor
from komorebi_lite.workgroups.shapes import NdRange as nd_range
from komorebi_lite.workgroups.shapes import Range as range

__all__ = [
    "Accessor",
    "Item",
    "Launch",
    "NdItem",
    "local_accessor",
    "nd_range",
    "parallel_for",
    "range",
]
