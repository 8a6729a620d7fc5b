"""Filters, pyramids and statistics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._calls import PerAxis, Progress, check, choice, positive, struct, xyz
from ._context import Context
from ._dtypes import narrowed_to_int32
from ._grid import Grid
from ._image import Image, ImageLike, pixel_type
from ._native import ffi, lib
from ._operation import Operation, Output

Mode: TypeAlias = Literal["mirror", "reflect", "nearest", "wrap", "constant"]
Units: TypeAlias = Literal["voxels", "world"]


def block_opts(memory: int | None, user: Any) -> Any:
    budget = int(positive("memory", memory))
    return struct(
        "vxk_block_opts", device_bytes=budget, progress=lib.on_progress, progress_user=user
    )


def _run_filter(
    name: str,
    op: Operation,
    src: Image,
    opts: Any,
    memory: int | None,
    progress: Progress | None,
    output_type: int = lib.VXK_F32,
) -> None:
    dst = op.output(src, output_type)
    if memory is None and progress is None and not op.gains_by_blocks(src):
        check(getattr(lib, name)(op.ctx, dst, src._handle, opts))
        return
    user = ffi.new_handle(progress)
    sink, source = struct("vxk_sink", image=dst), struct("vxk_source", image=src._handle)
    in_blocks = getattr(lib, f"{name}_blocks")
    check(in_blocks(op.ctx, sink, source, opts, block_opts(memory, user), ffi.NULL))


@lru_cache
def _gaussian_opts(
    sigma: tuple[float, ...], mode: str, cval: float, truncate: float, units: str
) -> Any:
    return struct(
        "vxk_gaussian_opts",
        sigma=sigma,
        border=choice("mode", mode, "vxk_border"),
        border_value=cval,
        truncate=positive("truncate", truncate),
        units=choice("units", units, "vxk_units"),
    )


def gaussian_opts(
    ndim: int, sigma: PerAxis, mode: Mode, cval: float, truncate: float, units: Units
) -> Any:
    sigmas = xyz("sigma", sigma, ndim)
    return _gaussian_opts(sigmas, str(mode), float(cval), float(truncate), str(units))


def dog_opts(
    ndim: int,
    sigma: PerAxis,
    ratio: float | None,
    image_sigma: PerAxis,
    mode: Mode,
    cval: float,
    units: Units,
) -> Any:
    return struct(
        "vxk_dog_opts",
        sigma=xyz("sigma", sigma, ndim),
        ratio=positive("ratio", ratio),
        image_sigma=xyz("image_sigma", image_sigma, ndim),
        border=choice("mode", mode, "vxk_border"),
        border_value=cval,
        units=choice("units", units, "vxk_units"),
    )


def convolve_opts(
    op: Operation, ndim: int, taps: Sequence[ArrayLike | None], mode: Mode, cval: float
) -> Any:
    if len(taps) != ndim or any(t is not None and np.ndim(t) != 1 for t in taps):
        raise ValueError(f"taps must hold a 1-D array or None for each of {ndim} axes")
    lines = op.keep([None if t is None else np.ascontiguousarray(t, float) for t in reversed(taps)])
    return struct(
        "vxk_convolve_opts",
        taps=[ffi.NULL if t is None else ffi.from_buffer("double[]", t) for t in lines],
        tap_count=[0 if t is None else len(t) for t in lines],
        border=choice("mode", mode, "vxk_border"),
        border_value=cval,
    )


def gaussian(
    image: ImageLike,
    sigma: PerAxis,
    *,
    mode: Mode = "mirror",
    cval: float = 0.0,
    truncate: float = 3.0,
    units: Units = "voxels",
    output: Output = None,
    memory: int | None = None,
    progress: Progress | None = None,
    context: Context | None = None,
) -> Image | Any:
    """Gaussian blur, in float32. A sigma of 0 skips that axis.

    With `memory` (device bytes) or `progress`, it runs in blocks, and Ctrl-C stops it between two.
    """
    with Operation(context, output) as op:
        src = op.read(image)
        opts = gaussian_opts(src._ndim, sigma, mode, cval, truncate, units)
        _run_filter("vxk_gaussian", op, src, opts, memory, progress)
    return op.result


def dog(
    image: ImageLike,
    sigma: PerAxis,
    *,
    ratio: float = 2**0.25,
    image_sigma: PerAxis = 0.0,
    mode: Mode = "mirror",
    cval: float = 0.0,
    units: Units = "voxels",
    output: Output = None,
    memory: int | None = None,
    progress: Progress | None = None,
    context: Context | None = None,
) -> Image | Any:
    """Difference of Gaussians: (blur(sigma) - blur(ratio * sigma)) / (ratio - 1), in float32.

    `image_sigma` is the blur that the image has already, in voxels. See also `gaussian`.
    """
    with Operation(context, output) as op:
        src = op.read(image)
        opts = dog_opts(src._ndim, sigma, ratio, image_sigma, mode, cval, units)
        _run_filter("vxk_dog", op, src, opts, memory, progress)
    return op.result


def window_opts(size: int | Sequence[int], ndim: int, mode: str, cval: float) -> Any:
    lengths = xyz("size", size, ndim)
    if not all(1 <= length < 2**31 and length == int(length) for length in lengths):
        raise ValueError(f"size is {size}; use whole numbers of 1 or more")
    return struct(
        "vxk_window_opts",
        size=[int(length) for length in lengths],
        border=choice("mode", mode, "vxk_border"),
        border_value=cval,
    )


def box_filter(
    image: ImageLike,
    size: int | Sequence[int],
    *,
    mode: Mode = "mirror",
    cval: float = 0.0,
    output: Output = None,
    memory: int | None = None,
    progress: Progress | None = None,
    context: Context | None = None,
) -> Image | Any:
    """The mean of each window, in float32, as SciPy's `uniform_filter`. See also `gaussian`."""
    with Operation(context, output) as op:
        src = op.read(image)
        opts = window_opts(size, src._ndim, mode, cval)
        _run_filter("vxk_box_filter", op, src, opts, memory, progress)
    return op.result


