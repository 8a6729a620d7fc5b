"""Formulas over images, and the arithmetic operators of `Image`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._calls import c_string, check, type_name
from .._context import Context
from .._grid import Grid
from .._image import Image, ImageLike
from .._native import ffi, lib
from .._operation import Operation, Output

_BEYOND_FLOAT = (np.float64, np.int32, np.uint32)


def _is_number(value: Any) -> bool:
    if isinstance(value, (np.ndarray, np.generic)):
        return bool(value.ndim == 0 and value.dtype.kind in "biuf")
    return isinstance(value, (int, float))


def _is_one_voxel(image: Image) -> bool:
    return max(image.shape) == 1


class Comparison(Image):
    """What `image < other` gives. A plain Image is always true, which would mislead an `if`."""

    __slots__ = ()

    def __bool__(self) -> bool:
        if not _is_one_voxel(self):
            raise ValueError(
                f"a comparison of shape {self.shape} is neither true nor false; "
                "count its pixels with voxkern.sum"
            )
        return float(self) != 0


def _grid_giver(images: list[Image]) -> Image:
    """The first that has a place in the world, or else the first."""
    if len(images) > 1:
        for image in images:
            if image.grid != Grid(image.shape):
                return image
    return images[0]


def _result_type(images: Iterable[Image]) -> int:
    return int(lib.VXK_F64 if any(i.dtype in _BEYOND_FLOAT for i in images) else lib.VXK_F32)


def evaluate(
    formula: str,
    /,
    *,
    output: Output = None,
    context: Context | None = None,
    **operands: ImageLike | float,
) -> Any:
    """Works a formula such as "a * b + sqrt(a) * k" at every pixel, in one launch.

    The operands are images on one grid, and numbers. An image of one voxel, such as a reduction's
    `output`, acts as a number that stays on the device. New numbers need no new compiling.
    The result is float32, or float64 if an image is float64 or has 32-bit integers.
    """
    if not isinstance(formula, str):
        raise TypeError(f"the formula is {type_name(formula)}; pass a str")
    with Operation(context, output) as op:
        names = [c_string(name) for name in operands]
        table = ffi.new("vxk_operand[]", len(operands))
        images = []
        for entry, c_name, (name, value) in zip(table, names, operands.items(), strict=True):
            entry.name = c_name
            if _is_number(value):
                entry.number = float(value)
            elif value is None or isinstance(value, (str, complex)):
                raise TypeError(f"{name} is {type_name(value)}; pass an image or a real number")
            else:
                images.append(op.read(value))
                entry.image = images[-1]._handle
        full = [image for image in images if not _is_one_voxel(image)]
        if not full and hasattr(output, "shape") and not isinstance(output, (type, np.dtype)):
            full = [op.read(output)]
        if not (full or images):
            raise ValueError("nothing gives the result a shape; pass an image, or one as output")
        dst = op.output(_grid_giver(full or images), _result_type(full or images))
        check(lib.vxk_evaluate(op.ctx, dst, c_string(formula), table, len(operands)))
    return op.result
