"""Cone-beam projection and reconstruction, in RTK's conventions.

Projections have shape (views, v, u), and their grid gives each pixel its place on the detector.
Wherever a bare array or a shape stands for a grid here, it is centred, with 1 mm spacing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _calls
from ._calls import Path, Progress, c_path, check, choice, created, expect, struct
from ._context import Context
from ._grid import Floats, Grid
from ._image import Image, ImageLike
from ._native import ffi, lib
from ._operation import Operation, Output, grid_of, with_geometry


class Scan:
    """The views of a scan. Angles are degrees, and lengths millimetres.

    `sid` is from the source to the isocentre, and `sdd` to the detector (0 for parallel rays).
    Each argument holds for all views or has one entry for each; an offset is (u, v).
    """

    def __init__(
        self,
        angles: ArrayLike,
        sid: ArrayLike,
        sdd: ArrayLike,
        *,
        out_of_plane_angle: ArrayLike = 0.0,
        in_plane_angle: ArrayLike = 0.0,
        detector_offset: ArrayLike = (0.0, 0.0),
        source_offset: ArrayLike = (0.0, 0.0),
    ) -> None:
        count = np.size(angles)
        given = {
            "gantry_angle": angles,
            "sid": sid,
            "sdd": sdd,
            "out_of_plane_angle": out_of_plane_angle,
            "in_plane_angle": in_plane_angle,
            "detector_offset": detector_offset,
            "source_offset": source_offset,
        }
        views = ffi.new("vxk_scan_view[]", count)
        for name, values in given.items():
            shape = (count, 2) if name.endswith("offset") else (count,)
            try:
                column = np.broadcast_to(np.asarray(values, float), shape).tolist()
            except ValueError:
                raise ValueError(f"{name} has shape {np.shape(values)}; use {shape}") from None
            for view, value in zip(views, column, strict=True):
                setattr(view, name, value)
        self._open(lib.vxk_scan_create, views, count, ffi.NULL)

    def _open(self, function: Any, *args: Any) -> None:
        self._handle = created("vxk_scan **", lib.vxk_scan_release, function, *args)

    def __getstate__(self) -> tuple[bytes, float]:
        views = ffi.buffer(
            lib.vxk_scan_views(self._handle), len(self) * ffi.sizeof("vxk_scan_view")
        )
        return bytes(views), lib.vxk_scan_detector_radius(self._handle)

    def __setstate__(self, state: tuple[bytes, float]) -> None:
        views = ffi.from_buffer("vxk_scan_view[]", state[0])
        opts = struct("vxk_scan_opts", detector_radius=state[1])
        self._open(lib.vxk_scan_create, views, len(views), opts)

    def __len__(self) -> int:
        return int(lib.vxk_scan_count(self._handle))

    @property
    def angles(self) -> Floats:
        views = lib.vxk_scan_views(self._handle)
        return np.array([views[i].gantry_angle for i in range(len(self))])

    @property
    def matrices(self) -> Floats:
        """For each view, the 3x4 matrix from (x, y, z, 1) to (u w, v w, w)."""
        views, result = lib.vxk_scan_views(self._handle), np.empty((len(self), 3, 4))
        for i, matrix in enumerate(result):
            lib.vxk_scan_view_matrix(views + i, ffi.from_buffer("double[][4]", matrix))
        return result


def _handle_of(scan: Scan) -> Any:
    return expect("scan", scan, Scan)._handle


def read_scan(path: Path) -> Scan:
    """Reads RTK's XML geometry."""
    scan = Scan.__new__(Scan)
    scan._open(lib.vxk_read_scan, c_path(path))
    return scan


def write_scan(path: Path, scan: Scan) -> None:
    """Writes RTK's XML geometry."""
    check(lib.vxk_write_scan(c_path(path), _handle_of(scan)))


def _target(like: Grid | ImageLike) -> Grid:
    return grid_of(like, Grid.centred)


