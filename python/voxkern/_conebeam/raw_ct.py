"""From what a CT instrument recorded to a volume."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from .._calls import (
    Path,
    PerAxis,
    Progress,
    c_path,
    callback,
    check,
    choice,
    created,
    positive,
    struct,
    xyz,
)
from .._context import Context, context_list
from .._dtypes import held_dtype, in_held_type, pixel_type
from .._grid import Floats, Grid
from .._image import Image, ImageLike
from .._native import ffi, lib
from .._operation import with_geometry
from ..stream.ends import Ends, Source, Target, _is_in_memory
from ..stream.files import Reader
from .preprocess import Axis, Repairs, one_for_each, view_count
from .projectors import centred_grid
from .reconstruction import Window
from .scan import Scan, scan_handle

Method: TypeAlias = Literal["fdk", "sart", "cgls", "tv"]
AngleFault: TypeAlias = Literal["disordered", "jump", "stall", "wrong-arc", "reversed"]

_SOLVER_AMOUNTS = ("tv_weight", "tv_strength", "tolerance", "target_residual")
_SOLVER_IMAGES = ("start", "weights")


@dataclass(frozen=True)
class Reconstruction:
    """What `reconstruct` made, or what `survey_scan` found that it would."""

    volume: Image | Any
    """The new Image, or the output that was given. None from `survey_scan`."""
    grid: Grid
    """The volume's shape and place in the world."""
    axis: Axis
    """The rotation axis, as given or found."""
    from_counts: bool
    """Whether the projections were taken as raw counts, and not as line integrals."""
    drift: Floats | None = field(repr=False, compare=False)
    """The line integral that is taken off each view, if any is."""
    repairs: Repairs
    """The bad pixels that were replaced."""
    angle_fault: AngleFault | None
    """How the views contradict the angles, if they do. A warning says more."""
    doubtful: bool
    """Whether they do, or the axis that was found is doubtful. The command then exits with 3."""


def _open_handle(reader: Reader) -> Any:
    if reader._open_handle is None:
        raise ValueError("the reader is closed")
    return reader._open_handle


def _sliced_frames(ends: Ends, array: Any) -> Any:
    """The frames of an array of h5py or Zarr, which is read a band at a time."""
    dtype, shape = held_dtype(np.dtype(array.dtype)), tuple(array.shape)

    def read(_: Any, row: int, rows: int, first: int, count: int, pixels: Any, size: int) -> int:
        index = (slice(first, first + count), slice(row, row + rows))[3 - len(shape) :]
        band = np.frombuffer(ffi.buffer(pixels, size), dtype).reshape(count, rows, shape[-1])
        band[...] = in_held_type(np.asarray(array[index]))
        return int(lib.VXK_OK)

    chunks = getattr(array, "chunksize", None) or getattr(array, "chunks", None)
    return struct(
        "vxk_frames",
        read=ends.op.keep(callback("vxk_read_rows_fn", read, lib.VXK_ERR_IO)),
        desc=Grid(shape)._desc(pixel_type(dtype))[0],
        band_rows=chunks[-2] if chunks else 1,
    )


def _frames(ends: Ends, given: Source) -> Any:
    if isinstance(given, str | os.PathLike):
        given = ends.enter_context(Reader(given))
    given = with_geometry(given)
    if isinstance(given, Reader):
        frames = struct("vxk_frames")
        given._call(lib.vxk_reader_frames, lib.VXK_EXPOSURE_PROJECTION, frames)
    elif _is_in_memory(given):
        frames = struct("vxk_frames", image=ends.op.read(given)._handle)
    else:
        frames = _sliced_frames(ends, given)
    return ends.op.keep(frames)


