"""NVIDIA's NPP, which comes with the CUDA toolkit, on CuPy arrays of float32.

It knows only rows and planes, and repeats the edge where we mirror it. The probes lie far from
the edges, and a volume is filtered as one tall plane, which favours it a little.
"""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from . import Array

REPLICATE, LINEAR = 2, 2
SCRATCH_BYTES = 64 << 20  # More than any of these calls asks for.


class _Pair(ctypes.Structure):
    """An NppiSize or NppiPoint."""

    _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_int))


class _Rectangle(ctypes.Structure):
    _fields_ = (("corner", _Pair), ("size", _Pair))


class _StreamContext(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("device", ctypes.c_int),
        ("multiprocessors", ctypes.c_int),
        ("threads_per_multiprocessor", ctypes.c_int),
        ("threads_per_block", ctypes.c_int),
        ("shared_bytes_per_block", ctypes.c_size_t),
        ("major", ctypes.c_int),
        ("minor", ctypes.c_int),
        ("stream_flags", ctypes.c_uint),
        ("reserved", ctypes.c_int),
    )


@functools.cache
def _context() -> _StreamContext:
    import cupy

    device = cupy.cuda.Device()
    about = cupy.cuda.runtime.getDeviceProperties(device.id)
    keys = ["multiProcessorCount", "maxThreadsPerMultiProcessor", "maxThreadsPerBlock"]
    keys += ["sharedMemPerBlock", "major", "minor"]
    return _StreamContext(None, device.id, *(about[key] for key in keys))


def _bind(library: str, function: str, *args: Any) -> Callable[[], None]:
    """Arrays among `args` become their addresses, and live as long as the call."""
    from cuda.pathfinder import DynamicLibNotFoundError, load_nvidia_dynamic_lib

    try:
        path = load_nvidia_dynamic_lib(library).abs_path
    except DynamicLibNotFoundError as error:
        raise ModuleNotFoundError(name=f"lib{library}") from error
    native = ctypes.CDLL(path)[f"{function}_Ctx"]
    plain = [ctypes.c_void_p(a.data.ptr) if hasattr(a, "device") else a for a in args]

    def call(_alive: Any = args) -> None:
        status = native(*plain, _context())
        if status < 0:
            raise RuntimeError(f"{function} returned {status}")

    return call


def _giving(result: Array, *calls: Callable[[], None]) -> Callable[[], Array]:
    def run() -> Array:
        for call in calls:
            call()
        return result

    return run


def _filter(kind: str, src: Array, dst: Array, width: int, *details: Any) -> Callable[[], None]:
    size, step = _Pair(width, src.size // width), 4 * width
    planes = src, step, size, _Pair(0, 0), dst, step, size
    return _bind("nppif", f"nppiFilter{kind}Border_32f_C1R", *planes, *details, REPLICATE)


def separable(src: Array, taps: Array) -> Callable[[], Array]:
    """The same symmetric taps along each axis."""
    import cupy

    on_device = cupy.asarray(taps, np.float32)
    dst, between = cupy.empty_like(src), cupy.empty_like(src)
    along, width = (on_device, len(taps), len(taps) // 2), src.shape[-1]
    if src.ndim == 2:
        return _giving(
            dst,
            _filter("Row", src, between, width, *along),
            _filter("Column", between, dst, width, *along),
        )
    return _giving(
        dst,
        _filter("Row", src, dst, width, *along),
        _filter("Column", dst, between, width, *along),
        _filter("Column", between, dst, width * src.shape[1], *along),
    )


def gaussian(src: Array, taps: Array) -> Callable[[], Array]:
    """Its own Gaussian within each slice, then a pass across them."""
    import cupy

    on_device = cupy.asarray(taps, np.float32)
    planes, width = cupy.empty_like(src), src.shape[-1]
    within = _filter("GaussAdvanced", src, planes, width, len(taps), on_device)
    if src.ndim == 2:
        return _giving(planes, within)
    dst, along = cupy.empty_like(src), (on_device, len(taps), len(taps) // 2)
    return _giving(dst, within, _filter("Column", planes, dst, width * src.shape[1], *along))


def median(src: Array, side: int) -> Callable[[], Array]:
    import cupy

    dst, scratch = cupy.empty_like(src), cupy.empty(SCRATCH_BYTES, np.uint8)
    window = _Pair(side, side), _Pair(side // 2, side // 2)
    return _giving(dst, _filter("Median", src, dst, src.shape[1], *window, scratch))


def linear_affine(src: Array, matrix: Array) -> Callable[[], Array]:
    """`matrix` is 2 x 3, from the output's (x, y) to the input's."""
    import cupy

    dst, size, step = cupy.zeros_like(src), _Pair(*src.shape[::-1]), 4 * src.shape[1]
    whole, numbers = _Rectangle(_Pair(0, 0), size), (ctypes.c_double * 6)(*matrix.ravel())
    args = src, size, step, whole, dst, step, whole, numbers, LINEAR
    return _giving(dst, _bind("nppig", "nppiWarpAffineBack_32f_C1R", *args))


def reduction(kind: str, a: Array, b: Array) -> Callable[[], Array]:
    """Of the kinds dot, norm, extremes and histogram, the last with 256 bins from 0 to 1."""
    import cupy

    count, scratch = ctypes.c_size_t(a.size), cupy.empty(SCRATCH_BYTES, np.uint8)
    if kind == "histogram":
        bins, edges = cupy.empty(256, np.int32), cupy.linspace(0, 1, 257, dtype=np.float32)
        width = a[0].size
        args = a, 4 * width, _Pair(width, len(a)), bins, edges, len(edges), scratch
        return _giving(bins, _bind("nppist", "nppiHistogramRange_32f_C1R", *args))
    out = cupy.empty(2 if kind == "extremes" else 1, np.float32)
    function, operands = {
        "dot": ("nppsDotProd_32f", [a, b, count, out]),
        "norm": ("nppsNorm_L2_32f", [a, count, out]),
        "extremes": ("nppsMinMax_32f", [a, count, out, out[1:]]),
    }[kind]
    return _giving(out, _bind("npps", function, *operands, scratch))
