"""The integer pyramid by slicing. The peers neither copy level 0 nor apply the rule for edges."""

from collections.abc import Iterator
from typing import Any

from . import Peer, Run, cupy_noise, cupy_waited, host_noise, shape_of

DEPTH = 8


def pyramid(level: Any) -> list[Any]:
    levels = [level]
    for _ in range(DEPTH - 1):
        level = (level[:, :-2:2] + 2 * level[:, 1:-1:2] + level[:, 2::2]) >> 2
        level = (level[:-2:2] + 2 * level[1:-1:2] + level[2::2]) >> 2
        levels.append(level)
    return levels


def peers(case: str, on_gpu: bool) -> Iterator[Peer]:
    if not case.startswith("integer pyramid"):
        return
    shape = shape_of(case)

    def with_cupy() -> Run:
        src = (65536 * cupy_noise(shape)).astype("int32")
        return cupy_waited(lambda: pyramid(src))

    def with_numpy() -> Run:
        src = (65536 * host_noise(shape)).astype("int32")
        return lambda: pyramid(src)

    yield Peer("CuPy", with_cupy) if on_gpu else Peer("NumPy", with_numpy)
