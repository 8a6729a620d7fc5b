"""Images, transforms and points in files. The extension chooses the format."""

import os
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._calls import Path, c_path, c_string, callback, check, choice, created, expect, struct, text
from ._context import Context, handle_or_null
from ._field import Field
from ._grid import Floats, Grid, TransformLike, c_transform, homogeneous_matrix, matrix_of
from ._image import Image, ImageLike, image_handle, is_nibabel, pixel_type
from ._native import ffi, lib
from ._operation import Operation, grid_of

Axes: TypeAlias = Literal["lps", "ras"]
Placement: TypeAlias = Literal["default", "voxkern", "itk", "for_transform"]
TransformFormat: TypeAlias = Literal[
    "auto", "itk", "mni", "fsl", "matrix", "lta", "afni", "greedy", "niftyreg"
]
GridLike: TypeAlias = Grid | ImageLike | Path
"""A grid, an image, or the name of an image file."""

# Transform files for FSL and ITK depend on more of an image's header than its grid holds.
_file_of_image: weakref.WeakKeyDictionary[Image, str] = weakref.WeakKeyDictionary()
_strings_of_options: weakref.WeakKeyDictionary[Any, object] = weakref.WeakKeyDictionary()


def read_options(
    *,
    dtype: DTypeLike | None = None,
    frame: int | None = None,
    channel: int | None = None,
    placement: Placement = "default",
    series: str | int | None = None,
    dataset: str | None = None,
    level: int = 0,
    resample_slices: bool = False,
    keep_padding: bool = False,
    slices_as_frames: bool = False,
) -> Any:
    """A vxk_read_opts, which keeps its strings alive."""
    strings = {
        "series": c_string(None if series is None else str(series)),
        "dataset": c_string(dataset),
    }
    opts = struct(
        "vxk_read_opts",
        type=0 if dtype is None else pixel_type(dtype),
        frame=frame or 0,
        channel=channel or 0,
        frame_chosen=frame is not None,
        channel_chosen=channel is not None,
        placement=choice("placement", placement, "vxk_placement"),
        level=level,
        resample_slices=resample_slices,
        keep_padding=keep_padding,
        slices_as_frames=slices_as_frames,
        **strings,
    )
    _strings_of_options[opts] = strings
    return opts


def read_image(
    path: Path,
    *,
    dtype: DTypeLike | None = None,
    frame: int | None = None,
    channel: int | None = None,
    context: Context | None = None,
    placement: Placement = "default",
    series: str | int | None = None,
    dataset: str | None = None,
    level: int = 0,
    resample_slices: bool = False,
    keep_padding: bool = False,
    slices_as_frames: bool = False,
) -> Image:
    """Reads one volume with its geometry. A single slice comes back in 2-D.

    With a `context`, it is read into memory from which that device uploads at the full rate.
    `placement` says whose rules place it in the world, where ITK's and voxkern's differ.
    `series` is a name from `list_series`, `dataset` the path of an array in HDF5 or Zarr, and
    `level` one of an OME-Zarr pyramid. `resample_slices` interpolates uneven or missing slices
    onto even steps, and `keep_padding` leaves DICOM's padding value as it is.
    `slices_as_frames` reads a stack as a movie, whose slices are 2-D frames.
    """
    opts = read_options(
        dtype=dtype,
        frame=frame,
        channel=channel,
        placement=placement,
        series=series,
        dataset=dataset,
        level=level,
        resample_slices=resample_slices,
        keep_padding=keep_padding,
        slices_as_frames=slices_as_frames,
    )
    home = handle_or_null(context)
    handle = image_handle(lib.vxk_read_image, home, c_path(path), opts)
    desc = lib.vxk_image_describe(handle)
    image = Image._adopt(handle, 2 if desc.size[2] == 1 else 3, context)
    _file_of_image[image] = os.path.abspath(path)
    return image


