"""FDK and SART."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _calls
from .._calls import Progress, check, choice, struct
from .._context import Context, context_list
from .._grid import Grid
from .._image import Image, ImageLike
from .._native import ffi, lib
from .._operation import Operation, Output
from .projectors import centred_grid, counts_opts, read_centred
from .scan import Scan, scan_handle

Window: TypeAlias = Literal["none", "shepp_logan", "cosine", "hamming", "hann"]
Redundancy: TypeAlias = Literal["auto", "full", "short_scan", "displaced"]
RowEnds: TypeAlias = Literal["extended", "zero"]


def fdk_opts(
    op: Operation,
    *,
    window: Window = "none",
    cutoff: float = 1.0,
    redundancy: Redundancy = "auto",
    row_ends: RowEnds = "extended",
    flat: ImageLike | float | None = None,
    dark: ImageLike | float | None = None,
    least_transmission: float | None = None,
    memory: int | None = None,
    more_contexts: Sequence[Context] = (),
    progress: Progress | None = None,
) -> Any:
    counts = ffi.NULL
    if flat is not None:
        counts = counts_opts(op, flat, 0.0 if dark is None else dark, least_transmission)
    elif dark is not None or least_transmission is not None:
        raise ValueError("dark and least_transmission are for raw counts, which need a flat")
    return struct(
        "vxk_fdk_opts",
        window=choice("window", window, "vxk_ramp_window"),
        cutoff=_calls.positive("cutoff", cutoff),
        redundancy=choice("redundancy", redundancy, "vxk_redundancy"),
        row_ends=choice("row_ends", row_ends, "vxk_row_ends"),
        counts=op.keep(counts),
        device_bytes=int(_calls.positive("memory", memory)),
        more_contexts=op.keep(context_list(more_contexts)),
        more_count=len(more_contexts),
        progress=lib.on_progress,
        progress_user=op.keep(ffi.new_handle(progress)),
    )


def fdk(
    projections: ImageLike,
    scan: Scan,
    like: Grid | ImageLike,
    *,
    window: Window = "none",
    cutoff: float = 1.0,
    redundancy: Redundancy = "auto",
    row_ends: RowEnds = "extended",
    flat: ImageLike | float | None = None,
    dark: ImageLike | float | None = None,
    least_transmission: float | None = None,
    memory: int | None = None,
    more_contexts: Sequence[Context] = (),
    output: Output = None,
    progress: Progress | None = None,
    context: Context | None = None,
) -> Image | Any:
    """Filtered back projection of line integrals onto `like`, in at most `memory` device bytes.

    With a `flat`, the projections are raw counts, converted on the way as by `line_integrals`.
    `more_contexts` are further devices that share the work. A row that ends inside the object is
    continued before the filter, unless `row_ends` is "zero".
    """
    with Operation(context, output) as op:
        src = read_centred(op, projections)
        opts = fdk_opts(
            op,
            window=window,
            cutoff=cutoff,
            redundancy=redundancy,
            row_ends=row_ends,
            flat=flat,
            dark=dark,
            least_transmission=least_transmission,
            memory=memory,
            more_contexts=more_contexts,
            progress=progress,
        )
        dst = op.output(centred_grid(like), lib.VXK_F32)
        check(lib.vxk_fdk(op.ctx, dst, src._handle, scan_handle(scan), opts))
    return op.result


@dataclass(frozen=True)
class SartState:
    """How far SART has come."""

    fraction: float
    """Of all the work, up to 1."""
    residual: float
    """The RMS error of this iteration's views so far, each taken just before its own update."""
    iteration: int
    """From 0."""
    iteration_ends: bool
    """True in the last call of each iteration."""


def sart(
    projections: ImageLike,
    scan: Scan,
    like: Grid | ImageLike,
    *,
    iterations: int = 3,
    relaxation: float = 0.3,
    subset_size: int = 1,
    positive: bool = False,
    matched: bool = False,
    view_weights: ArrayLike | None = None,
    start: ImageLike | None = None,
    seed: int = 0,
    memory: int | None = None,
    more_contexts: Sequence[Context] = (),
    output: Output = None,
    progress: Callable[[SartState], object] | None = None,
    context: Context | None = None,
) -> Image | Any:
    """Iterative reconstruction onto `like`. A subset of all the views makes it SIRT.

    It takes at most `memory` device bytes. `more_contexts` are further devices that share the work.
    """

    def report(s: Any) -> None:
        if progress:
            progress(SartState(s.fraction, s.residual, s.iteration, bool(s.iteration_ends)))

    weights = None if view_weights is None else np.ascontiguousarray(view_weights, float)
    if weights is not None and weights.shape != (len(scan),):
        raise ValueError(
            f"view_weights has shape {weights.shape}; give one for each of {len(scan)} views"
        )
    user = ffi.new_handle(report)
    with Operation(context, output) as op:
        src = read_centred(op, projections)
        opts = struct(
            "vxk_sart_opts",
            iterations=_calls.positive("iterations", iterations),
            relaxation=_calls.positive("relaxation", relaxation),
            subset_size=_calls.positive("subset_size", subset_size),
            positive=positive,
            matched=matched,
            view_weights=ffi.NULL if weights is None else ffi.from_buffer("double[]", weights),
            start=op.optional(start),
            seed=seed,
            device_bytes=int(_calls.positive("memory", memory)),
            more_contexts=op.keep(context_list(more_contexts)),
            more_count=len(more_contexts),
            progress=lib.on_sart_progress,
            progress_user=user,
        )
        dst = op.output(centred_grid(like), lib.VXK_F32)
        check(lib.vxk_sart(op.ctx, dst, src._handle, scan_handle(scan), opts))
    return op.result
