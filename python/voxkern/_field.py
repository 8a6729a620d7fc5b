"""Displacement fields."""

from typing import Any

from numpy.typing import DTypeLike

from ._calls import Path, c_path, created, struct
from ._context import Context, handle_or_null
from ._grid import Grid
from ._image import Image, pixel_type
from ._native import ffi, lib


class Field:
    """Displacements in LPS millimetres, which move world point p to p + field(p).

    `read_field` and `from_simpleitk_transform` make one, and `resample` takes it as `field`.
    """

    __slots__ = ("_context", "_handle")
    _handle: Any
    _context: Context | None

    def __init__(self) -> None:
        raise TypeError("a Field comes from read_field")

    @classmethod
    def _adopt(cls, handle: Any, context: Context | None) -> "Field":
        field = cls.__new__(cls)
        field._handle, field._context = handle, context
        return field

    @property
    def components(self) -> tuple[Image, ...]:
        """The displacements along the world's x, y and, in 3-D, z. They share its pixels."""
        images = []
        for axis in range(lib.vxk_field_dimension(self._handle)):
            borrowed = lib.vxk_field_component(self._handle, axis)
            handle = ffi.gc(lib.vxk_image_retain(borrowed), lib.vxk_image_release)
            ndim = 2 if lib.vxk_image_describe(handle).size[2] == 1 else 3
            images.append(Image._adopt(handle, ndim, self._context))
        return tuple(images)

    @property
    def grid(self) -> Grid:
        return self.components[0].grid

    def __repr__(self) -> str:
        parts = self.components
        return f"<voxkern.Field {parts[0].shape} {parts[0].dtype}, {len(parts)} components>"


def read_field(
    path: Path, *, dtype: DTypeLike | None = None, context: Context | None = None
) -> Field:
    """Reads a displacement field as ITK does, and as `voxkern resample --field` does.

    Unlike `read_image`, it turns RAS vectors (NIfTI's intent 1006) to LPS. `dtype` is float32 or
    float64; by default float64 only if the file needs it.
    """
    opts = struct("vxk_read_opts", type=0 if dtype is None else pixel_type(dtype))
    home = handle_or_null(context)
    handle = created(
        "vxk_field **", lib.vxk_field_release, lib.vxk_read_field, home, c_path(path), opts
    )
    return Field._adopt(handle, context)
