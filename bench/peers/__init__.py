"""What the peers of each benchmark group share.

Each file NAME.py here defines `peers(name, on_gpu)`, which yields the peers of one of the cases in
cases/NAME.c. They make the same data as `voxkern bench`, from the same seeds.
"""

import functools
import importlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = Any  # NumPy's or CuPy's.
Output = dict[str, Any]  # What `voxkern bench --outputs` shows of a case's result.


def to_host(array: Array) -> Array:
    return array.get() if hasattr(array, "get") else np.asarray(array)


def rms_at_probes(ours: Output, theirs: Array) -> float:
    values = to_host(theirs.ravel()[np.array(ours["places"], np.int64)])
    return float(np.sqrt(np.mean((values - np.array(ours["values"])) ** 2)))


@dataclass
class Job:
    """`run` is timed. With a CuPy `src`, it is also timed from host to host.

    A peer that ends with work that we do not do may time itself: `clock` gives the seconds of the
    last run.
    """

    run: Callable[[], Any]
    distance: Callable[[Output, Any], float] = rms_at_probes
    src: Array = None
    clock: Callable[[], float] | None = None


@dataclass
class Peer:
    """`prepare` imports the package and makes the data. `tolerance` bounds the job's distance."""

    name: str
    tolerance: float
    prepare: Callable[[Output], Job]


def shape_of(name: str) -> tuple[int, ...]:
    """The shape that a case's name gives as 512^3."""
    side, rank = re.findall(r"(\d+)\^(\d)", name)[0]
    return (int(side),) * int(rank)


def arrays(on_gpu: bool) -> tuple[Any, Any]:
    """The modules for arrays and for ndimage."""
    names = ("cupy", "cupyx.scipy.ndimage") if on_gpu else ("numpy", "scipy.ndimage")
    return importlib.import_module(names[0]), importlib.import_module(names[1])


def ndimage_libraries(on_gpu: bool) -> list[str]:
    return ["CuPy", "cuCIM"] if on_gpu else ["SciPy"]


def ndimage_of(library: str) -> tuple[Any, Any]:
    """Like arrays(). cuCIM's filters and warps all call a tuned ndimage of its own; calling that
    directly spares their checks and copies."""
    xp, ndimage = arrays(library != "SciPy")
    if library == "cuCIM":
        return xp, importlib.import_module("cucim.skimage._vendored.ndimage")
    return xp, ndimage


@functools.lru_cache(maxsize=2)
def noise(seed: int, shape: tuple[int, ...], xp: Any = np) -> Array:
    """bench_uniform() for each voxel. Do not change the result in place."""
    x = xp.arange(np.prod(shape), dtype=np.uint32) + np.uint32(seed * 0x9E3779B9 % 2**32)
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        x = (x ^ x >> np.uint32(shift)) * np.uint32(factor)
    return ((x >> np.uint32(8)).astype(np.float32) * np.float32(2**-24)).reshape(shape)


def simpleitk_distance(ours: Output, theirs: Any) -> float:
    sitk = importlib.import_module("SimpleITK")
    return rms_at_probes(ours, sitk.GetArrayViewFromImage(theirs))


def clesperanto() -> Any:
    cle = importlib.import_module("pyclesperanto")
    cle.wait_for_kernel_to_finish(True)
    return cle


def clesperanto_distance(ours: Output, theirs: Any) -> float:
    return rms_at_probes(ours, clesperanto().pull(theirs))
