"""The same reductions. The peers sum in float32, and find no place for their extremes."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from . import Array, Job, Output, Peer, arrays, noise, shape_of, to_host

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

    def with_arrays(_: Output) -> Job:
        xp = arrays(on_gpu)[0]
        a, b = (noise(seed, shape_of(name), xp) for seed in (1, 2))
        return Job(lambda: _REDUCTIONS[kind](xp, a, b), _relative_distance)

    # NumPy's float32 sums of 16 million products keep only three digits.
    yield Peer(
        "CuPy" if on_gpu else "NumPy", 1e-3 if kind in ("dot", "norm") else 1e-6, with_arrays
    )
