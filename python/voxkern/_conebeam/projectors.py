"""The projectors, and the conversion of raw counts."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._calls import check, choice, positive, struct
from .._context import Context
from .._grid import Grid
from .._image import Image, ImageLike
from .._native import ffi, lib
from .._operation import Operation, Output, grid_of, with_geometry
from .scan import Scan, scan_handle


def centred_grid(like: Grid | ImageLike) -> Grid:
    return grid_of(like, Grid.centred)


def read_centred(op: Operation, given: ImageLike) -> Image:
    given = with_geometry(given)
    image = op.read(given)
    return image if isinstance(given, Image) else op.placed(image, Grid.centred(image.shape))


def _apply(
    function: Any,
    given: ImageLike,
    scan: Scan,
    like: Grid | ImageLike,
    views: Sequence[int] | None,
    accumulate: bool,
    check_input: bool,
    edge: str,
    output: Output,
    context: Context | None,
) -> Image | Any:
    if accumulate and (output is None or isinstance(output, (type, str, np.dtype))):
        raise ValueError("accumulate needs an image or array as output, to add to")
    target = centred_grid(like)
    with Operation(context, output) as op:
        src = read_centred(op, given)
        indices = ffi.NULL
        if views is not None:
            stack = target.shape if function == lib.vxk_forward_project else src.shape
            slices = stack[0] if len(stack) == 3 else 1
            if len(views) != slices:
                raise ValueError(f"views has {len(views)} indices, but the stack {slices} slices")
            indices = ffi.new("int64_t[]", list(map(operator.index, views)))
        opts = struct(
            "vxk_project_opts",
            views=indices,
            accumulate=accumulate,
            check_input=check_input,
            edge=choice("edge", edge, "vxk_volume_edge"),
        )
        dst = op.output(target, lib.VXK_F32)
        check(function(op.ctx, dst, src._handle, scan_handle(scan), opts))
    return op.result


def project(
    volume: ImageLike,
    scan: Scan,
    like: Grid | ImageLike,
    *,
    views: Sequence[int] | None = None,
    accumulate: bool = False,
    check_input: bool = True,
    edge: str = "clipped",
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """Line integrals through the volume, by Joseph's method, on the detector grid `like`.

    `views` gives each slice of the stack its view of the scan, for a subset. `accumulate` adds to
    `output`. `check_input` warns of input that cannot be right, and waits for the device to do so;
    turn it off in a solver's loop. `edge` is "clipped", where the volume ends at its outermost
    voxel centres, or "padded", where it fades to zero and the projections of its slabs add up.
    """
    function = lib.vxk_forward_project
    return _apply(
        function, volume, scan, like, views, accumulate, check_input, edge, output, context
    )


def back_project(
    projections: ImageLike,
    scan: Scan,
    like: Grid | ImageLike,
    *,
    matched: bool = False,
    views: Sequence[int] | None = None,
    accumulate: bool = False,
    check_input: bool = True,
    edge: str = "clipped",
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """Voxel-driven back projection onto `like` or, if `matched`, the transpose of `project`.

    The other options are those of `project`.
    """
    function = lib.vxk_forward_project_adjoint if matched else lib.vxk_back_project
    return _apply(
        function, projections, scan, like, views, accumulate, check_input, edge, output, context
    )


def counts_opts(
    op: Operation,
    flat: ImageLike | float,
    dark: ImageLike | float,
    least_transmission: float | None,
) -> Any:
    least = positive("least_transmission", least_transmission)
    opts = struct("vxk_counts_opts", least_transmission=least)
    if np.isscalar(flat):
        opts.flat_value = flat
    else:
        opts.flat = op.read(flat)._handle
    if np.isscalar(dark):
        opts.dark_value = dark
    else:
        opts.dark = op.read(dark)._handle
    return opts


def line_integrals(
    counts: ImageLike,
    flat: ImageLike | float,
    dark: ImageLike | float = 0.0,
    *,
    least_transmission: float | None = None,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """-log((counts - dark) / (flat - dark)). The result keeps the grid of `counts`.

    The ratio is raised to `least_transmission`, by default 1e-6, so that zero counts stay finite.
    """
    with Operation(context, output) as op:
        src, opts = read_centred(op, counts), counts_opts(op, flat, dark, least_transmission)
        check(lib.vxk_line_integrals(op.ctx, op.output(src, lib.VXK_F32), src._handle, opts))
    return op.result
