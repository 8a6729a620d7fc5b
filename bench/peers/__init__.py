"""What the peers of each benchmark group share."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Run = Callable[[], object]


@dataclass
class Peer:
    """`prepare` imports the package and makes the data; what it returns is timed."""

    name: str
    prepare: Callable[[], Run]


def shape_of(case: str) -> tuple[int, ...]:
    """The shape that a case's name gives as 512^3."""
    side, rank = re.findall(r"(\d+)\^(\d)", case)[0]
    return (int(side),) * int(rank)


def host_noise(shape: tuple[int, ...]) -> Any:
    return np.random.default_rng(1).random(shape, np.float32)


def cupy_noise(shape: tuple[int, ...]) -> Any:
    import cupy

    return cupy.random.default_rng(1).random(shape, cupy.float32)


def cupy_waited(work: Run) -> Run:
    import cupy

    return lambda: (work(), cupy.cuda.runtime.deviceSynchronize())
