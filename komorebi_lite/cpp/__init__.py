"""Kernels in C++: compiled for the card's RISC-V CPUs, and served by the same card as Python's.

In a notebook, `%load_ext komorebi_lite.cpp` adds the `%%kernel NAME` cell magic.
"""

from komorebi_lite.cpp.kernel import CppKernel
from komorebi_lite.cpp.magic import load_ipython_extension

__all__ = ["CppKernel", "load_ipython_extension"]