def _count_fields(
    ends: Ends, flat: Source, dark: Source, views_before_flat: Sequence[int] | None
) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, given in {"flat": flat, "dark": dark}.items():
        if isinstance(given, int | float | np.number):
            value = float(given)
            fields[f"{name}_value"] = positive(name, value) if name == "flat" else value
        elif given is not None:
            fields[f"{name}s"] = _frames(ends, given)
    if views_before_flat is not None:
        flats = fields.get("flats") or struct("vxk_frames")
        desc = lib.vxk_image_describe(flats.image) if flats.image else flats.desc
        if len(views_before_flat) != desc.size[2]:
            raise ValueError(
                f"views_before_flat has {len(views_before_flat)} numbers, but flat has "
                f"{desc.size[2]} frames"
            )
        fields["views_before_flat"] = ends.op.keep(ffi.new("int64_t[]", list(views_before_flat)))
    return fields


def _angle_fields(ends: Ends, angles: ArrayLike | Path | None) -> dict[str, Any]:
    if angles is None:
        return {}
    views = view_count(ends.grid.shape)
    if isinstance(angles, str | os.PathLike):
        degrees = ffi.new("double[]", views)
        check(lib.vxk_read_angles(c_path(angles), degrees, views))
    else:
        degrees = one_for_each("angles", angles, views)
    return {"angles": ends.op.keep(degrees), "angle_count": views}


def _solver_opts(ends: Ends, solver: Mapping[str, Any] | None) -> Any:
    if not solver:
        return ffi.NULL
    fields: dict[str, Any] = {}
    for name, value in solver.items():
        if name == "positive":
            fields["positivity"] = lib.VXK_POSITIVITY_ON if value else lib.VXK_POSITIVITY_OFF
        elif name in _SOLVER_IMAGES:
            fields[name] = ends.op.optional(value)
        elif name in _SOLVER_AMOUNTS:
            fields[name] = positive(name, value)
        else:
            known = ", ".join(("positive", *_SOLVER_AMOUNTS, *_SOLVER_IMAGES))
            raise ValueError(f"solver has {name!r}; use any of {known}")
    return ends.op.keep(struct("vxk_solver_opts", **fields))


def _ct_opts(
    ends: Ends,
    *,
    flat: Source | float | None = None,
    dark: Source | float | None = None,
    views_before_flat: Sequence[int] | None = None,
    drift: ArrayLike | None = None,
    keep_drift: bool = False,
    keep_outliers: bool = False,
    rings: bool = False,
    ring_width: int | None = None,
    scan: Scan | None = None,
    angles: ArrayLike | Path | None = None,
    angle_step: float = 0.0,
    arc: float = 0.0,
    first_angle: float = 0.0,
    trust_angles: bool = False,
    sid: float | None = None,
    sdd: float | None = None,
    pixel: PerAxis = 0.0,
    axis: float | None = None,
    tilt: float = 0.0,
    across: bool = False,
    shape: PerAxis = 0,
    spacing: PerAxis = 0.0,
    like: Grid | ImageLike | None = None,
    method: Method = "fdk",
    window: Window = "none",
    iterations: int | None = None,
    solver: Mapping[str, Any] | None = None,
    memory: int | None = None,
    host_memory: int | None = None,
    more_contexts: Sequence[Context] = (),
    progress: Progress | None = None,
) -> Any:
    keep, views = ends.op.keep, view_count(ends.grid.shape)
    return struct(
        "vxk_ct_opts",
        **_count_fields(ends, flat, dark, views_before_flat),
        drift=ffi.NULL if drift is None else keep(one_for_each("drift", drift, views)),
        keep_drift=keep_drift,
        keep_outliers=keep_outliers,
        rings=rings or ring_width is not None,
        ring_width=positive("ring_width", ring_width),
        scan=ffi.NULL if scan is None else scan_handle(scan),
        **_angle_fields(ends, angles),
        angle_step=angle_step,
        arc=arc,
        first_angle=first_angle,
        trust_angles=trust_angles,
        source_to_axis=positive("sid", sid),
        source_to_detector=positive("sdd", sdd),
        pitch=xyz("pixel", pixel, 2),
        axis=axis or 0,
        axis_given=axis is not None,
        tilt=tilt,
        across=across,
        size=[int(length) for length in xyz("shape", shape, 3)],
        voxel=xyz("spacing", spacing, 3),
        grid=ffi.NULL if like is None else keep(centred_grid(like)._desc(lib.VXK_F32)),
        method=choice("method", method, "vxk_ct_method"),
        window=choice("window", window, "vxk_ramp_window"),
        iterations=positive("iterations", iterations),
        solver=_solver_opts(ends, solver),
        device_bytes=int(positive("memory", memory)),
        host_bytes=int(positive("host_memory", host_memory)),
        more_contexts=keep(context_list(more_contexts)),
        more_count=len(more_contexts),
        progress=lib.on_progress,
        progress_user=keep(ffi.new_handle(progress)),
    )


