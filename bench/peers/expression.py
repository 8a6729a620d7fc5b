"""The same formulas, with array operators. On a GPU, CuPy's own fusion too."""

from collections.abc import Callable, Iterator
from typing import Any

from . import Array, Job, Output, Peer, arrays, noise, shape_of

K = 2.0
_FORMULAS: dict[str, Callable[[Any, Array, Array, Array], Array]] = {
    "a*b": lambda xp, a, b, s: a * b + xp.sqrt(a) * K - b,
    "a + s": lambda xp, a, b, s: a + s / K * b,
    "1/": lambda xp, a, b, s: 1 / (1 + xp.exp(-K * a)),
}


def peers(name: str, on_gpu: bool) -> Iterator[Peer]:
    formula = next(f for start, f in _FORMULAS.items() if name.startswith(start))

    def job(fused: bool) -> Job:
        xp = arrays(on_gpu)[0]
        a, b = (noise(seed, shape_of(name), xp) for seed in (1, 2))
        scalar = xp.asarray(0.5, "f4")

        def work(a: Array, b: Array, s: Array) -> Array:
            return formula(xp, a, b, s)

        run = xp.fuse(work) if fused else work
        return Job(lambda: run(a, b, scalar))

    def with_operators(_: Output) -> Job:
        return job(fused=False)

    def with_fusion(_: Output) -> Job:
        return job(fused=True)

    yield Peer("CuPy" if on_gpu else "NumPy", 1e-6, with_operators)
    if on_gpu:
        yield Peer("cupy.fuse", 1e-6, with_fusion)
