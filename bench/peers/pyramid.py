"""The integer pyramid by slicing. The peers do not copy level 0."""

from collections.abc import Iterator
from typing import Any

from . import Array, Job, Output, Peer, arrays, noise, shape_of

DEPTH = 8


def halve_rows(xp: Any, a: Array) -> Array:
    end = len(a) // 2 * 2
    rest = (a[1 : end - 2 : 2] + 2 * a[2:end:2] + a[3:end:2]) >> 2
    return xp.concatenate([(2 * a[:1] + a[1:2]) // 3, rest])


def halve_columns(xp: Any, a: Array) -> Array:
    end = a.shape[1] // 2 * 2
    rest = (a[:, 1 : end - 2 : 2] + 2 * a[:, 2:end:2] + a[:, 3:end:2]) >> 2
    return xp.concatenate([(2 * a[:, :1] + a[:, 1:2]) // 3, rest], 1)


def last_level(xp: Any, level: Array) -> Array:
    for _ in range(DEPTH - 1):
        level = halve_rows(xp, halve_columns(xp, level))
    return level


def peers(name: str, on_gpu: bool) -> Iterator[Peer]:
    def with_slices(_: Output) -> Job:
        xp = arrays(on_gpu)[0]
        src = (65536 * noise(1, shape_of(name), xp)).astype("int32")
        return Job(lambda: last_level(xp, src))

    if name.startswith("integer pyramid"):
        yield Peer("CuPy" if on_gpu else "NumPy", 0, with_slices)
