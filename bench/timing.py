"""Times a peer's job, and checks its output against ours."""

import importlib
import statistics
import time
from collections.abc import Callable
from typing import Any

from peers import Job, Output, Peer

# A quick job gets many samples, a slower one a few, and the slowest a single one.
CASE_SECONDS, SLOW_SECONDS = 0.3, 5.0
MOST_SAMPLES, FEWEST_SAMPLES = 21, 3


def _are_enough(samples: list[float]) -> bool:
    spent = sum(samples)
    wanted = MOST_SAMPLES if spent < CASE_SECONDS else FEWEST_SAMPLES
    return spent >= SLOW_SECONDS or len(samples) >= wanted


def median_seconds(run: Callable[[], object]) -> float:
    samples: list[float] = []
    while not _are_enough(samples):
        start = time.perf_counter()
        run()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def host_to_host_seconds(job: Job, result: Any) -> float:
    """Through pinned memory, as our own images are."""
    cupyx = importlib.import_module("cupyx")
    before, after = (cupyx.empty_pinned(a.shape, a.dtype) for a in (job.src, result))
    job.src.get(out=before)
    return median_seconds(lambda: (job.src.set(before), job.run().get(out=after)))


def time_peer(peer: Peer, ours: Output, on_gpu: bool) -> dict[str, Any]:
    try:
        job = peer.prepare(ours)
    except ImportError as error:
        return {"name": peer.name, "missing": error.name}
    wait = importlib.import_module("cupy").cuda.Device().synchronize if on_gpu else lambda: None
    result = job.run()  # Also warms up.
    distance = job.distance(ours, result)
    wait()
    row = {
        "name": peer.name,
        "seconds": median_seconds(lambda: (job.run(), wait())),
        "distance": distance,
        "agrees": distance <= peer.tolerance,
    }
    if on_gpu and job.src is not None:
        row["host_seconds"] = host_to_host_seconds(job, result)
    return row
