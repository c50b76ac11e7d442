"""The compute kernel's role."""

from komorebi_lite.card.compute_unit.matrix import MatrixCalls
from komorebi_lite.card.compute_unit.vector import VectorCalls


class Compute(MatrixCalls, VectorCalls, role="compute"):
    """The kernel that does arithmetic on tiles. It sees buffers and registers, never the NoC."""
