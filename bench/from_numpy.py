"""Times whole calls from Python, with ordinary NumPy arrays in and out, beside CuPy.

Everything that the caller waits for is counted: allocating, page faults, both transfers and the
kernels. Each result must have the bits of the same call on an image that is on the device.
"""

import argparse
import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import voxkern
from peers import Array, noise
from tables import Row, table

SAMPLES, PEER_SAMPLES = 5, 3
SIGMA, DOG_RATIO = 2, 2**0.25
MARGIN = 16  # Libraries follow different conventions near the edges.
TOLERANCE = 1e-4


@dataclass
class Case:
    name: str
    source: Array
    run: Callable[..., Any]  # Takes the source, and the keywords `context` and `output`.
    fills_new_array: bool = False
    with_cupy: Callable[[Any, Array], Array] | None = None  # Takes its ndimage, and the source.


def blur(ndimage: Any, source: Array, sigma: float = SIGMA) -> Array:
    return ndimage.gaussian_filter(source, sigma, mode="mirror", truncate=3)


def dog(ndimage: Any, source: Array) -> Array:
    return (blur(ndimage, source) - blur(ndimage, source, SIGMA * DOG_RATIO)) / (DOG_RATIO - 1)


def cases(side: int) -> list[Case]:
    volume = np.empty((side,) * 3, np.float32)
    slab = noise(1, (side // 8, side, side))  # Making all of it would take longer than the cases.
    for z in range(0, side, len(slab)):
        volume[z : z + len(slab)] = np.roll(slab, z, axis=2)
    counts = volume.view(np.int32).reshape(-1, 32 * side) >> 16
    turn = np.array([[1, 0, 0, 0], [0, 0.96, -0.28, 0], [0, 0.28, 0.96, 0], [0, 0, 0, 1]])
    cube, gaussian = f"{side}^3", partial(voxkern.gaussian, sigma=SIGMA)
    return [
        Case(f"gaussian {cube}, sigma 2", volume, gaussian, with_cupy=blur),
        Case(f"gaussian {cube}, sigma 2, into a new array", volume, gaussian, True),
        Case(f"gaussian {cube}, sigma 2, of a strided view", volume[:, ::-1], gaussian),
        Case(f"dog {cube}", volume, partial(voxkern.dog, sigma=SIGMA), with_cupy=dog),
        Case(f"affine {cube}, cubic", volume, partial(voxkern.affine, matrix=turn)),
        Case(f"lowpass9 {counts.shape[1]} x {counts.shape[0]}", counts, voxkern.lowpass9),
    ]


def median_seconds(run: Callable[[], Array], samples: int) -> float:
    seconds = []
    for _ in range(samples):
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def run_ours(case: Case, context: voxkern.Context) -> Array:
    output = np.empty(case.source.shape, case.source.dtype) if case.fills_new_array else None
    return np.asarray(case.run(case.source, context=context, output=output))


def check_ours(case: Case, context: voxkern.Context) -> Array:
    resident = voxkern.Image(case.source)
    resident.prefetch(context)
    result = run_ours(case, context)
    if not np.array_equal(result, case.run(resident, context=context)):
        raise RuntimeError(f"{case.name}: the result differs from that of a resident image")
    return result


def time_cupy(with_cupy: Callable[[Any, Array], Array], source: Array, ours: Array) -> Row:
    try:
        cupy, ndimage = map(importlib.import_module, ("cupy", "cupyx.scipy.ndimage"))
    except ImportError as error:
        return {"name": "CuPy", "missing": error.name}

    def run() -> Array:
        return cupy.asnumpy(with_cupy(ndimage, cupy.asarray(source)))

    probes = (slice(MARGIN, -MARGIN, 7),) * source.ndim
    distance = float(np.abs(run()[probes] - ours[probes]).max())
    seconds = median_seconds(run, PEER_SAMPLES)
    agrees = distance <= TOLERANCE
    return {"name": "CuPy", "seconds": seconds, "distance": distance, "agrees": agrees}


def rows(backends: list[Any], side: int) -> Iterator[Row]:
    contexts = {backend: voxkern.Context(backend=backend) for backend in backends}
    on_gpu = all("gpu" in context.device.kind for context in contexts.values())
    for case in cases(side):
        row: Row = {"name": f"NumPy in and out: {case.name}", "seconds": {}, "peers": []}
        for backend, context in contexts.items():
            result = check_ours(case, context)
            if on_gpu and case.with_cupy and not row["peers"]:
                row["peers"].append(time_cupy(case.with_cupy, case.source, result))
            del result
            row["seconds"][backend] = median_seconds(partial(run_ours, case, context), SAMPLES)
        yield row


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backends", nargs="+", choices=["cuda", "opencl"])
    parser.add_argument("--side", type=int, default=512, help="of the volume; a multiple of 64")
    parser.add_argument("--json", action="store_true", help="print the rows for compare.py")
    args = parser.parse_args()
    timed = list(rows(args.backends, args.side))
    print(json.dumps(timed) if args.json else table(timed, args.backends))
    return int(not all(peer.get("agrees", True) for row in timed for peer in row["peers"]))


if __name__ == "__main__":
    sys.exit(main())
