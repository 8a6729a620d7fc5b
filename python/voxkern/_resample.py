"""Resampling in world space and in index space, and warping movies."""

import os
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from ._calls import PerAxis, Progress, check, choice, struct, warn
from ._chain import Chain
from ._context import Context
from ._field import Field, GridLike, Outside, clamps_to_edge, field_grid
from ._grid import Grid, TransformLike, c_transform
from ._image import PIXEL_TYPES, Image, ImageLike, is_nibabel, is_simpleitk
from ._itk_fields import from_simpleitk_transform
from ._itk_transforms import is_itk_field, is_itk_transform
from ._native import ffi, lib
from ._operation import Operation, Output

Order: TypeAlias = Literal[0, 1, 3, "labels"]
Spline: TypeAlias = Literal["reflect", "mirror"]

_ORDERS: dict[Order | None, int] = {
    None: lib.VXK_INTERPOLATE_DEFAULT,
    0: lib.VXK_INTERPOLATE_NEAREST,
    1: lib.VXK_INTERPOLATE_LINEAR,
    3: lib.VXK_INTERPOLATE_CUBIC,
    "labels": lib.VXK_INTERPOLATE_LABELS,
}


def _sampling(order: Order | None, prefiltered: Spline | None, output: Output) -> dict[str, int]:
    if order not in _ORDERS:
        raise ValueError(f"order is {order}; use 0, 1 or 3, or 'labels'")
    kind = choice("prefiltered", prefiltered or "none", "vxk_spline_kind")
    # The check waits for the device, so it is left out where the caller has chosen the type.
    return {"interpolation": _ORDERS[order], "prefiltered": kind, "check_rounding": output is None}


def _components(field: Field | Sequence[ImageLike | None]) -> list[ImageLike | None]:
    """Those along x, y and z."""
    if isinstance(field, Field):
        return [*field.components, None][:3]
    if isinstance(field, (str, os.PathLike)) or is_simpleitk(field) or is_nibabel(field):
        raise TypeError("field takes a Field from read_field, or a list of the components")
    if len(field) not in (2, 3):
        raise ValueError(
            f"field has {len(field)} components; give x, y and, in 3-D, z, or use read_field"
        )
    parts = [*field, None][:3]
    if any(_holds_ras_vectors(part) for part in parts[:2]):
        warn(
            "the field's components come from a NIfTI file of RAS vectors (intent 1006), but are "
            "taken as LPS, so x and y go the wrong way unless you negated them; use read_field"
        )
    return parts


def _holds_ras_vectors(part: ImageLike | None) -> bool:
    if not is_nibabel(part):
        return False
    header = cast(Any, part).header
    return hasattr(header, "get_intent") and header.get_intent()[0] == "displacement vector"


def _default_grid(src: Image, first_step: object, output: Output) -> Grid | Image:
    if isinstance(output, Image):
        return output
    if isinstance(first_step, Chain):
        first_step = first_step._first_field()
    return first_step.grid if isinstance(first_step, Field) else src


def _changed_grid(grid: Grid, spacing: PerAxis | None, shape: Sequence[int] | None) -> Grid:
    if shape is None:
        return grid if spacing is None else grid.with_spacing(spacing)
    if spacing is not None:
        raise ValueError("give spacing or shape, but not both")
    return grid.with_shape(shape)


def _as_chain(transform: object, field: object) -> Chain | None:
    """None if `transform` is linear."""
    is_linear = transform is None or not (
        isinstance(transform, (Chain, Field))
        or (is_itk_transform(transform) and not cast(Any, transform).IsLinear())
    )
    if is_linear:
        return None
    if field is None:
        return transform if isinstance(transform, Chain) else Chain(transform)
    if not isinstance(field, Field):
        raise TypeError("before a transform that is not linear, field must be a Field")
    return Chain(field, transform)