class SeriesEntry(NamedTuple):
    """One of the series that a file or a folder holds."""

    name: str
    """What chooses it, as the `series` of `read_image`."""
    description: str
    """What the file calls it; it may be empty."""
    shape: tuple[int, int]
    """Of one slice."""
    planes: int
    """The slices of all its frames and channels."""


def list_series(path: Path) -> list[SeriesEntry]:
    """The series of DICOM, of OME-TIFF or of a folder. Other formats have none to choose from."""
    found = []

    def visit(user: Any, entry: Any) -> None:
        shape = (entry.size[1], entry.size[0])
        found.append(SeriesEntry(text(entry.name), text(entry.description), shape, entry.planes))

    check(lib.vxk_list_series(c_path(path), callback("vxk_series_visitor", visit), ffi.NULL))
    return found


def write_options(
    *,
    dtype: DTypeLike | None = None,
    compress: bool = False,
    placement: Placement = "default",
    version: int | None = None,
) -> Any:
    """A vxk_write_opts."""
    return struct(
        "vxk_write_opts",
        type=0 if dtype is None else pixel_type(dtype),
        compress=compress,
        placement=choice("placement", placement, "vxk_placement"),
        version=version or 0,
    )


def write_image(
    path: Path,
    image: ImageLike,
    *,
    dtype: DTypeLike | None = None,
    compress: bool = False,
    placement: Placement = "default",
    version: int | None = None,
) -> None:
    """Writes a file whole or not at all. To compress NIfTI or MRC, end the name in .gz.

    With `placement="itk"`, MRC, MINC and TIFF are written so that ITK finds the geometry.
    `version` is that of NIfTI, MINC or Zarr.
    """
    opts = write_options(dtype=dtype, compress=compress, placement=placement, version=version)
    with Operation(None) as op:
        check(lib.vxk_write_image(c_path(path), op.read(image)._handle, opts))


def write_field(
    path: Path, field: Field, *, dtype: DTypeLike | None = None, compress: bool = False
) -> None:
    """Writes NIfTI, NRRD or MetaImage that ITK and ANTs read as the same displacements."""
    opts = write_options(dtype=dtype, compress=compress)
    check(lib.vxk_write_field(c_path(path), expect("field", field, Field)._handle, opts))


def _desc(source: GridLike | None) -> Any:
    """A pointer to a vxk_image_desc, or NULL. Of a file, only the header is read."""
    if source is None:
        return ffi.NULL
    if not isinstance(source, (str, os.PathLike)):
        return grid_of(source)._desc(lib.VXK_F32)
    opts = struct("vxk_read_opts", frame_chosen=True, channel_chosen=True)
    reader = created(
        "vxk_reader **", lib.vxk_reader_release, lib.vxk_reader_open, c_path(source), opts
    )
    return ffi.new("vxk_image_desc *", lib.vxk_reader_describe(reader))


def _file_name(source: Any) -> Any:
    """The C name of the file that an image came from, or NULL if there is none any more."""
    name = None
    if isinstance(source, (str, os.PathLike)):
        name = source
    elif isinstance(source, Image):
        name = _file_of_image.get(source)
    elif is_nibabel(source):
        name = source.get_filename()
    return c_path(name) if name and os.path.isfile(name) else ffi.NULL


def _transform_options(
    axes: Axes, format: TransformFormat, fixed: GridLike | None, moving: GridLike | None
) -> dict[str, Any]:
    """Members of vxk_transform_file_opts. They must outlive the struct."""
    return {
        "axes": choice("axes", axes, "vxk_axes"),
        "format": choice("format", format, "vxk_transform_format"),
        "fixed": _desc(fixed),
        "moving": _desc(moving),
        "fixed_path": _file_name(fixed),
        "moving_path": _file_name(moving),
    }


