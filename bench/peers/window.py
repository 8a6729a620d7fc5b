"""The box and the median filter of ndimage, into an output that exists already."""

from collections.abc import Iterator

import numpy as np

from . import Job, Output, Peer, arrays, noise, shape_of


def peers(name: str, on_gpu: bool) -> Iterator[Peer]:
    shape, size = shape_of(name), int(name.split()[-1])

    def prepare(_: Output) -> Job:
        xp, ndimage = arrays(on_gpu)
        function = ndimage.median_filter if name.startswith("median") else ndimage.uniform_filter
        src, dst = noise(1, shape, xp), xp.empty(shape, np.float32)
        return Job(lambda: function(src, size, output=dst, mode="wrap"))

    yield Peer("CuPy" if on_gpu else "SciPy", 1e-6, prepare)
