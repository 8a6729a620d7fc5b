"""A difference of Gaussians and its maxima. Unlike ours, the peers do not fit the peaks."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from . import (
    Array,
    Job,
    Output,
    Peer,
    clesperanto,
    clesperanto_distance,
    ndimage_libraries,
    ndimage_of,
    noise,
    shape_of,
    to_host,
)

SIGMA, RATIO, IMAGE_SIGMA, THRESHOLD = 1.8, 2**0.25, 0.5, 0.008  # The defaults of vxk_detect.
PITCH = 32


def beads(side: int, xp: Any) -> Array:
    """As add_beads() in cases/detect.c."""
    cells, at = side // PITCH, np.arange(side)
    jitter = 4 * (noise(5, (cells + 1, 3))[at // PITCH].T - 0.5)
    distance = at % PITCH - PITCH / 2 - jitter
    shown = (abs(distance) < 8) & (at // PITCH < cells)
    x, y, z = xp.asarray(shown * np.exp(-(distance**2) / 8), np.float32)
    return 20 * x * y[:, None] * z[:, None, None]


def blur_difference(ndimage: Any, src: Array, image_sigma: float) -> Array:
    narrow, wide = (
        ndimage.gaussian_filter(src, (s**2 - image_sigma**2) ** 0.5, mode="mirror", truncate=3)
        for s in (SIGMA, SIGMA * RATIO)
    )
    narrow -= wide
    return narrow


def maxima(xp: Any, ndimage: Any, src: Array) -> Array:
    dog = blur_difference(ndimage, src, IMAGE_SIGMA)
    least = THRESHOLD * (RATIO - 1) * float(src.max() - src.min())
    return xp.stack(((ndimage.maximum_filter(dog, 3) == dog) & (dog > least)).nonzero(), 1)


def share_missed(ours: Output, theirs: Array) -> float:
    """Of our peaks, those with no maximum within a voxel along each axis."""
    from scipy.spatial import KDTree

    apart, _ = KDTree(to_host(theirs)[:, ::-1]).query(ours["peaks"], p=np.inf)
    return float(np.mean(apart > 1))


def peers(name: str, on_gpu: bool) -> Iterator[Peer]:
    shape = shape_of(name)

    def peaks_with_ndimage(library: str, _: Output) -> Job:
        xp, ndimage = ndimage_of(library)
        src = noise(1, shape, xp) + (beads(shape[0], xp) if "beads" in name else 0)
        return Job(lambda: maxima(xp, ndimage, src), share_missed, src)

    def dog_with_ndimage(library: str, _: Output) -> Job:
        xp, ndimage = ndimage_of(library)
        src = noise(1, shape, xp)
        return Job(lambda: blur_difference(ndimage, src, 0) / np.float32(RATIO - 1), src=src)

    def dog_with_clesperanto(_: Output) -> Job:
        cle = clesperanto()
        src = cle.push(noise(1, shape) / np.float32(RATIO - 1))
        dst, sigmas = cle.create_like(src), [SIGMA] * 3 + [SIGMA * RATIO] * 3
        return Job(lambda: cle.difference_of_gaussian(src, dst, *sigmas), clesperanto_distance)

    if name.startswith("dog and peaks"):  # In noise, a few fits move to another voxel.
        tolerance = 0 if "beads" in name else 0.03
        for library in ndimage_libraries(on_gpu):
            yield Peer(library, tolerance, partial(peaks_with_ndimage, library))
    elif name.startswith("dog"):
        for library in ndimage_libraries(on_gpu):
            yield Peer(library, 2e-6, partial(dog_with_ndimage, library))
        # Its taps reach 4 sigmas, and ours 3.
        yield Peer("pyclesperanto", 1e-3, dog_with_clesperanto)
