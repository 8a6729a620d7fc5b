"""Checking and guarding outputs before long work, and asking what a transform file is."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._calls import Path, c_path, check, choice, enum_names, struct
from ._files import Axes, GridLike, TransformFormat, _transform_options
from ._native import ffi, lib


def check_output(
    path: Path,
    kind: Literal["image", "field", "transform", "any"] = "image",
    *,
    format: TransformFormat = "auto",
    fixed: GridLike | None = None,
    moving: GridLike | None = None,
) -> None:
    """Raises now what writing `path` would raise after long work. It creates nothing.

    It checks the folder, the permissions and, unless `kind` is "any", the format. The options are
    those of `write_transform`.
    """
    if kind == "image":
        check(lib.vxk_check_image_output(c_path(path)))
    elif kind == "field":
        check(lib.vxk_check_field_output(c_path(path)))
    elif kind == "transform":
        options = _transform_options("lps", format, fixed, moving)
        opts = struct("vxk_transform_file_opts", **options)
        check(lib.vxk_check_transform_output(c_path(path), opts))
    elif kind == "any":
        check(lib.vxk_check_output(c_path(path)))
    else:
        raise ValueError(f"kind is {kind!r}; use one of image, field, transform, any")


@contextmanager
def guard(
    names: Sequence[Path] = (), *, in_place: Mapping[Path, Path] | None = None
) -> Iterator[None]:
    """Inside this `with`, voxkern refuses to write over a file that it has read or written.

    It sees through links and spellings, and knows a header's data files. `names` are the paths
    that your user gave, inputs and outputs alike, so that `check_output` can refuse one before it
    is read. `in_place` maps an input to the output that may replace it. A process has one guard at
    a time, for all its threads.
    """
    if isinstance(names, str):
        raise TypeError("names is one str; pass a list of paths")
    paths = [c_path(name) for name in names]
    check(lib.vxk_guard_begin(paths, len(paths)))
    try:
        for given, replacement in (in_place or {}).items():
            check(lib.vxk_guard_allow_in_place(c_path(given), c_path(replacement)))
        yield
    finally:
        lib.vxk_guard_end()


def write_file(path: Path, data: Any) -> None:
    """Writes bytes, or text as UTF-8, whole or not at all, and under any `guard`."""
    contents = ffi.from_buffer(data.encode() if isinstance(data, str) else data)
    check(lib.vxk_write_file(c_path(path), contents, len(contents)))


def write_rgb_png(path: Path, picture: ArrayLike) -> None:
    """Writes a colour picture, of shape (rows, columns, 3) and type uint8."""
    rgb = np.ascontiguousarray(picture)
    if rgb.dtype != np.uint8 or rgb.shape[2:] != (3,):
        raise ValueError(f"the picture is {rgb.shape} {rgb.dtype}; use (rows, columns, 3) uint8")
    pixels = ffi.from_buffer("uint8_t[]", rgb)
    check(lib.vxk_write_rgb_png(c_path(path), pixels, rgb.shape[1], rgb.shape[0]))


@dataclass(frozen=True)
class TransformFileInfo:
    """What a transform file holds, beyond its matrix."""

    format: str
    """What `read_transform` takes it for, such as "itk" or "fsl"."""
    dimensions: int
    """2 or 3."""
    moving_to_fixed: bool
    """Whether its own tools take moving points to fixed ones. `read_transform` never does."""


def describe_transform_file(
    path: Path, *, axes: Axes = "lps", format: TransformFormat = "auto", item: int | None = None
) -> TransformFileInfo:
    """Tells which program's file it is. The options are those of `read_transform`."""
    opts = struct(
        "vxk_transform_file_opts",
        axes=choice("axes", axes, "vxk_axes"),
        format=choice("format", format, "vxk_transform_format"),
        item=item or 0,
    )
    info = struct("vxk_transform_file_info")
    check(lib.vxk_describe_transform_file(c_path(path), opts, info))
    name = enum_names("vxk_transform_format")[info.format]
    return TransformFileInfo(name, info.dimensions, bool(info.moving_to_fixed))