def median_filter(
    image: ImageLike,
    size: int | Sequence[int],
    *,
    mode: Mode = "mirror",
    cval: float = 0.0,
    output: Output = None,
    memory: int | None = None,
    progress: Progress | None = None,
    context: Context | None = None,
) -> Image | Any:
    """The median of each window, in the image's type, as SciPy's. See also `gaussian`.

    A window that holds a NaN gives NaN.
    """
    with Operation(context, output) as op:
        src = op.read(image)
        opts = window_opts(size, src._ndim, mode, cval)
        _run_filter("vxk_median_filter", op, src, opts, memory, progress, pixel_type(src.dtype))
    return op.result


def convolve(
    image: ImageLike,
    taps: Sequence[ArrayLike | None],
    *,
    mode: Mode = "mirror",
    cval: float = 0.0,
    output: Output = None,
    memory: int | None = None,
    progress: Progress | None = None,
    context: Context | None = None,
) -> Image | Any:
    """Separable convolution, in float32: for each axis, an odd number of taps or None."""
    with Operation(context, output) as op:
        src = op.read(image)
        opts = convolve_opts(op, src.ndim, taps, mode, cval)
        _run_filter("vxk_convolve", op, src, opts, memory, progress)
    return op.result


def gradient(
    image: ImageLike,
    sigma: float = 0.0,
    *,
    mode: Mode = "mirror",
    cval: float = 0.0,
    context: Context | None = None,
) -> tuple[Image, ...]:
    """The gradient's x, y and z components in the world, after a blur of `sigma` millimetres."""
    with Operation(context) as op:
        src = op.read(image)
        parts = tuple(Image.empty(src.grid, context=op.context) for _ in range(3))
        border = choice("mode", mode, "vxk_border")
        opts = struct("vxk_gradient_opts", sigma=sigma, border=border, border_value=cval)
        check(lib.vxk_gradient(op.ctx, [part._handle for part in parts], src._handle, opts))
    return parts


