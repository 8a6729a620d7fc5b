"""Times a peer's job as `voxkern bench` times ours, and checks its output against ours."""

import importlib
import math
import statistics
import time
from collections.abc import Callable
from typing import Any

from peers import Output, Peer

# A quick job gets many samples, a slower one a few, and the slowest a single one.
CASE_SECONDS, SLOW_SECONDS = 0.1, 1.0
MOST_SAMPLES, FEWEST_SAMPLES = 21, 3
SAMPLE_SECONDS = 0.003  # Long beside the wait at a sample's end.


def _are_enough(samples: list[float]) -> bool:
    spent = sum(samples)
    wanted = MOST_SAMPLES if spent < CASE_SECONDS else FEWEST_SAMPLES
    return len(samples) >= wanted or (len(samples) == 1 and spent >= SLOW_SECONDS)


def seconds_of(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def median_seconds(run: Callable[[], object]) -> float:
    samples: list[float] = []
    while not _are_enough(samples):
        samples.append(seconds_of(run))
    return statistics.median(samples)


class ReadyPeer:
    """A peer that has its data, has run once, and has been checked."""

    def __init__(self, peer: Peer, ours: Output, on_gpu: bool, from_host: bool) -> None:
        self.job, self.on_gpu = peer.prepare(ours), on_gpu
        start = time.perf_counter()
        result = self.job.run()
        self.first_seconds = time.perf_counter() - start
        distance = float(self.job.distance(ours, result))
        self.row = {"name": peer.name, "distance": distance, "agrees": distance <= peer.tolerance}
        self.pinned: list[Any] = []  # The input and the output, as our own images are.
        if on_gpu and from_host and self.job.src is not None:
            empty = importlib.import_module("cupyx").empty_pinned
            self.pinned = [empty(a.shape, a.dtype) for a in (self.job.src, result)]
            self.job.src.get(out=self.pinned[0])
        self._run(0)

    def _run(self, times: int) -> None:
        for _ in range(times):
            self.job.run()
        if self.on_gpu:
            importlib.import_module("cupy").cuda.Device().synchronize()

    def _run_from_host(self) -> None:
        before, after = self.pinned
        self.job.src.set(before)
        self.job.run().get(out=after)

    def _resident_seconds(self) -> float:
        if self.job.clock:
            clocked = []
            for _ in range(FEWEST_SAMPLES):
                self._run(1)
                clocked.append(self.job.clock())
            return statistics.median(clocked)
        if not self.on_gpu and self.first_seconds >= SLOW_SECONDS:
            return self.first_seconds  # Nothing was compiled or uploaded in it.
        once = seconds_of(lambda: self._run(1))
        if once >= SLOW_SECONDS:
            return once
        runs = math.ceil(SAMPLE_SECONDS / once)
        return median_seconds(lambda: self._run(runs)) / runs

    def time(self) -> dict[str, Any]:
        row = self.row | {"seconds": self._resident_seconds()}
        if self.pinned:
            row["host_seconds"] = median_seconds(self._run_from_host)
        return row
