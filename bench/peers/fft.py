"""cuFFT through CuPy, or SciPy's transforms on all cores. Both keep their plans.

A forward transform executes cuFFT's plan directly, into an output that exists already.
"""

from collections.abc import Callable, Iterator

import numpy as np

from . import Array, Job, Output, Peer, arrays, noise, rms_at_probes, shape_of


def planned_rfftn(src: Array, like: Array, axes: tuple[int, ...]) -> Callable[[], Array]:
    import cupy
    from cupyx.scipy.fft import get_fft_plan

    plan, spectrum = get_fft_plan(src, axes=axes, value_type="R2C"), cupy.zeros_like(like)

    def run() -> Array:
        plan.fft(src, spectrum, cupy.cuda.cufft.CUFFT_FORWARD)
        return spectrum

    return run


def peers(name: str, on_gpu: bool) -> Iterator[Peer]:
    if "fftn" not in name:
        return
    shape = shape_of(name)
    axes = (-1,) if name.endswith("rows") else tuple(range(len(shape)))
    lengths = [shape[axis] for axis in axes]

    def relative_distance(ours: Output, theirs: Array) -> float:
        floats = theirs.reshape(-1).view(np.float32)
        return rms_at_probes(ours, floats) / float(np.sqrt(np.prod(lengths)))

    def prepare(_: Output) -> Job:
        if on_gpu:
            from cupy import fft
        else:
            from scipy import fft
        options = {"axes": axes} if on_gpu else {"axes": axes, "workers": -1}
        src = noise(1, shape, arrays(on_gpu)[0])
        spectrum = fft.rfftn(src, **options)
        if name.startswith("rfftn") and on_gpu:
            return Job(planned_rfftn(src, spectrum, axes), relative_distance)
        if name.startswith("rfftn"):
            return Job(lambda: fft.rfftn(src, **options), relative_distance)
        return Job(lambda: fft.irfftn(spectrum, lengths, **options))

    yield Peer("cuFFT" if on_gpu else "SciPy", 1e-5, prepare)
