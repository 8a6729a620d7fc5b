"""Pixel-wise arithmetic with kernels that are built in. For anything longer, see `evaluate`.

The images of a call have one shape, and any types. The result has the grid of the first, and is
float32 unless an input holds more than that can. As an integer `output`, it is rounded and
saturated.
"""

from typing import Any

import numpy as np

from ._calls import check
from ._context import Context
from ._image import Image, ImageLike, pixel_type
from ._native import lib
from ._operation import Operation, Output


def _apply(
    function: Any,
    images: tuple[ImageLike, ...],
    numbers: tuple[float, ...],
    output: Output,
    context: Context | None,
) -> Image | Any:
    with Operation(context, output) as op:
        inputs = [op.read(image) for image in images]
        real = np.result_type(np.float32, *(image.dtype for image in inputs))
        dst = op.output(inputs[0], pixel_type(real))
        check(function(op.ctx, dst, *(image._handle for image in inputs), *numbers))
    return op.result


def add(
    a: ImageLike,
    b: ImageLike,
    gain: float = 1.0,
    *,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """a + gain * b, rounded once."""
    if gain == 1:
        return _apply(lib.vxk_add, (a, b), (), output, context)
    return _apply(lib.vxk_add_scaled, (a, b), (gain,), output, context)


def subtract(
    a: ImageLike, b: ImageLike, *, output: Output = None, context: Context | None = None
) -> Image | Any:
    """a - b."""
    return _apply(lib.vxk_subtract, (a, b), (), output, context)


def multiply(
    a: ImageLike, b: ImageLike, *, output: Output = None, context: Context | None = None
) -> Image | Any:
    """a * b."""
    return _apply(lib.vxk_multiply, (a, b), (), output, context)


def divide(
    a: ImageLike, b: ImageLike, *, output: Output = None, context: Context | None = None
) -> Image | Any:
    """a / b. Dividing by 0 gives an infinity, or NaN for 0 / 0."""
    return _apply(lib.vxk_divide, (a, b), (), output, context)


def minimum(
    a: ImageLike, b: ImageLike, *, output: Output = None, context: Context | None = None
) -> Image | Any:
    """The lesser of a and b at each pixel; NaN if either is."""
    return _apply(lib.vxk_minimum, (a, b), (), output, context)


def maximum(
    a: ImageLike, b: ImageLike, *, output: Output = None, context: Context | None = None
) -> Image | Any:
    """The greater of a and b at each pixel; NaN if either is."""
    return _apply(lib.vxk_maximum, (a, b), (), output, context)


def scale(
    image: ImageLike,
    gain: float,
    offset: float = 0.0,
    *,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """gain * image + offset, rounded once."""
    return _apply(lib.vxk_scale, (image,), (gain, offset), output, context)


def clamp(
    image: ImageLike,
    low: float = -np.inf,
    high: float = np.inf,
    *,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """The image, held between `low` and `high`. NaN stays NaN."""
    return _apply(lib.vxk_clamp, (image,), (low, high), output, context)


def copy(image: ImageLike, *, output: Output = None, context: Context | None = None) -> Image | Any:
    """Copies on the device, as into a crop. Integers round, saturate and take NaN as 0."""
    with Operation(context, output) as op:
        src = op.read(image)
        check(lib.vxk_copy(op.ctx, op.output(src, pixel_type(src.dtype)), src._handle))
    return op.result


def fill(image: Image | Any, value: float, *, context: Context | None = None) -> Image | Any:
    """Sets every pixel of an image or array, converting as `copy` does. Returns the image."""
    with Operation(context) as op:
        dst = op.write(image)
        check(lib.vxk_fill(op.ctx, dst._handle, value))
    return image
