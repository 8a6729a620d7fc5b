"""The Gaussian with the same taps and border, into an output that exists already."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from . import (
    Array,
    Job,
    Output,
    Peer,
    _npp,
    arrays,
    ndimage_libraries,
    ndimage_of,
    noise,
    shape_of,
    simpleitk_distance,
)


def peers(name: str, on_gpu: bool) -> Iterator[Peer]:
    if not name.startswith("gaussian"):
        return
    shape, sigma = shape_of(name), float(name.split()[-1])

    def with_ndimage(library: str, _: Output) -> Job:
        xp, ndimage = ndimage_of(library)
        src, dst = noise(1, shape, xp), xp.empty(shape, np.float32)
        return Job(
            lambda: ndimage.gaussian_filter(src, sigma, output=dst, mode="mirror", truncate=3),
            src=src,
        )

    def with_npp(work: Callable[[Array, Array], Callable[[], Array]], _: Output) -> Job:
        src, radius = noise(1, shape, arrays(on_gpu)[0]), round(3 * sigma)
        taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
        return Job(work(src, taps / taps.sum()), src=src)

    def with_opencv(_: Output) -> Job:
        import cv2

        src, dst, taps = noise(1, shape), np.empty(shape, np.float32), 2 * round(3 * sigma) + 1
        return Job(lambda: cv2.GaussianBlur(src, (taps, taps), sigma, dst))

    def with_simpleitk(_: Output) -> Job:
        import SimpleITK as sitk

        src = sitk.GetImageFromArray(noise(1, shape))
        return Job(lambda: sitk.SmoothingRecursiveGaussian(src, sigma), simpleitk_distance)

    for library in ndimage_libraries(on_gpu):
        yield Peer(library, 1e-6, partial(with_ndimage, library))
    if on_gpu:
        yield Peer("NPP", 1e-6, partial(with_npp, _npp.gaussian))
        yield Peer("NPP by axes", 1e-6, partial(with_npp, _npp.separable))
    elif len(shape) == 2:
        yield Peer("OpenCV", 1e-6, with_opencv)
    else:  # Its fastest Gaussian is a recursive approximation.
        yield Peer("SimpleITK", 5e-4, with_simpleitk)
