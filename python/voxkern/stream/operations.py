"""The library's own operations, from a source to a target."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._calls import PerAxis, Progress, check, created
from .._conebeam.projectors import centred_grid
from .._conebeam.reconstruction import fdk_opts
from .._conebeam.scan import Scan, scan_handle
from .._context import Context
from .._detect import Peaks, _unpack, detect_opts
from .._dtypes import pixel_type
from .._filters import Mode, Units, convolve_opts, dog_opts, gaussian_opts, window_opts
from .._grid import Grid
from .._image import Image, ImageLike
from .._native import ffi, lib
from .._operation import Operation, Output
from .._resample import Order, Spline, shift_field, warp_opts
from .blocks import BlockPlan, Blocks, Schedule
from .ends import Ends, Source, Target


def _filter(
    function: Any,
    options_for: Callable[[Operation, int], Any],
    source: Source,
    target: Target,
    blocks: Blocks | None,
    progress: Progress | None,
    context: Context | None,
    keeps_type: bool = False,
) -> BlockPlan:
    with Ends(source, context) as ends:
        opts = options_for(ends.op, len(ends.grid.shape))
        schedule = Schedule(ends, blocks, progress)
        code = pixel_type(ends.dtype) if keeps_type else lib.VXK_F32
        sink = ends.sink(target, ends.grid, code, schedule.plan_only)
        check(function(ends.op.ctx, sink, ends.source, opts, schedule.opts, schedule.c_plan))
    return schedule.plan()


def gaussian(
    source: Source,
    target: Target,
    sigma: PerAxis,
    *,
    mode: Mode = "mirror",
    cval: float = 0.0,
    truncate: float = 3.0,
    units: Units = "voxels",
    blocks: Blocks | None = None,
    progress: Progress | None = None,
    context: Context | None = None,
) -> BlockPlan:
    """`voxkern.gaussian`, in blocks."""

    def options(op: Operation, ndim: int) -> Any:
        return gaussian_opts(ndim, sigma, mode, cval, truncate, units)

    return _filter(lib.vxk_gaussian_blocks, options, source, target, blocks, progress, context)


def dog(
    source: Source,
    target: Target,
    sigma: PerAxis,
    *,
    ratio: float | None = None,
    image_sigma: PerAxis = 0.0,
    mode: Mode = "mirror",
    cval: float = 0.0,
    units: Units = "voxels",
    blocks: Blocks | None = None,
    progress: Progress | None = None,
    context: Context | None = None,
) -> BlockPlan:
    """`voxkern.dog`, in blocks."""

    def options(op: Operation, ndim: int) -> Any:
        return dog_opts(ndim, sigma, ratio, image_sigma, mode, cval, units)

    return _filter(lib.vxk_dog_blocks, options, source, target, blocks, progress, context)


def convolve(
    source: Source,
    target: Target,
    taps: Sequence[ArrayLike | None],
    *,
    mode: Mode = "mirror",
    cval: float = 0.0,
    blocks: Blocks | None = None,
    progress: Progress | None = None,
    context: Context | None = None,
) -> BlockPlan:
    """`voxkern.convolve`, in blocks."""

    def options(op: Operation, ndim: int) -> Any:
        return convolve_opts(op, ndim, taps, mode, cval)

    return _filter(lib.vxk_convolve_blocks, options, source, target, blocks, progress, context)


def box_filter(
    source: Source,
    target: Target,
    size: int | Sequence[int],
    *,
    mode: Mode = "mirror",
    cval: float = 0.0,
    blocks: Blocks | None = None,
    progress: Progress | None = None,
    context: Context | None = None,
) -> BlockPlan:
    """`voxkern.box_filter`, in blocks."""

    def options(op: Operation, ndim: int) -> Any:
        return window_opts(size, ndim, mode, cval)

    function = lib.vxk_box_filter_blocks
    return _filter(function, options, source, target, blocks, progress, context)


def median_filter(
    source: Source,
    target: Target,
    size: int | Sequence[int],
    *,
    mode: Mode = "mirror",
    cval: float = 0.0,
    blocks: Blocks | None = None,
    progress: Progress | None = None,
    context: Context | None = None,
) -> BlockPlan:
    """`voxkern.median_filter`, in blocks."""

    def options(op: Operation, ndim: int) -> Any:
        return window_opts(size, ndim, mode, cval)

    function = lib.vxk_median_filter_blocks
    return _filter(function, options, source, target, blocks, progress, context, keeps_type=True)


def detect(
    source: Source,
    sigma: PerAxis | None = None,
    threshold: float = 0.008,
    *,
    blocks: Blocks | None = None,
    progress: Progress | None = None,
    context: Context | None = None,
    **options: Any,
) -> Peaks | Any:
    """`voxkern.detect`, with its options, in blocks. With `plan_only`, it returns the plan."""
    with Ends(source, context) as ends:
        ndim, schedule = len(ends.grid.shape), Schedule(ends, blocks, progress)
        opts = detect_opts(ndim, sigma=sigma, threshold=threshold, **options)

        def search(peaks: Any) -> Any:
            args = ends.op.ctx, ends.source, opts, schedule.opts
            return lib.vxk_detect_blocks(*args, peaks, schedule.c_plan)

        found = created("vxk_peaks **", lib.vxk_peaks_release, search)
    return schedule.plan() if schedule.plan_only else _unpack(found, ndim)


def fdk(
    projections: Source,
    target: Target,
    scan: Scan,
    like: Grid | ImageLike,
    *,
    context: Context | None = None,
    **options: Any,
) -> None:
    """`voxkern.fdk`, with its options. All the views pass through each slab of the volume."""
    grid = centred_grid(like)
    with Ends(projections, context, Grid.centred) as ends:
        opts, sink = fdk_opts(ends.op, **options), ends.sink(target, grid, lib.VXK_F32)
        volume = grid._desc(lib.VXK_F32)
        check(lib.vxk_fdk_streamed(ends.op.ctx, sink, volume, ends.source, scan_handle(scan), opts))


def warp_movie(
    movie: Source,
    target: Target | None,
    shift_y: ArrayLike,
    shift_x: ArrayLike,
    *,
    order: Order = 3,
    prefiltered: Spline | None = None,
    dtype: DTypeLike | None = None,
    progress: Progress | None = None,
    context: Context | None = None,
) -> Image:
    """`voxkern.warp_movie`, a frame at a time. Returns the sum of the frames, before rounding.

    The warped frames go to `target`, unless that is None, in `dtype`: by default the movie's own.
    """
    with Ends(movie, context) as ends:
        op, code = ends.op, pixel_type(ends.dtype if dtype is None else dtype)
        field = shift_field(op, shift_y, shift_x)
        opts = warp_opts(op, order, prefiltered, dtype, progress)
        opts.write_type = code
        sink = ffi.NULL if target is None else ends.sink(target, ends.grid, code)
        frame = Grid._from_c(ends.grid.shape[-2:], ffi.new("vxk_geometry *", ends.grid._geometry))
        real = np.float64 if ends.dtype == np.float64 else np.float32
        total = Image.empty(frame, real, context=op.context)
        check(lib.vxk_warp_movie(op.ctx, sink, total._handle, ends.source, field, opts))
    return total


def warp_frame(
    image: ImageLike,
    frame: int,
    frames: int,
    shift_y: ArrayLike,
    shift_x: ArrayLike,
    *,
    order: Order = 3,
    prefiltered: Spline | None = None,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """Warps one image as number `frame`, from 0, of a movie of `frames`, as they arrive."""
    with Operation(context, output) as op:
        src, field = op.read(image), shift_field(op, shift_y, shift_x)
        field.frames = frames
        opts = warp_opts(op, order, prefiltered, output, None)
        dst = op.output(src, pixel_type(src.dtype))
        check(lib.vxk_warp(op.ctx, dst, src._handle, field, frame, opts))
    return op.result
