"""What Python adds to a call: `voxkern.gaussian` beside the bare C calls that it makes.

The bare calls go through cffi too, with everything allocated beforehand.
"""

import statistics
import time
from collections.abc import Callable

import numpy as np

import voxkern
from voxkern._calls import struct
from voxkern._native import ffi, lib

SHAPE = (8, 8, 8)
ROUNDS = 5000


def compare(name: str, context: voxkern.Context, *calls: Callable[[], object]) -> None:
    """The calls take turns, so that a change in the machine's load meets both."""
    seconds: list[list[float]] = [[] for _ in calls]
    for _ in range(ROUNDS):
        for call, times in zip(calls, seconds, strict=True):
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
            context.finish()
    python, c = (1e6 * statistics.median(times) for times in seconds)
    print(f"{name:28} Python {python:6.1f} us, C {c:6.1f} us, added {python - c:5.1f} us")


def main() -> None:
    context = voxkern.default_context()
    array, output = np.ones(SHAPE, np.float32), np.ones(SHAPE, np.float32)
    image, result = voxkern.Image(array), voxkern.gaussian(array, 1.0)
    ctx, opts = context._handle, struct("vxk_gaussian_opts", sigma=[1, 1, 1])
    desc, handles = image.grid._desc(lib.VXK_F32), ffi.new("vxk_image *[2]")
    src, dst, null = handles + 0, handles + 1, ffi.NULL
    pixels, output_pixels = ffi.from_buffer(array), ffi.from_buffer(output)

    def between_images() -> None:
        assert not lib.vxk_gaussian(ctx, result._handle, image._handle, opts)

    def from_array(to_array: bool) -> None:
        lib.vxk_image_wrap(desc, pixels, lib.VXK_READ, null, null, src)
        if to_array:
            lib.vxk_image_wrap(desc, output_pixels, lib.VXK_READ_WRITE, null, null, dst)
        else:
            lib.vxk_image_create(ctx, desc, dst)
        assert not lib.vxk_gaussian(ctx, dst[0], src[0], opts)
        lib.vxk_image_release(src[0])
        lib.vxk_image_release(dst[0])

    print(context)
    compare(
        "array to new image",
        context,
        lambda: voxkern.gaussian(array, 1.0),
        lambda: from_array(False),
    )
    compare(
        "array to array",
        context,
        lambda: voxkern.gaussian(array, 1.0, output=output),
        lambda: from_array(True),
    )
    compare(
        "image to image",
        context,
        lambda: voxkern.gaussian(image, 1.0, output=result),
        between_images,
    )


if __name__ == "__main__":
    main()
