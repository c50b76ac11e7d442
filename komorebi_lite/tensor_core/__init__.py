"""NVIDIA's tensor cores: their arithmetic, and warps that reach it through WMMA's calls."""

from komorebi_lite.tensor_core.products import fma_loop, mma
from komorebi_lite.tensor_core.wmma import Fragment, Warp, launch

__all__ = ["Fragment", "Warp", "fma_loop", "launch", "mma"]
