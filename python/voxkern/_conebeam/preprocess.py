"""The steps from a CT detector's counts to clean line integrals, and the search for the axis.

Stacks have shape (views, rows, columns). `reconstruct` runs these in the order they have here.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._calls import check, positive, struct
from .._context import Context
from .._grid import Floats, Grid
from .._image import Image, ImageLike
from .._native import ffi, lib
from .._operation import Operation, Output


@dataclass(frozen=True)
class Repairs:
    """How many pixels were replaced, over all views."""

    dead: int
    """Not finite, stuck, or far too dark."""
    zingers: int
    """Far too bright in one view."""
    lost: int
    """Those of the dead that had no live neighbour, and became 0."""


@dataclass(frozen=True)
class Axis:
    """Where the rotation axis lies. Of one that was given, only the column means anything."""

    column: float
    """At the detector's middle height. Pixel centres count from 0."""
    uncertainty: float
    """A standard error, in columns."""
    confidence: float
    """From 0 to 1; low if opposite rays match poorly, or as well elsewhere."""
    tilt: float
    """Degrees by which the axis leans towards higher columns as the row grows."""
    tilted: bool
    """Whether the tilt is sure, and moves the axis by over half a column."""
    doubtful: bool
    """Whether to distrust `column`."""
    reversed: bool
    """A fan's rays match clearly better with the angles' signs changed."""
    mismatch: Floats | None = field(repr=False, compare=False)
    """For an axis at each half column, how much opposite rays differ. None if it was given."""

    @classmethod
    def _from_c(cls, axis: Any, mismatch: Floats | None) -> "Axis":
        numbers = axis.column, axis.uncertainty, axis.confidence, axis.tilt
        findings = bool(axis.tilted), bool(axis.doubtful), bool(axis.reversed)
        return cls(*numbers, *findings, mismatch)


def view_count(shape: tuple[int, ...]) -> int:
    return shape[0] if len(shape) == 3 else 1


def one_for_each(parameter: str, values: ArrayLike, count: int, things: str = "views") -> Any:
    numbers = np.ascontiguousarray(values, float)
    if numbers.shape != (count,):
        raise ValueError(
            f"{parameter} has shape {numbers.shape}; give one for each of {count} {things}"
        )
    return ffi.from_buffer("double[]", numbers)


def median_frame(
    frames: ImageLike, *, output: Output = None, context: Context | None = None
) -> Image | Any:
    """Each pixel's median over the frames, without the values that are not finite."""
    with Operation(context, output) as op:
        src = op.read(frames)
        dst = op.output(Grid(src.shape[-2:], src.grid.spacing[-2:]), lib.VXK_F32)
        check(lib.vxk_median_frame(op.ctx, dst, src._handle))
    return op.result


def flat_field(
    counts: ImageLike,
    flat: ImageLike | float,
    dark: ImageLike | float = 0.0,
    *,
    later_flat: ImageLike | None = None,
    flat_times: tuple[float, float] | None = None,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """-log((counts - dark) / (flat - dark)), with NaN at dead pixels for `repair_pixels`.

    With a `later_flat`, each view gets a blend of the two. `flat_times` say at which views they
    were taken: by default the first and the last.
    """
    with Operation(context, output) as op:
        src = op.read(counts)
        fields: dict[str, Any] = {"later_flat": op.optional(later_flat)}
        for name, given in {"flat": flat, "dark": dark}.items():
            if isinstance(given, int | float | np.number):
                fields[f"{name}_value"] = float(given)
            else:
                fields[name] = op.read(given)._handle
        opts = struct("vxk_flat_field_opts", flat_times=flat_times or (0, 0), **fields)
        check(lib.vxk_flat_field(op.ctx, op.output(src, lib.VXK_F32), src._handle, opts))
    return op.result


def repair_pixels(
    integrals: ImageLike,
    *,
    keep_outliers: bool = False,
    output: Output = None,
    context: Context | None = None,
) -> tuple[Image | Any, Repairs]:
    """Interpolates what is not finite and, unless `keep_outliers`, zingers and stuck pixels."""
    counted = ffi.new("vxk_repairs *")
    with Operation(context, output) as op:
        src = op.read(integrals)
        opts = struct("vxk_repair_opts", keep_outliers=keep_outliers)
        dst = op.output(src, lib.VXK_F32)
        check(lib.vxk_repair_pixels(op.ctx, dst, src._handle, opts, counted))
    return op.result, Repairs(counted.dead, counted.zingers, counted.lost)


def measure_drift(integrals: ImageLike, *, context: Context | None = None) -> Floats | None:
    """Each view's line integral in the open beam, or None if no side of the detector sees that."""
    found = ffi.new("int32_t *")
    with Operation(context) as op:
        src = op.read(integrals)
        drift = np.empty(view_count(src.shape))
        check(lib.vxk_measure_drift(op.ctx, src._handle, ffi.from_buffer("double[]", drift), found))
    return drift if found[0] else None


def remove_drift(
    integrals: ImageLike, drift: ArrayLike, *, output: Output = None, context: Context | None = None
) -> Image | Any:
    """Subtracts from each view its number in `drift`."""
    with Operation(context, output) as op:
        src = op.read(integrals)
        levels = one_for_each("drift", drift, view_count(src.shape))
        check(lib.vxk_remove_drift(op.ctx, op.output(src, lib.VXK_F32), src._handle, levels))
    return op.result


def remove_rings(
    integrals: ImageLike,
    *,
    width: int | None = None,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """Sorts each pixel over the views, takes the median of `width` columns (21), and unsorts.

    That also erases true structure which is concentric with the axis.
    """
    with Operation(context, output) as op:
        src = op.read(integrals)
        opts = struct("vxk_rings_opts", width=positive("width", width))
        check(lib.vxk_remove_rings(op.ctx, op.output(src, lib.VXK_F32), src._handle, opts))
    return op.result


def find_axis(
    integrals: ImageLike,
    angles: ArrayLike,
    *,
    source_distance: float | None = None,
    heights: ArrayLike | None = None,
    context: Context | None = None,
) -> Axis:
    """The column about which opposite rays match. A few rows are enough; `angles` are degrees.

    For a fan or a cone, `source_distance` is from the source to the detector, in columns. If the
    rows are not neighbours, `heights` has each one's above the detector's middle, in columns.
    """
    found = ffi.new("vxk_axis *")
    with Operation(context) as op:
        src = op.read(integrals)
        rows, columns = src.shape[-2:]
        mismatch = np.empty(2 * columns - 1)
        degrees = one_for_each("angles", angles, view_count(src.shape))
        places = ffi.NULL if heights is None else one_for_each("heights", heights, rows, "rows")
        opts = struct(
            "vxk_axis_opts",
            source_distance=positive("source_distance", source_distance),
            heights=places,
            mismatch=op.keep(ffi.from_buffer("double[]", mismatch)),
        )
        check(lib.vxk_find_axis(op.ctx, src._handle, degrees, opts, found))
    return Axis._from_c(found, mismatch)