def read_transform(
    path: Path,
    *,
    axes: Axes = "lps",
    fixed: GridLike | None = None,
    moving: GridLike | None = None,
    format: TransformFormat = "auto",
    item: int | None = None,
) -> Floats:
    """The 4x4 matrix from fixed to moving points, in LPS millimetres, whatever the format's own.

    `axes` are those of a file that holds a plain matrix, and `format` says which program wrote it.
    FSL's matrices need both images, best as their files. `item` picks one of a list, from 1.
    """
    transform, options = ffi.new("vxk_transform *"), _transform_options(axes, format, fixed, moving)
    opts = struct("vxk_transform_file_opts", item=item or 0, **options)
    check(lib.vxk_read_transform(c_path(path), opts, transform))
    return matrix_of(transform)


def write_transform(
    path: Path,
    transform: TransformLike,
    *,
    axes: Axes = "lps",
    fixed: GridLike | None = None,
    moving: GridLike | None = None,
    format: TransformFormat = "auto",
    dimensions: Literal[2, 3] | None = None,
) -> None:
    """The reverse of `read_transform`.

    ITK needs a 2-D transform for 2-D images. It gets one if both images are given and are 2-D, or
    if the matrix is 3x3, unless `dimensions` says otherwise.
    """
    matrix, options = c_transform(transform), _transform_options(axes, format, fixed, moving)
    images_decide = fixed is not None and moving is not None
    if dimensions is None and not images_decide and len(homogeneous_matrix(transform)) == 3:
        dimensions = 2
    opts = struct("vxk_transform_file_opts", dimensions=dimensions or 0, **options)
    check(lib.vxk_write_transform(c_path(path), matrix, opts))


@dataclass(frozen=True, eq=False)
class Points:
    """World points of shape (n, 3), with the same landmarks in a second volume if there is one."""

    positions: Floats
    """x, y, z in LPS millimetres."""
    partners: Floats | None
    """The same landmarks in the second volume, or None."""
    labels: list[str] | None
    """A name for each point, or None."""


def read_points(
    path: Path,
    *,
    axes: Axes = "lps",
    image: GridLike | None = None,
    partner_image: GridLike | None = None,
) -> Points:
    """Reads .tag, Slicer's markups, elastix's points or a table, such as that of `voxkern detect`.

    `axes` are those of a table that does not say. `image` places points that are given in voxels,
    as napari's are, and `partner_image` places their partners.
    """
    images = {"image": _desc(image), "partner_image": _desc(partner_image)}
    opts = struct("vxk_points_file_opts", axes=choice("axes", axes, "vxk_axes"), **images)
    p = created("vxk_points **", lib.vxk_points_release, lib.vxk_read_points, c_path(path), opts)

    def rows(numbers: Any) -> Floats:
        return np.array(ffi.unpack(numbers, 3 * p.count) if p.count else [], float).reshape(-1, 3)

    labels = [text(p.labels[i]) for i in range(p.count)] if p.labels else None
    return Points(rows(p.positions), rows(p.partners) if p.partners else None, labels)


def write_points(
    path: Path,
    positions: ArrayLike,
    labels: Sequence[str] | None = None,
    *,
    axes: Axes = "lps",
    partners: ArrayLike | None = None,
) -> None:
    """Writes world points of shape (n, 3), such as the `world` of `Peaks`.

    `partners` are the same landmarks in a second volume.
    """
    rows = np.ascontiguousarray(positions, float)
    if rows.shape[1:] != (3,) or (labels is not None and len(labels) != len(rows)):
        raise ValueError(f"the points have shape {rows.shape}; use (n, 3), and n labels or none")
    names = [] if labels is None else [c_string(label) for label in labels]
    table = ffi.new("char *[]", names) if names else ffi.NULL
    numbers = ffi.from_buffer("double[]", rows)
    others = ffi.NULL
    if partners is not None:
        if np.shape(partners) != rows.shape:
            raise ValueError(f"the partners have shape {np.shape(partners)}, not {rows.shape}")
        others = ffi.from_buffer("double[]", np.ascontiguousarray(partners, float))
    points = struct("vxk_points", count=len(rows), positions=numbers, partners=others, labels=table)
    opts = struct("vxk_points_file_opts", axes=choice("axes", axes, "vxk_axes"))
    check(lib.vxk_write_points(c_path(path), points, opts))
