"""FDK's ramp filter and redundancy weights, for reconstructions of one's own."""

from typing import Any

import numpy as np

from .._calls import check, choice, positive, struct
from .._context import Context
from .._grid import Floats, Grid
from .._image import Image, ImageLike
from .._native import ffi, lib
from .._operation import Operation, Output
from .projectors import centred_grid, read_centred
from .reconstruction import Redundancy, RowEnds, Window
from .scan import Scan, scan_handle


def ramp_filter(
    projections: ImageLike,
    *,
    window: Window = "none",
    cutoff: float = 1.0,
    row_ends: RowEnds = "extended",
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """Multiplies the spectrum of each row by |f|, in cycles per millimetre, and by the window.

    The options are those of `fdk`. The filter is linear only if `row_ends` is "zero".
    """
    opts = struct(
        "vxk_ramp_opts",
        window=choice("window", window, "vxk_ramp_window"),
        cutoff=positive("cutoff", cutoff),
        row_ends=choice("row_ends", row_ends, "vxk_row_ends"),
    )
    with Operation(context, output) as op:
        src = read_centred(op, projections)
        check(lib.vxk_ramp_filter(op.ctx, op.output(src, lib.VXK_F32), src._handle, opts))
    return op.result


def redundancy_weights(
    scan: Scan,
    like: Grid | ImageLike,
    *,
    redundancy: Redundancy = "auto",
    output: Output = None,
    context: Context | None = None,
) -> tuple[Image | Any, Floats]:
    """FDK's weight for each pixel of the projections `like`, and each view's share of the orbit.

    The weights of a ray and its opposite add up to 1. The shares are radians. A helix is refused,
    since its weights belong to voxels.
    """
    handle = scan_handle(scan)
    shares = np.zeros(len(scan))
    opts = struct(
        "vxk_redundancy_opts",
        redundancy=choice("redundancy", redundancy, "vxk_redundancy"),
        view_shares=ffi.from_buffer("double[]", shares),
    )
    with Operation(context, output) as op:
        dst = op.output(centred_grid(like), lib.VXK_F32)
        check(lib.vxk_redundancy_weights(op.ctx, dst, handle, opts))
    return op.result, shares
