"""The compute kernel's role."""

from komorebi_lite.card.matrix_calls import MatrixCalls
from komorebi_lite.card.vector_calls import VectorCalls


class Compute(MatrixCalls, VectorCalls, role="compute"):
    """The kernel that does arithmetic on tiles. It sees buffers and registers, never the NoC."""
