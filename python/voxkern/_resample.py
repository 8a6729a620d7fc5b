"""Resampling in world space and in index space, and warping movies."""

import os
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from ._calls import Progress, check, choice, struct, warn
from ._context import Context
from ._convert import from_simpleitk_transform
from ._field import Field
from ._grid import Grid, TransformLike, c_transform
from ._image import PIXEL_TYPES, Image, ImageLike, is_nibabel, is_simpleitk
from ._itk_transforms import is_itk_field, is_itk_transform, itk_matrix_and_field
from ._native import ffi, lib
from ._operation import Operation, Output, grid_of

Order: TypeAlias = Literal[0, 1, 3]
Spline: TypeAlias = Literal["reflect", "mirror"]

_ORDERS = {
    None: lib.VXK_INTERPOLATE_DEFAULT,
    0: lib.VXK_INTERPOLATE_NEAREST,
    1: lib.VXK_INTERPOLATE_LINEAR,
    3: lib.VXK_INTERPOLATE_CUBIC,
}


def _sampling(order: int | None, prefiltered: Spline | None, output: Output) -> dict[str, int]:
    if order not in _ORDERS:
        raise ValueError(f"order is {order}; use 0, 1 or 3")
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


def _default_grid(src: Image, field: object, output: Output) -> Grid | Image:
    if isinstance(output, Image):
        return output
    return field.grid if isinstance(field, Field) else src


def resample(
    image: ImageLike,
    transform: TransformLike | None = None,
    like: Grid | ImageLike | None = None,
    *,
    order: Order | None = None,
    cval: float = 0.0,
    field: Field | Sequence[ImageLike | None] | None = None,
    prefiltered: Spline | None = None,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """Resamples as ITK does: the voxel at world point p takes the value at transform(p + field(p)).

    `transform` is a homogeneous matrix, a `Registration` or a transform of SimpleITK, which may
    start with a displacement field. `field` is a `Field`, or images of the x, y and z displacements
    in LPS millimetres. The result has the image's type, and the grid of `like`; by default that of
    an Image given as `output`, or else of a `Field`, or else of the image. `order` is by default 1,
    or 3 if the image is `prefiltered`.
    """
    if is_itk_field(field):
        field = cast(Field, from_simpleitk_transform(field))
    elif field is None and is_itk_transform(transform):
        transform, first_step = itk_matrix_and_field(transform)
        if first_step is not None:  # As components, so that the default grid stays the image's.
            field = cast(Field, from_simpleitk_transform(first_step)).components
    with Operation(context, output) as op:
        src = op.read(image)
        parts = None if field is None else [op.optional(part) for part in _components(field)]
        if like is None:
            like = _default_grid(src, field, output)
        dst = op.output(grid_of(like), PIXEL_TYPES[src.dtype])
        moved = ffi.NULL if transform is None else c_transform(transform)
        opts = struct("vxk_resample_opts", fill=cval, **_sampling(order, prefiltered, output))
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


def warp_movie(
    movie: ImageLike,
    shift_y: ArrayLike,
    shift_x: ArrayLike,
    *,
    order: Order = 3,
    sum: bool = False,
    output: Output = None,
    progress: Progress | None = None,
    context: Context | None = None,
) -> Image | Any:
    """Warps each frame by a shift field that is a cubic B-spline in time, y and x.

    The shifts are control points of shape (t, y, x), in pixels. Returns the frames or, with `sum`,
    only their sum, in float32 unless they are float64.
    """
    y, x = np.ascontiguousarray(shift_y, float), np.ascontiguousarray(shift_x, float)
    if x.ndim != 3 or x.shape != y.shape:
        raise ValueError(f"the shifts have shapes {y.shape} and {x.shape}; use one (t, y, x)")
    field = struct("vxk_shift_field", points=x.shape[::-1])
    field.x, field.y = ffi.from_buffer("double[]", x), ffi.from_buffer("double[]", y)
    user = ffi.new_handle(progress)
    opts = struct(
        "vxk_warp_opts",
        progress=lib.on_progress,
        progress_user=user,
        **_sampling(order, None, output),
    )
    with Operation(context, output) as op:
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
