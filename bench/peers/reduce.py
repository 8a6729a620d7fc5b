"""The same reductions. The peers sum in float32, and find no place for their extremes."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from . import Array, Job, Output, Peer, _npp, arrays, noise, shape_of, to_host

_REDUCTIONS: dict[str, Callable[[Any, Array, Array], Array]] = {
    "dot": lambda xp, a, b: xp.vdot(a, b),
    "norm": lambda xp, a, b: xp.linalg.norm(a),
    "extremes": lambda xp, a, b: xp.stack([a.min(), a.max()]),
    "histogram": lambda xp, a, b: xp.histogram(a, 256, (0, 1))[0],
    "percentile": lambda xp, a, b: xp.percentile(a, 99),
}


def _relative_distance(ours: Output, theirs: Array) -> float:
    results = np.array(ours["results"])
    return float(np.abs(to_host(theirs).ravel() - results).max() / np.abs(results).max())


def peers(name: str, on_gpu: bool) -> Iterator[Peer]:
    kind = name.split()[0]

    def operands() -> tuple[Array, Array]:
        xp = arrays(on_gpu)[0]
        return noise(1, shape_of(name), xp), noise(2, shape_of(name), xp)

    def with_arrays(_: Output) -> Job:
        xp, (a, b) = arrays(on_gpu)[0], operands()
        return Job(lambda: _REDUCTIONS[kind](xp, a, b), _relative_distance)

    def with_npp(_: Output) -> Job:
        return Job(_npp.reduction(kind, *operands()), _relative_distance)

    def with_cublas(_: Output) -> Job:
        from cupy import cublas

        a, b = (operand.ravel() for operand in operands())
        return Job(
            lambda: cublas.dot(a, b) if kind == "dot" else cublas.nrm2(a), _relative_distance
        )

    # NumPy's float32 sums of 16 million products keep only three digits.
    tolerance = 1e-3 if kind in ("dot", "norm") else 1e-6
    yield Peer("CuPy" if on_gpu else "NumPy", tolerance, with_arrays)
    if on_gpu and kind != "percentile":
        yield Peer("NPP", tolerance, with_npp)
    if on_gpu and kind in ("dot", "norm"):
        yield Peer("cuBLAS", tolerance, with_cublas)
