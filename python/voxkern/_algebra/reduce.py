"""Sums, extremes, histograms and percentiles.

All take a `mask`, which selects the pixels where it is neither 0 nor NaN, and `finite_only`. Given
an `output`, a dtype or an Image of one row, they leave the result on the device and do not wait.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._calls import check, struct
from .._context import Context
from .._grid import Grid
from .._image import Image, ImageLike
from .._native import ffi, lib
from .._operation import Operation, Output


def _options(
    op: Operation, mask: ImageLike | None, finite_only: bool, output: Output, length: int = 1
) -> Any:
    opts = struct("vxk_reduce_opts", finite_only=bool(finite_only), mask=op.optional(mask))
    if output is not None:
        opts.output = op.output(Grid((1, length)), lib.VXK_F64)
    return opts


def _to_number(
    call: Callable[..., int],
    images: tuple[ImageLike, ...],
    mask: ImageLike | None,
    finite_only: bool,
    output: Output,
    context: Context | None,
    *numbers: float,
) -> Any:
    with Operation(context, output) as op:
        # One array that is given twice is borrowed once, so that it is also read once.
        handles = {id(image): image for image in images}
        handles = {key: op.read(image)._handle for key, image in handles.items()}
        opts = _options(op, mask, finite_only, output)
        value = ffi.new("double *") if output is None else ffi.NULL
        check(call(op.ctx, *(handles[id(image)] for image in images), *numbers, opts, value))
    return value[0] if output is None else op.result


def sum(
    image: ImageLike,
    *,
    mask: ImageLike | None = None,
    finite_only: bool = False,
    output: Output = None,
    context: Context | None = None,
) -> Any:
    """The sum of the pixels, as a float. With an `output`, an Image of one voxel."""
    return _to_number(lib.vxk_sum, (image,), mask, finite_only, output, context)


def dot(
    a: ImageLike,
    b: ImageLike,
    *,
    mask: ImageLike | None = None,
    finite_only: bool = False,
    output: Output = None,
    context: Context | None = None,
) -> Any:
    """The sum of a * b, as a float. With an `output`, an Image of one voxel."""
    return _to_number(lib.vxk_dot, (a, b), mask, finite_only, output, context)


def norm(
    image: ImageLike,
    *,
    mask: ImageLike | None = None,
    finite_only: bool = False,
    output: Output = None,
    context: Context | None = None,
) -> Any:
    """The root of the sum of the squares, as a float. With an `output`, an Image of one voxel."""
    return _to_number(lib.vxk_norm, (image,), mask, finite_only, output, context)


def percentile(
    image: ImageLike,
    percent: float,
    *,
    mask: ImageLike | None = None,
    finite_only: bool = False,
    output: Output = None,
    context: Context | None = None,
) -> Any:
    """As NumPy's default, for a `percent` of 0 to 100. With an `output`, an Image of one voxel."""
    if np.ndim(percent) != 0:
        raise TypeError(f"percent is {percent!r}; give one number in each call")
    return _to_number(
        lib.vxk_percentile, (image,), mask, finite_only, output, context, float(percent)
    )


@dataclass(frozen=True)
class Extremes:
    """The least and greatest pixel, and the index of the first of each, in NumPy's order."""

    min: float
    """The least value."""
    max: float
    """The greatest value."""
    argmin: tuple[int, ...]
    """Where `min` is first met."""
    argmax: tuple[int, ...]
    """Where `max` is first met."""


def extremes(
    image: ImageLike,
    *,
    mask: ImageLike | None = None,
    finite_only: bool = False,
    output: Output = None,
    context: Context | None = None,
) -> Any:
    """The `Extremes`. With an `output`, an Image of shape (1, 2) that holds the two values."""
    with Operation(context, output) as op:
        src, found = op.read(image), ffi.new("vxk_extremum[2]")
        opts = _options(op, mask, finite_only, output, 2)
        ends = (found, found + 1) if output is None else (ffi.NULL, ffi.NULL)
        check(lib.vxk_extremes(op.ctx, src._handle, opts, *ends))
    if output is not None:
        return op.result
    argmin, argmax = (tuple(end.voxel)[: src.ndim][::-1] for end in found)
    return Extremes(found[0].value, found[1].value, argmin, argmax)


def _finite_range(op: Operation, src: Image, mask: Any) -> tuple[float, float]:
    found = ffi.new("vxk_extremum[2]")
    opts = struct("vxk_reduce_opts", finite_only=True, mask=mask)
    check(lib.vxk_extremes(op.ctx, src._handle, opts, found, found + 1))
    return found[0].value, found[1].value


def histogram(
    image: ImageLike,
    bins: int = 256,
    range: tuple[float, float] | None = None,
    *,
    mask: ImageLike | None = None,
    output: Output = None,
    context: Context | None = None,
) -> tuple[Any, np.ndarray[Any, Any]]:
    """The counts in equal bins and their edges, as `np.histogram` gives them.

    The default range is that of the finite pixels, for which the call waits. With an `output`, the
    counts are an Image of shape (1, bins).
    """
    if np.ndim(bins) != 0:
        raise TypeError("bins is a list of edges; give the number of equal bins, and their range")
    if not 1 <= (bins := operator.index(bins)) <= lib.VXK_MAX_BINS:
        raise ValueError(f"bins is {bins}; use 1 to {lib.VXK_MAX_BINS}")
    with Operation(context, output) as op:
        src, opts = op.read(image), _options(op, mask, False, output, bins)
        low, high = _finite_range(op, src, opts.mask) if range is None else map(float, range)
        if low == high:
            low, high = low - 0.5, high + 0.5
        counts = np.empty(bins, np.int64)
        on_host = ffi.from_buffer("int64_t[]", counts) if output is None else ffi.NULL
        check(lib.vxk_histogram(op.ctx, src._handle, low, high, bins, opts, on_host))
        edge_type = np.float32 if src.dtype == np.float32 else np.float64
    edges = np.linspace(low, high, bins + 1).astype(edge_type)
    return (counts if output is None else op.result), edges
