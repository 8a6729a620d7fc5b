"""The Gaussian with the same taps and border, into an output that exists already."""

from collections.abc import Iterator

import numpy as np

from . import Job, Output, Peer, arrays, noise, shape_of, simpleitk_distance


def peers(name: str, on_gpu: bool) -> Iterator[Peer]:
    if not name.startswith("gaussian"):
        return
    shape, sigma = shape_of(name), float(name.split()[-1])

    def with_ndimage(_: Output) -> Job:
        xp, ndimage = arrays(on_gpu)
        src, dst = noise(1, shape, xp), xp.empty(shape, np.float32)
        return Job(
            lambda: ndimage.gaussian_filter(src, sigma, output=dst, mode="mirror", truncate=3),
            src=src,
        )

    def with_opencv(_: Output) -> Job:
        import cv2

        src, dst, taps = noise(1, shape), np.empty(shape, np.float32), 2 * round(3 * sigma) + 1
        return Job(lambda: cv2.GaussianBlur(src, (taps, taps), sigma, dst))

    def with_simpleitk(_: Output) -> Job:
        import SimpleITK as sitk

        src = sitk.GetImageFromArray(noise(1, shape))
        return Job(lambda: sitk.SmoothingRecursiveGaussian(src, sigma), simpleitk_distance)

    yield Peer("CuPy" if on_gpu else "SciPy", 1e-6, with_ndimage)
    if not on_gpu and len(shape) == 2:
        yield Peer("OpenCV", 1e-6, with_opencv)
    elif not on_gpu:  # Its fastest Gaussian is a recursive approximation.
        yield Peer("SimpleITK", 5e-4, with_simpleitk)
