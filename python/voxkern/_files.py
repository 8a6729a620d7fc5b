"""Images, transforms and points in files. The extension chooses the format."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._calls import Path, c_path, c_string, check, choice, created, struct, text
from ._context import Context, handle_or_null
from ._grid import Floats, Grid, c_transform, matrix_of
from ._image import Image, ImageLike, image_handle, pixel_type
from ._native import ffi, lib
from ._operation import Operation, grid_of

Axes: TypeAlias = Literal["lps", "ras"]


def read_image(
    path: Path,
    *,
    dtype: DTypeLike | None = None,
    frame: int | None = None,
    channel: int | None = None,
    context: Context | None = None,
) -> Image:
    """Reads one volume with its geometry. A single slice comes back in 2-D.

    With a `context`, it is read into memory from which that device uploads at the full rate.
    """
    opts = struct(
        "vxk_read_opts",
        type=0 if dtype is None else pixel_type(dtype),
        frame=frame or 0,
        channel=channel or 0,
        frame_chosen=frame is not None,
        channel_chosen=channel is not None,
    )
    home = handle_or_null(context)
    handle = image_handle(lib.vxk_read_image, home, c_path(path), opts)
    desc = lib.vxk_image_describe(handle)
    return Image._adopt(handle, 2 if desc.size[2] == 1 else 3, context)


def write_image(
    path: Path, image: ImageLike, *, dtype: DTypeLike | None = None, compress: bool = False
) -> None:
    """Writes a file whole or not at all. To compress NIfTI or MRC, end the name in .gz."""
    opts = struct(
        "vxk_write_opts", type=0 if dtype is None else pixel_type(dtype), compress=compress
    )
    with Operation(None) as op:
        check(lib.vxk_write_image(c_path(path), op.read(image)._handle, opts))


def _descs(**images: Grid | ImageLike | None) -> dict[str, Any]:
    return {k: grid_of(v)._desc(lib.VXK_F32) for k, v in images.items() if v is not None}


def read_transform(
    path: Path,
    *,
    axes: Axes = "lps",
    fixed: Grid | ImageLike | None = None,
    moving: Grid | ImageLike | None = None,
) -> Floats:
    """The 4x4 matrix from fixed to moving points, in LPS millimetres, whatever the format's own.

    `axes` are those of a file that holds a plain matrix. FSL's matrices need both images.
    """
    transform, descs = ffi.new("vxk_transform *"), _descs(fixed=fixed, moving=moving)
    opts = struct("vxk_transform_file_opts", axes=choice("axes", axes, "vxk_axes"), **descs)
    check(lib.vxk_read_transform(c_path(path), opts, transform))
    return matrix_of(transform)


def write_transform(
    path: Path,
    transform: ArrayLike,
    *,
    axes: Axes = "lps",
    fixed: Grid | ImageLike | None = None,
    moving: Grid | ImageLike | None = None,
) -> None:
    """The reverse of `read_transform`."""
    descs = _descs(fixed=fixed, moving=moving)
    opts = struct("vxk_transform_file_opts", axes=choice("axes", axes, "vxk_axes"), **descs)
    check(lib.vxk_write_transform(c_path(path), c_transform(transform), opts))


@dataclass(frozen=True, eq=False)
class Points:
    """World points of shape (n, 3), with the same landmarks in a second volume if there is one."""

    positions: Floats
    partners: Floats | None
    labels: list[str] | None


def read_points(path: Path, *, axes: Axes = "lps") -> Points:
    """Reads .tag, Slicer's markups or a table. `axes` are those of a table that does not say."""
    opts = struct("vxk_points_file_opts", axes=choice("axes", axes, "vxk_axes"))
    p = created("vxk_points **", lib.vxk_points_release, lib.vxk_read_points, c_path(path), opts)

    def rows(numbers: Any) -> Floats:
        return np.array(ffi.unpack(numbers, 3 * p.count) if p.count else [], float).reshape(-1, 3)

    labels = [text(p.labels[i]) for i in range(p.count)] if p.labels else None
    return Points(rows(p.positions), rows(p.partners) if p.partners else None, labels)


def write_points(
    path: Path, positions: ArrayLike, labels: Sequence[str] | None = None, *, axes: Axes = "lps"
) -> None:
    """Writes world points of shape (n, 3), such as the `world` of `Peaks`."""
    rows = np.ascontiguousarray(positions, float)
    if rows.shape[1:] != (3,) or (labels is not None and len(labels) != len(rows)):
        raise ValueError(f"the points have shape {rows.shape}; use (n, 3), and n labels or none")
    names = [] if labels is None else [c_string(label) for label in labels]
    table = ffi.new("char *[]", names) if names else ffi.NULL
    numbers = ffi.from_buffer("double[]", rows)
    points = struct("vxk_points", count=len(rows), positions=numbers, labels=table)
    opts = struct("vxk_points_file_opts", axes=choice("axes", axes, "vxk_axes"))
    check(lib.vxk_write_points(c_path(path), points, opts))