def lowpass5(
    image: ImageLike,
    axes: Literal["xy", "x", "y"] = "xy",
    *,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """The integer filter of iLab's Envision that halves each slice, in int32."""
    passes = choice("axes", axes, "vxk_lowpass_axes")
    with Operation(context, output) as op:
        src = op.read(narrowed_to_int32(image))
        desc = lib.vxk_lowpass5_describe(src._handle, passes)
        halved = Grid._from_c(tuple(desc.size)[: src.ndim][::-1], desc.geometry)
        check(lib.vxk_lowpass5(op.ctx, op.output(halved, lib.VXK_I32), src._handle, passes))
    return op.result


def lowpass9(
    image: ImageLike,
    axes: Literal["xy", "x", "y"] = "xy",
    *,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """Envision's wider integer filter, which keeps the size, in int32."""
    passes = choice("axes", axes, "vxk_lowpass_axes")
    with Operation(context, output) as op:
        src = op.read(narrowed_to_int32(image))
        check(lib.vxk_lowpass9(op.ctx, op.output(src, lib.VXK_I32), src._handle, passes))
    return op.result


def pyramid(
    image: ImageLike,
    depth: int,
    *,
    kind: Literal["gaussian", "isotropic", "lowpass5"] | None = None,
    sigma: float | None = None,
    first_level: int = 0,
    context: Context | None = None,
) -> list[Image]:
    """`depth` levels: a copy of the image, and then each half the size of the one before.

    "lowpass5" halves x and y, in int32, and is the default for integer pixels. "gaussian" halves z
    too, in float32, and is the default for floats or with a `sigma`, which is 1 voxel unless given.
    "isotropic" is like it, but leaves an axis alone until the others have become about as coarse.
    The list starts at `first_level`; 1 saves the copy.
    """
    blur = positive("sigma", sigma)

    def kind_for(pixels: int) -> int:
        if kind is None:
            return int(lib.vxk_pyramid_default_kind(pixels, blur))
        return choice("kind", kind, "vxk_pyramid_kind")

    if kind_for(lib.VXK_I32) == lib.VXK_PYRAMID_LOWPASS5:
        image = narrowed_to_int32(image)  # It leaves floats as they are.
    with Operation(context) as op:
        src = op.read(image)
        opts = struct(
            "vxk_pyramid_opts",
            kind=kind_for(pixel_type(src.dtype)),
            sigma=blur,
            first_level=first_level,
        )
        levels = ffi.new("vxk_image *[]", max(1, min(depth, lib.VXK_MAX_DEPTH)))
        check(lib.vxk_pyramid(op.ctx, src._handle, depth, opts, levels))
        handles = [ffi.gc(level, lib.vxk_image_release) for level in levels[first_level:depth]]
        return [Image._adopt(handle, src.ndim, op.context) for handle in handles]


@dataclass(frozen=True)
class Statistics:
    """Of an image's finite pixels."""

    count: int
    """The finite pixels."""
    non_finite: int
    """The NaNs and infinities, which are left out."""
    min: float
    """The least of them."""
    max: float
    """The greatest of them."""
    sum: float
    """Taken in a fixed order, so that every run gives the same bits."""
    mean: float
    """`sum` over `count`."""
    variance: float
    """It divides by `count`."""


def statistics(image: ImageLike, *, context: Context | None = None) -> Statistics:
    """Measures the image on the device."""
    with Operation(context) as op:
        src, s = op.read(image), struct("vxk_statistics")
        check(lib.vxk_image_statistics(op.ctx, src._handle, s))
    return Statistics(s.count, s.non_finite, s.min, s.max, s.sum, s.mean, s.variance)
