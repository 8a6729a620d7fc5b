"""The same prefilter, turn and warp. The peers of the warp are given its coordinates."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from . import (
    Array,
    Job,
    Output,
    Peer,
    _npp,
    arrays,
    clesperanto,
    clesperanto_distance,
    ndimage_libraries,
    ndimage_of,
    noise,
    shape_of,
    simpleitk_distance,
)

GRID, FRAMES, FRAME = (5, 6, 6), 40, 13


def turn(rank: int) -> Array:
    """10, 15 and 20 degrees about x, y and z in turn, on (x, y, z) columns."""
    matrix = np.eye(3)
    for axis in range(0 if rank == 3 else 2, 3):
        angle, i, j = np.radians(10 + 5 * axis), (axis + 1) % 3, (axis + 2) % 3
        one = np.eye(3)
        one[i, i] = one[j, j] = np.cos(angle)
        one[j, i], one[i, j] = np.sin(angle), -np.sin(angle)
        matrix = one @ matrix
    return matrix[:rank, :rank]


def about_centre(matrix: Array, shape: tuple[int, ...]) -> Array:
    """Adds the column of offsets."""
    centre = np.array(shape) // 2
    return np.column_stack([matrix, centre - matrix @ centre])


def basis(positions: Array, length: int, points: int) -> Array:
    """The weight of each control point at each position."""
    t = abs(positions[..., None] * (points - 3) / length + 1 - np.arange(points))
    return np.where(t < 1, 2 / 3 - t**2 + t**3 / 2, np.maximum(2 - t, 0) ** 3 / 6)


def warp_coordinates(xp: Any, side: int) -> Array:
    shifts = 20 * noise(3, (2, *GRID)).astype(float) - 10
    grids = np.einsum("t,atyx->ayx", basis(np.array(FRAME), FRAMES, GRID[0]), shifts)
    across = xp.asarray(basis(np.arange(side), side, GRID[1]))
    at = xp.indices((side, side)) - across @ xp.asarray(grids[::-1].copy()) @ across.T
    return at.astype(np.float32)


def ndimage_work(name: str, xp: Any, ndimage: Any, src: Array) -> Callable[[], Array]:
    dst = xp.empty_like(src)
    if name.startswith("cubic prefilter"):
        return lambda: ndimage.spline_filter(src, output=dst, mode="reflect")
    if name.startswith("B-spline warp"):
        at = warp_coordinates(xp, len(src))
        return lambda: ndimage.map_coordinates(src, at, output=dst, mode="reflect")
    both = xp.asarray(about_centre(turn(src.ndim)[::-1, ::-1], src.shape), order="C")
    order, mode = 1 if "linear" in name else 3, "grid-wrap" if "wrapped" in name else "constant"
    return lambda: ndimage.affine_transform(src, both, output=dst, order=order, mode=mode)


def peers(name: str, on_gpu: bool) -> Iterator[Peer]:
    shape, linear = shape_of(name), "linear" in name

    def with_ndimage(library: str, _: Output) -> Job:
        xp, ndimage = ndimage_of(library)
        src = noise(1, shape, xp)
        return Job(ndimage_work(name, xp, ndimage, src), src=src)

    def with_npp(_: Output) -> Job:
        src = noise(1, shape, arrays(on_gpu)[0])
        return Job(_npp.linear_affine(src, about_centre(turn(2), shape)), src=src)

    def with_opencv(_: Output) -> Job:
        import cv2

        src, dst = noise(1, shape), np.empty(shape, np.float32)
        matrix, flags = about_centre(turn(2), shape), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return Job(lambda: cv2.warpAffine(src, matrix, shape, dst, flags))

    def with_simpleitk(_: Output) -> Job:
        import SimpleITK as sitk

        src, rank = sitk.GetImageFromArray(noise(1, shape)), len(shape)
        centre = [n // 2 for n in shape]
        transform = sitk.AffineTransform(turn(rank).ravel().tolist(), [0] * rank, centre)
        kind = sitk.sitkLinear if linear else sitk.sitkBSpline
        return Job(lambda: sitk.Resample(src, transform, kind), simpleitk_distance)

    def with_clesperanto(_: Output) -> Job:
        cle = clesperanto()
        src = cle.push(noise(1, shape))
        dst, matrix, centre = cle.create_like(src), np.eye(4), np.array(shape) // 2 + 0.5
        matrix[:3, :3] = turn(3).T
        matrix[:3, 3] = centre - matrix[:3, :3] @ centre
        rows = matrix.ravel().tolist()
        return Job(
            lambda: cle.transform.affine_transform(src, dst, rows, interpolate=True),
            clesperanto_distance,
        )

    # A position in float is good to 6e-8 of the side.
    in_float = 1e-7 * shape[0] + 1e-6
    for library in ndimage_libraries(on_gpu):
        yield Peer(library, in_float, partial(with_ndimage, library))
    if linear and len(shape) == 2:
        yield Peer("NPP", in_float, with_npp) if on_gpu else Peer("OpenCV", in_float, with_opencv)
    if name.startswith("affine") and "wrapped" not in name and not on_gpu:
        yield Peer("SimpleITK", 1e-6, with_simpleitk)
    if linear and len(shape) == 3:
        # A GPU's texture unit rounds its weights to 8 bits.
        yield Peer("pyclesperanto", 2**-9 if on_gpu else in_float, with_clesperanto)
