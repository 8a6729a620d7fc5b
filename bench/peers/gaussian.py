"""The Gaussian with the same taps and border, into an output that exists already."""

from collections.abc import Iterator

import numpy as np

from . import Peer, Run, cupy_noise, cupy_waited, host_noise, shape_of


def peers(case: str, on_gpu: bool) -> Iterator[Peer]:
    if not case.startswith("gaussian"):
        return
    shape, sigma = shape_of(case), float(case.split()[-1])

    def with_cupy() -> Run:
        from cupyx.scipy import ndimage

        src, dst = cupy_noise(shape), cupy_noise(shape)
        return cupy_waited(
            lambda: ndimage.gaussian_filter(src, sigma, output=dst, mode="mirror", truncate=3)
        )

    def with_scipy() -> Run:
        from scipy import ndimage

        src, dst = host_noise(shape), np.empty(shape, np.float32)
        return lambda: ndimage.gaussian_filter(src, sigma, output=dst, mode="mirror", truncate=3)

    def with_opencv() -> Run:
        import cv2

        src, dst, taps = host_noise(shape), np.empty(shape, np.float32), 2 * round(3 * sigma) + 1
        return lambda: cv2.GaussianBlur(src, (taps, taps), sigma, dst)

    def with_simpleitk() -> Run:
        import SimpleITK as sitk

        src = sitk.GetImageFromArray(host_noise(shape))
        return lambda: sitk.SmoothingRecursiveGaussian(src, sigma)

    if on_gpu:
        yield Peer("CuPy", with_cupy)
    else:
        yield Peer("SciPy", with_scipy)
        yield Peer("OpenCV", with_opencv) if len(shape) == 2 else Peer("SimpleITK", with_simpleitk)
