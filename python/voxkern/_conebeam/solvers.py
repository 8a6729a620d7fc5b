"""CGLS and total variation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .. import _calls
from .._calls import check, struct
from .._context import Context, context_list
from .._grid import Grid
from .._image import Image, ImageLike
from .._native import ffi, lib
from .._operation import Operation, Output
from .projectors import centred_grid, read_centred
from .scan import Scan, scan_handle


@dataclass(frozen=True)
class SolverState:
    """Where `cgls` or `tv` stands after an iteration."""

    iterations: int
    """Done so far."""
    fraction: float
    """Of the most iterations; 1 after the last, whatever ended them."""
    residual: float
    """The weighted RMS of projected minus measured pixels."""
    change: float
    """The norm of the last step, over that of the volume."""
    tv_weight: float
    """The lambda of `tv`; 0 for `cgls`."""


def _solver_opts(
    op: Operation,
    *,
    positive: bool,
    weights: ImageLike | None,
    start: ImageLike | None,
    memory: int | None,
    more_contexts: Sequence[Context],
    progress: Callable[[SolverState], object] | None,
    **amounts: float | None,
) -> Any:
    def report(s: Any) -> None:
        if progress:
            progress(SolverState(s.iterations, s.fraction, s.residual, s.change, s.tv_weight))

    return struct(
        "vxk_solver_opts",
        positivity=lib.VXK_POSITIVITY_ON if positive else lib.VXK_POSITIVITY_OFF,
        weights=op.optional(weights),
        start=op.optional(start),
        device_bytes=int(_calls.positive("memory", memory)),
        more_contexts=op.keep(context_list(more_contexts)),
        more_count=len(more_contexts),
        progress=lib.on_solver_progress,
        progress_user=op.keep(ffi.new_handle(report)),
        **{name: _calls.positive(name, amount) for name, amount in amounts.items()},
    )


def cgls(
    projections: ImageLike,
    scan: Scan,
    like: Grid | ImageLike,
    *,
    iterations: int | None = None,
    tolerance: float | None = None,
    target_residual: float | None = None,
    positive: bool = False,
    weights: ImageLike | None = None,
    start: ImageLike | None = None,
    memory: int | None = None,
    more_contexts: Sequence[Context] = (),
    output: Output = None,
    progress: Callable[[SolverState], object] | None = None,
    context: Context | None = None,
) -> Image | Any:
    """Least squares by conjugate gradients onto `like`, in at most `memory` device bytes.

    It stops after `iterations` (20), or once the state's change is at most `tolerance` or its
    residual at most `target_residual`. `weights` has one for each pixel; 0 leaves that out.
    `more_contexts` are further devices that share the work.
    """
    with Operation(context, output) as op:
        src = read_centred(op, projections)
        opts = _solver_opts(
            op,
            iterations=iterations,
            tolerance=tolerance,
            target_residual=target_residual,
            positive=positive,
            weights=weights,
            start=start,
            memory=memory,
            more_contexts=more_contexts,
            progress=progress,
        )
        dst = op.output(centred_grid(like), lib.VXK_F32)
        check(lib.vxk_cgls(op.ctx, dst, src._handle, scan_handle(scan), opts, ffi.NULL))
    return op.result


def tv(
    projections: ImageLike,
    scan: Scan,
    like: Grid | ImageLike,
    *,
    tv_strength: float | None = None,
    tv_weight: float | None = None,
    iterations: int | None = None,
    tolerance: float | None = None,
    target_residual: float | None = None,
    positive: bool = True,
    weights: ImageLike | None = None,
    start: ImageLike | None = None,
    memory: int | None = None,
    more_contexts: Sequence[Context] = (),
    output: Output = None,
    progress: Callable[[SolverState], object] | None = None,
    context: Context | None = None,
) -> Image | Any:
    """Least squares plus total variation onto `like`, for few or noisy views.

    Lambda is `tv_weight`, which by default is found from the projections, times `tv_strength`;
    more is smoother. There are at most 200 `iterations` by default. The rest is as for `cgls`.
    """
    with Operation(context, output) as op:
        src = read_centred(op, projections)
        opts = _solver_opts(
            op,
            tv_strength=tv_strength,
            tv_weight=tv_weight,
            iterations=iterations,
            tolerance=tolerance,
            target_residual=target_residual,
            positive=positive,
            weights=weights,
            start=start,
            memory=memory,
            more_contexts=more_contexts,
            progress=progress,
        )
        dst = op.output(centred_grid(like), lib.VXK_F32)
        check(lib.vxk_tv(op.ctx, dst, src._handle, scan_handle(scan), opts, ffi.NULL))
    return op.result
