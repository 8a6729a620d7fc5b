"""A difference of Gaussians and its maxima. Unlike ours, the peers neither scale nor fit."""

from collections.abc import Iterator
from typing import Any

from . import Peer, Run, cupy_noise, cupy_waited, host_noise, shape_of

NARROW, WIDE, THRESHOLD = 1.8, 2.14, 0.008


def maxima(ndimage: Any, src: Any) -> Any:
    narrow, wide = (
        ndimage.gaussian_filter(src, sigma, mode="mirror", truncate=3) for sigma in (NARROW, WIDE)
    )
    dog = narrow - wide
    return ((ndimage.maximum_filter(dog, 3) == dog) & (dog > THRESHOLD)).nonzero()


def peers(case: str, on_gpu: bool) -> Iterator[Peer]:
    if not case.startswith("dog and peaks"):
        return
    shape = shape_of(case)

    def with_cupy() -> Run:
        from cupyx.scipy import ndimage

        src = cupy_noise(shape)
        return cupy_waited(lambda: maxima(ndimage, src))

    def with_scipy() -> Run:
        from scipy import ndimage

        src = host_noise(shape)
        return lambda: maxima(ndimage, src)

    def with_clesperanto() -> Run:
        import pyclesperanto as cle

        cle.wait_for_kernel_to_finish(True)
        src = cle.push(host_noise(shape))
        dog = cle.create_like(src)
        return lambda: cle.difference_of_gaussian(src, dog, *[NARROW] * 3, *[WIDE] * 3)

    if on_gpu:
        yield Peer("CuPy", with_cupy)
    else:
        yield Peer("SciPy", with_scipy)
        yield Peer("pyclesperanto (DoG alone)", with_clesperanto)
