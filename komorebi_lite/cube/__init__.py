"""An Ascend-style AI core: one cube, two vector cores, and Ascend C's Matmul object."""

from komorebi_lite.cube.launch import CubeRun, launch
from komorebi_lite.cube.matmul import Matmul
from komorebi_lite.cube.memory import Tensor
from komorebi_lite.cube.tiling import Tiling
from komorebi_lite.cube.vector_core import VectorCore

__all__ = ["CubeRun", "Matmul", "Tensor", "Tiling", "VectorCore", "launch"]