def resample(
    image: ImageLike,
    transform: TransformLike | Field | Chain | None = None,
    like: GridLike | None = None,
    *,
    order: Order | None = None,
    mode: Outside = "constant",
    cval: float = 0.0,
    field: Field | Sequence[ImageLike | None] | None = None,
    spacing: PerAxis | None = None,
    shape: Sequence[int] | None = None,
    prefiltered: Spline | None = None,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """Resamples as ITK does: the voxel at world point p takes the value at transform(p + field(p)).

    `transform` is a homogeneous matrix, a `Registration`, a `Field`, a `Chain` or a transform of
    SimpleITK. `field` is a `Field`, or images of the x, y and z displacements in LPS millimetres.

    The result has the image's type, and the grid of `like`; by default that of an Image given as
    `output`, or else of a `Field` that comes first, or else of the image. `spacing` or `shape`
    covers that grid with other voxels. Nothing is smoothed.

    `order` is by default 1, or 3 if the image is `prefiltered`. "labels" takes the label with the
    most linear weight. With `mode="nearest"`, the edge values continue in place of `cval`.
    """
    if is_itk_field(field):
        field = cast(Field, from_simpleitk_transform(field))
    chain = _as_chain(transform, field)
    with Operation(context, output) as op:
        src = op.read(image)
        has_parts = field is not None and chain is None
        parts = [op.optional(part) for part in _components(cast(Any, field))] if has_parts else None
        if like is None:
            like = _default_grid(src, transform if field is None else field, output)
        dst = op.output(_changed_grid(field_grid(like), spacing, shape), PIXEL_TYPES[src.dtype])
        sampling = _sampling(order, prefiltered, output)
        opts = struct(
            "vxk_resample_opts", fill=cval, clamp_to_edge=clamps_to_edge(mode), **sampling
        )
        if chain is not None:
            check(lib.vxk_resample_chain(op.ctx, dst, src._handle, chain._handle, opts))
            return op.result
        moved = ffi.NULL if transform is None else c_transform(transform)
        if parts is None:
            check(lib.vxk_resample(op.ctx, dst, src._handle, moved, opts))
        else:
            check(lib.vxk_resample_field(op.ctx, dst, src._handle, parts, moved, opts))
    return op.result


def _index_transform(matrix: ArrayLike, ndim: int) -> Any:
    """A vxk_transform, whose axes are x, y, z, from a matrix in NumPy's order of z, y, x."""
    rows = np.asarray(matrix, float)
    if rows.shape != (ndim + 1, ndim + 1):
        raise ValueError(f"the matrix has shape {rows.shape}; use {(ndim + 1, ndim + 1)}")
    c_order = [*reversed(range(ndim)), ndim]
    return c_transform(rows[np.ix_(c_order, c_order)])


def _about_the_centre(grid: Grid, shape: Sequence[int]) -> Grid:
    """A grid of another shape, whose voxel `shape // 2` lies where that of `grid` does."""
    resized = Grid(shape)._desc()
    return Grid._from_c(shape, lib.vxk_affine_geometry(grid._desc(), resized.size))


def affine(
    image: ImageLike,
    matrix: ArrayLike,
    *,
    output_shape: Sequence[int] | None = None,
    order: Order = 3,
    inverse: bool = False,
    wrap: bool = False,
    cval: float = 0.0,
    prefiltered: Spline | None = None,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """Xmipp's applyGeometry, with a homogeneous matrix in NumPy's axis order.

    It maps input indices to output indices (the reverse if `inverse`), each counted from
    `shape // 2`. An array of n 3x3 matrices transforms n slices, or one slice n times. A result
    of another shape keeps the image's spacing, direction and centre.
    """
    if is_itk_transform(matrix):
        raise TypeError("affine maps indices; for a transform of SimpleITK, use resample")
    matrices = np.asarray(matrix, float)
    with Operation(context, output) as op:
        src = op.read(image)
        is_stack = matrices.ndim == 3
        shape = (len(matrices), *src.shape[-2:]) if is_stack else src.shape
        shape = shape if output_shape is None else tuple(output_shape)
        grid = src if shape == src.shape else _about_the_centre(src.grid, shape)
        dst = op.output(grid, PIXEL_TYPES[src.dtype])
        sampling = _sampling(order, prefiltered, output)
        opts = struct("vxk_affine_opts", fill=cval, inverse=inverse, wrap=wrap, **sampling)
        if is_stack:
            each = [_index_transform(m, 2) for m in matrices]
            stack = ffi.new("vxk_transform[]", [transform[0] for transform in each])
            check(lib.vxk_affine_stack(op.ctx, dst, src._handle, stack, len(each), opts))
        else:
            check(
                lib.vxk_affine(op.ctx, dst, src._handle, _index_transform(matrix, src.ndim), opts)
            )
    return op.result


def _float_type(image: Image) -> int:
    return int(lib.VXK_F64 if image.dtype == np.float64 else lib.VXK_F32)


def spline_filter(
    image: ImageLike,
    *,
    mode: Spline = "reflect",
    stack: bool = False,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """Cubic B-spline coefficients, to pass with `prefiltered=mode`. `stack` keeps slices apart.

    On plain samples, `affine` uses "reflect" and `resample` uses "mirror".
    """
    with Operation(context, output) as op:
        src = op.read(image)
        dst = op.output(src, _float_type(src))
        opts = struct("vxk_spline_opts", kind=choice("mode", mode, "vxk_spline_kind"), stack=stack)
        check(lib.vxk_spline_prefilter(op.ctx, dst, src._handle, opts))
    return op.result


def shift_field(op: Operation, shift_y: ArrayLike, shift_x: ArrayLike) -> Any:
    y, x = op.keep([np.ascontiguousarray(shift, float) for shift in (shift_y, shift_x)])
    if x.ndim != 3 or x.shape != y.shape:
        raise ValueError(f"the shifts have shapes {y.shape} and {x.shape}; use one (t, y, x)")
    field = struct("vxk_shift_field", points=x.shape[::-1])
    field.x, field.y = ffi.from_buffer("double[]", x), ffi.from_buffer("double[]", y)
    return field


def warp_opts(
    op: Operation,
    order: Order,
    prefiltered: Spline | None,
    output: Output,
    progress: Progress | None,
) -> Any:
    return struct(
        "vxk_warp_opts",
        progress=lib.on_progress,
        progress_user=op.keep(ffi.new_handle(progress)),
        **_sampling(order, prefiltered, output),
    )


def warp_movie(
    movie: ImageLike,
    shift_y: ArrayLike,
    shift_x: ArrayLike,
    *,
    order: Order = 3,
    sum: bool = False,
    prefiltered: Spline | None = None,
    output: Output = None,
    progress: Progress | None = None,
    context: Context | None = None,
) -> Image | Any:
    """Warps each frame by a shift field that is a cubic B-spline in time, y and x.

    The shifts are control points of shape (t, y, x), in pixels. Returns the frames or, with `sum`,
    only their sum, in float32 unless they are float64. For both at once, see `voxkern.stream`.
    """
    with Operation(context, output) as op:
        field = shift_field(op, shift_y, shift_x)
        opts = warp_opts(op, order, prefiltered, output, progress)
        src = op.read(movie)
        aligned = total = ffi.NULL
        if sum:
            frame = Grid._from_c(src.shape[-2:], ffi.new("vxk_geometry *", src.grid._geometry))
            total = op.output(frame, _float_type(src))
        else:
            aligned = struct("vxk_sink", image=op.output(src, PIXEL_TYPES[src.dtype]))
        source = struct("vxk_source", image=src._handle)
        check(lib.vxk_warp_movie(op.ctx, aligned, total, source, field, opts))
    return op.result