def _create_job(ends: Ends, options: dict[str, Any]) -> Any:
    """A job that is released before the files and arrays that it reads."""
    opts, raw = _ct_opts(ends, **options), ends._given
    if isinstance(raw, Reader):
        ends.enter_context(raw._lock)
        create, source = lib.vxk_reader_ct_job, _open_handle(raw)
    elif ends.source.image:
        create, source = lib.vxk_ct_job_create, struct("vxk_frames", image=ends.source.image)
    else:
        create, source = lib.vxk_ct_job_create, _sliced_frames(ends, raw)
    job = created("vxk_ct_job **", lib.vxk_ct_job_release, create, ends.op.ctx, source, opts)
    ends.callback(ffi.release, job)
    return job


def _describe(job: Any, stack: Grid) -> Reconstruction:
    def copied(numbers: Any, count: int) -> Floats | None:
        return np.array(ffi.unpack(numbers, count)) if numbers else None

    info = struct("vxk_ct_info")
    check(lib.vxk_ct_job_info(job, info))
    return Reconstruction(
        volume=None,
        grid=Grid._from_c(tuple(info.volume.size)[::-1], info.volume.geometry),
        axis=Axis._from_c(info.axis, copied(info.mismatch, 2 * stack.shape[-1] - 1)),
        from_counts=bool(info.from_counts),
        drift=copied(info.drift, view_count(stack.shape)),
        repairs=Repairs(info.repairs.dead, info.repairs.zingers, info.repairs.lost),
        angle_fault=(None, *get_args(AngleFault))[info.angle_fault],
        doubtful=bool(info.doubtful),
    )


def survey_scan(raw: Source, *, context: Context | None = None, **options: Any) -> Reconstruction:
    """The axis, the drift and the grid that `reconstruct` would use, from a few rows."""
    with Ends(raw, context) as ends:
        return _describe(_create_job(ends, options), ends.grid)


def reconstruct(
    raw: Source, output: Target = None, *, context: Context | None = None, **options: Any
) -> Reconstruction:
    """Reconstructs a CT scan, as `voxkern reconstruct` does. What is doubtful is a warning.

    `raw` is a file, a `Reader`, an image, or an array of shape (views, rows, columns), which may
    be h5py's or Zarr's. A file of Data Exchange or NXtomo needs nothing more. `output` is a file's
    name, a `Writer` or an array; by default, a new Image. Lengths are mm, and angles degrees.

    - Counts: `flat` and `dark` (frames, or a number), `views_before_flat`, `drift`, `keep_drift`,
      `keep_outliers`, `rings`, `ring_width`. Without flats, `raw` holds line integrals.
    - Orbit: `angles` (an array or a text file), or `angle_step` or `arc` with `first_angle`; `sid`
      and `sdd`; or a whole `scan`. `pixel` is the pitch (of rows, columns); `axis` is a column,
      by default found; `tilt` is corrected if it is given. `trust_angles` skips the checks of the
      angles against the views.
    - Grid: `across` lays the slices across the axis; `shape`, `spacing`; or `like`.
    - Method: `method`, `window`, `iterations`, and `solver`, a dict of further options of `cgls`
      and `tv`.
    - Resources: `memory` and `host_memory` in bytes, `more_contexts`, `progress`.
    """
    with Ends(raw, context) as ends:
        job = _create_job(ends, options)
        grid = _describe(job, ends.grid).grid
        if output is None:
            output = Image.empty(grid, np.float32, context=ends.op.context)
        check(lib.vxk_ct_job_run(job, ends.sink(output, grid, lib.VXK_F32)))
        return replace(_describe(job, ends.grid), volume=output)