def _input(op: Operation, given: ImageLike) -> Image:
    given = with_geometry(given)
    image = op.read(given)
    return image if isinstance(given, Image) else op.placed(image, Grid.centred(image.shape))


def _apply(
    function: Any,
    given: ImageLike,
    scan: Scan,
    like: Grid | ImageLike,
    output: Output,
    context: Context | None,
) -> Image | Any:
    with Operation(context, output) as op:
        src = _input(op, given)
        dst = op.output(_target(like), lib.VXK_F32)
        opts = struct("vxk_project_opts", check_input=True)
        check(function(op.ctx, dst, src._handle, _handle_of(scan), opts))
    return op.result


def project(
    volume: ImageLike,
    scan: Scan,
    like: Grid | ImageLike,
    *,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """Line integrals through the volume, by Joseph's method, on the detector grid `like`."""
    return _apply(lib.vxk_forward_project, volume, scan, like, output, context)


def back_project(
    projections: ImageLike,
    scan: Scan,
    like: Grid | ImageLike,
    *,
    matched: bool = False,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """Voxel-driven back projection onto `like` or, if `matched`, the transpose of `project`."""
    function = lib.vxk_forward_project_adjoint if matched else lib.vxk_back_project
    return _apply(function, projections, scan, like, output, context)


def line_integrals(
    counts: ImageLike,
    flat: ImageLike | float,
    dark: ImageLike | float = 0.0,
    *,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """-log((counts - dark) / (flat - dark)). The result keeps the grid of `counts`."""
    with Operation(context, output) as op:
        src, opts = _input(op, counts), struct("vxk_counts_opts")
        for name, field in (("flat", flat), ("dark", dark)):
            if np.isscalar(field):
                setattr(opts, f"{name}_value", field)
            else:
                setattr(opts, name, op.read(field)._handle)
        check(lib.vxk_line_integrals(op.ctx, op.output(src, lib.VXK_F32), src._handle, opts))
    return op.result


def fdk(
    projections: ImageLike,
    scan: Scan,
    like: Grid | ImageLike,
    *,
    window: Literal["none", "shepp_logan", "cosine", "hamming", "hann"] = "none",
    cutoff: float = 1.0,
    redundancy: Literal["auto", "full", "short_scan", "displaced"] = "auto",
    memory: int | None = None,
    output: Output = None,
    progress: Progress | None = None,
    context: Context | None = None,
) -> Image | Any:
    """Filtered back projection of line integrals onto `like`, in at most `memory` device bytes."""
    user = ffi.new_handle(progress)
    opts = struct(
        "vxk_fdk_opts",
        window=choice("window", window, "vxk_ramp_window"),
        cutoff=_calls.positive("cutoff", cutoff),
        redundancy=choice("redundancy", redundancy, "vxk_redundancy"),
        device_bytes=int(_calls.positive("memory", memory)),
        progress=lib.on_progress,
        progress_user=user,
    )
    with Operation(context, output) as op:
        src = _input(op, projections)
        dst = op.output(_target(like), lib.VXK_F32)
        check(lib.vxk_fdk(op.ctx, dst, src._handle, _handle_of(scan), opts))
    return op.result


@dataclass(frozen=True)
class SartState:
    """How far SART has come. `residual` is the RMS error of this iteration's views so far."""

    fraction: float
    residual: float
    iteration: int
    iteration_ends: bool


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
    output: Output = None,
    progress: Callable[[SartState], object] | None = None,
    context: Context | None = None,
) -> Image | Any:
    """Iterative reconstruction onto `like`. A subset of all the views makes it SIRT."""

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
        src = _input(op, projections)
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
            progress=lib.on_sart_progress,
            progress_user=user,
        )
        dst = op.output(_target(like), lib.VXK_F32)
        check(lib.vxk_sart(op.ctx, dst, src._handle, _handle_of(scan), opts))
    return op.result
