"""Sharing queues and memory with your own OpenCL or CUDA code, such as PyOpenCL's or CuPy's.

A queue or a buffer is its handle as an int, or an object of PyOpenCL, CuPy or PyTorch that holds
one. For arrays that speak DLPack, `voxkern.from_dlpack` is simpler.
"""

from .memory import DeviceBuffer, acquire, wrap
from .queues import Handles, QueueContext, handles, signal, wait_for

__all__ = [
    "DeviceBuffer",
    "Handles",
    "QueueContext",
    "acquire",
    "handles",
    "signal",
    "wait_for",
    "wrap",
]
