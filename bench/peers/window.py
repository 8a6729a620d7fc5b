"""The box and the median filter of ndimage, NPP and OpenCV, into an output that exists already."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from . import Job, Output, Peer, _npp, arrays, ndimage_libraries, ndimage_of, noise, shape_of


def peers(name: str, on_gpu: bool) -> Iterator[Peer]:
    shape, size = shape_of(name), int(name.split()[-1])

    def with_ndimage(library: str, _: Output) -> Job:
        xp, ndimage = ndimage_of(library)
        function = ndimage.median_filter if name.startswith("median") else ndimage.uniform_filter
        src, dst = noise(1, shape, xp), xp.empty(shape, np.float32)
        return Job(lambda: function(src, size, output=dst, mode="wrap"))

    def with_npp(_: Output) -> Job:
        src = noise(1, shape, arrays(on_gpu)[0])
        if name.startswith("median"):
            return Job(_npp.median(src, size))
        return Job(_npp.separable(src, np.full(size, 1 / size)))

    def with_opencv(_: Output) -> Job:
        import cv2

        src, dst = noise(1, shape), np.empty(shape, np.float32)
        return Job(lambda: cv2.medianBlur(src, size, dst))

    for library in ndimage_libraries(on_gpu):
        yield Peer(library, 1e-6, partial(with_ndimage, library))
    if on_gpu and (len(shape) == 2 or name.startswith("box")):
        yield Peer("NPP", 1e-6, with_npp)
    elif len(shape) == 2:
        yield Peer("OpenCV", 1e-6, with_opencv)
