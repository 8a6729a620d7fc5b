"""The same prefilter, turn and warp. The peers of the warp are given its coordinates."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from . import Peer, Run, cupy_noise, cupy_waited, host_noise, shape_of


def turn(rank: int) -> Any:
    """10, 15 and 20 degrees about x, y and z in turn, on (x, y, z) columns."""
    matrix = np.eye(3)
    for axis in range(0 if rank == 3 else 2, 3):
        angle, i, j = np.radians(10 + 5 * axis), (axis + 1) % 3, (axis + 2) % 3
        one = np.eye(3)
        one[i, i] = one[j, j] = np.cos(angle)
        one[j, i], one[i, j] = np.sin(angle), -np.sin(angle)
        matrix = one @ matrix
    return matrix[:rank, :rank]


def ndimage_work(case: str, xp: Any, ndimage: Any, src: Any) -> Run:
    dst = xp.empty_like(src)
    if case.startswith("cubic prefilter"):
        return lambda: ndimage.spline_filter(src, output=dst, mode="reflect")
    if case.startswith("B-spline warp"):
        at = xp.indices(src.shape, dtype=xp.float32)
        at -= 10 * xp.sin(at[::-1] * (6 / src.shape[0]))
        return lambda: ndimage.map_coordinates(src, at, output=dst, mode="reflect")
    matrix, centre = turn(src.ndim)[::-1, ::-1].copy(), np.array(src.shape) // 2
    offset, on_device = (centre - matrix @ centre).tolist(), xp.asarray(matrix)
    order, mode = 1 if "linear" in case else 3, "grid-wrap" if "wrapped" in case else "constant"
    return lambda: ndimage.affine_transform(
        src, on_device, offset, output=dst, order=order, mode=mode
    )


def peers(case: str, on_gpu: bool) -> Iterator[Peer]:
    shape, linear = shape_of(case), "linear" in case

    def with_cupy() -> Run:
        import cupy
        from cupyx.scipy import ndimage

        return cupy_waited(ndimage_work(case, cupy, ndimage, cupy_noise(shape)))

    def with_scipy() -> Run:
        from scipy import ndimage

        return ndimage_work(case, np, ndimage, host_noise(shape))

    def with_simpleitk() -> Run:
        import SimpleITK as sitk

        src, rank = sitk.GetImageFromArray(host_noise(shape)), len(shape)
        affine: Any = sitk.AffineTransform
        transform = affine(turn(rank).ravel().tolist(), [0] * rank, [n // 2 for n in shape])
        kind = sitk.sitkLinear if linear else sitk.sitkBSpline
        return lambda: sitk.Resample(src, transform, kind)

    def with_pyclesperanto() -> Run:
        import pyclesperanto as cle

        cle.wait_for_kernel_to_finish(True)
        src, dst = cle.push(host_noise(shape)), cle.push(host_noise(shape))
        matrix, centre = np.eye(4), np.array(shape) // 2
        matrix[:3, :3] = turn(3).T
        matrix[:3, 3] = centre - matrix[:3, :3] @ centre
        rows = matrix.ravel().tolist()
        return lambda: cle.affine_transform(src, dst, rows, interpolate=True)

    if on_gpu:
        yield Peer("CuPy", with_cupy)
        return
    yield Peer("SciPy", with_scipy)
    if case.startswith("affine") and "wrapped" not in case:
        yield Peer("SimpleITK", with_simpleitk)
    if linear and len(shape) == 3:
        yield Peer("pyclesperanto", with_pyclesperanto)
