"""Adjoints and derivatives of the Gaussian and of resampling. `voxkern.torch` chains them for you.

The adjoint A* of a linear operation A has (A(x) * y).sum() == (x * A*(y)).sum().
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._calls import PerAxis, check, expect, struct
from ._chain import Chain
from ._context import Context
from ._field import Field, GridLike, Outside, clamps_to_edge, field_grid
from ._filters import Mode, Units, gaussian_opts
from ._grid import Floats, TransformLike, c_transform
from ._image import Image, ImageLike
from ._native import ffi, lib
from ._operation import Operation, Output
from ._resample import Order, Spline, _float_type, _sampling


def gaussian_adjoint(
    image: ImageLike,
    sigma: PerAxis,
    *,
    mode: Mode = "mirror",
    truncate: float = 3.0,
    units: Units = "voxels",
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """The adjoint of `gaussian`. It differs from the blur with the modes mirror and nearest."""
    with Operation(context, output) as op:
        src = op.read(image)
        opts = gaussian_opts(src.ndim, sigma, mode, 0.0, truncate, units)
        check(lib.vxk_gaussian_adjoint(op.ctx, op.output(src, lib.VXK_F32), src._handle, opts))
    return op.result


def sampling_opts(
    order: Order | None, mode: Outside, prefiltered: Spline | None, cval: float = 0.0
) -> Any:
    sampling = _sampling(order, prefiltered, np.float32)
    return struct("vxk_resample_opts", fill=cval, clamp_to_edge=clamps_to_edge(mode), **sampling)


def resample_adjoint(
    image: ImageLike,
    transform: TransformLike | Field | Chain | None,
    like: GridLike,
    *,
    order: Order | None = None,
    mode: Outside = "constant",
    prefiltered: Spline | None = None,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """The adjoint of `resample`, whose output lay on the image's grid and whose input on `like`.

    Each voxel is spread over those from which it would be interpolated. The result is float32,
    unless the image is float64.
    """
    chain = Chain() if transform is None else Chain(transform)
    with Operation(context, output) as op:
        src, opts = op.read(image), sampling_opts(order, mode, prefiltered)
        dst = op.output(field_grid(like), _float_type(src))
        check(lib.vxk_resample_adjoint(op.ctx, dst, src._handle, chain._handle, opts))
    return op.result


@dataclass(frozen=True, eq=False)
class Derivatives:
    """Of a loss, by what moved an image."""

    transform: Floats
    """4x4: by each entry of the matrix. The last row is 0."""
    field: Field | None
    """By each node's displacement, per millimetre. None if there is no field."""


def resample_derivatives(
    weights: ImageLike,
    image: ImageLike,
    transform: TransformLike | None = None,
    *,
    field: Field | None = None,
    order: Order | None = None,
    mode: Outside = "constant",
    prefiltered: Spline | None = None,
    context: Context | None = None,
) -> Derivatives:
    """Those of (weights * resample(image, transform, like=weights, field=field)).sum().

    `weights` is the derivative of your loss by the resampled image. The order is 1 or 3.
    """
    moved = ffi.NULL if transform is None else c_transform(transform)
    with Operation(context) as op:
        inputs = op.read(weights)._handle, op.read(image)._handle
        rows, by_field = Image.empty((3, 4), np.float64), None
        vectors = dst = ffi.NULL
        if field is not None:
            dimension = len(expect("field", field, Field).components)
            by_field = Field._empty(field.grid, dimension, field.dtype, op.context)
            vectors, dst = field._handle, by_field._handle
        opts = sampling_opts(order, mode, prefiltered)
        check(
            lib.vxk_resample_derivatives(op.ctx, dst, rows._handle, *inputs, vectors, moved, opts)
        )
    return Derivatives(np.vstack([rows, np.zeros(4)]), by_field)
