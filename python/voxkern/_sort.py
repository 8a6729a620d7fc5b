"""Sorting and compaction, of all the pixels in their order in memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._calls import check, struct
from ._context import Context
from ._image import Image, ImageLike
from ._native import ffi, lib
from ._operation import Operation, Output


def _is_line(array: Any) -> bool:
    if isinstance(array, (list, tuple)):
        return np.ndim(array) == 1
    return not isinstance(array, type) and len(getattr(array, "shape", ())) == 1


def _as_rows(array: Any) -> Any:
    """An image has at least two axes."""
    if not _is_line(array):
        return array
    return array[None] if hasattr(array, "shape") else [array]


def _sort(
    image: ImageLike, gives_indices: bool, descending: bool, output: Output, context: Context | None
) -> Any:
    is_line = _is_line(image)
    rows = _as_rows(image)
    fills_line = is_line and _is_line(output)
    target = rows if output is image else _as_rows(output) if fills_line else output
    with Operation(context, target) as op:
        src = op.read(rows)
        own_type = lib.vxk_image_describe(src._handle).type
        dst = op.output(src, lib.VXK_I32 if gives_indices else own_type)
        outputs = (ffi.NULL, dst) if gives_indices else (dst, ffi.NULL)
        opts = struct("vxk_sort_opts", descending=bool(descending))
        check(lib.vxk_sort(op.ctx, *outputs, src._handle, opts))
    if fills_line:
        return output
    return op.result[0] if is_line else op.result


def sort(
    image: ImageLike,
    *,
    descending: bool = False,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """All the pixels in order, with NaN last: `np.sort(image, axis=None).reshape(image.shape)`.

    It gives an Image, or for one axis an array.
    """
    return _sort(image, False, descending, output, context)


def argsort(
    image: ImageLike,
    *,
    descending: bool = False,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """The int32 indices into `image.ravel()` that `sort` takes. Equal pixels keep their order."""
    return _sort(image, True, descending, output, context)


def compact(
    image: ImageLike, mask: ImageLike, *, context: Context | None = None
) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """`image[mask]` and `np.argwhere(mask)`, where `mask` is neither 0 nor NaN.

    Only what is selected is downloaded.
    """
    found = ffi.new("vxk_image *[2]")
    with Operation(context) as op:
        src, selection = op.read(_as_rows(image)), op.read(_as_rows(mask))
        rank, dtype = 1 if _is_line(image) else src.ndim, src.dtype
        status = lib.vxk_compact(op.ctx, src._handle, selection._handle, found, found + 1, ffi.NULL)
        images = [Image._adopt(ffi.gc(h, lib.vxk_image_release), 2, None) for h in found if h]
        check(status)
    if not images:
        return np.empty(0, dtype), np.empty((0, rank), np.int32)
    return images[0][0], images[1][:, rank - 1 :: -1]
