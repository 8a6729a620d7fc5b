"""The floor of a transfer: one bare driver copy between pinned memory and the device."""

import re
from collections.abc import Iterator

import numpy as np

from . import Job, Output, Peer, arrays, noise


def peers(name: str, on_gpu: bool) -> Iterator[Peer]:
    match = re.match(r"(upload|download) (\d+) MiB, own image", name)
    if not match or not on_gpu:
        return
    upload, count = match[1] == "upload", int(match[2]) << 18

    def with_cupy(_: Output) -> Job:
        import cupyx

        device = noise(1, (count,), arrays(on_gpu)[0]).copy()
        host = device.get(out=cupyx.empty_pinned((count,), np.float32))
        return Job(
            lambda: device.set(host) if upload else device.get(out=host),
            lambda _ours, _theirs: float(abs(host[-1] - device[-1].get())),
        )

    yield Peer("CuPy, pinned", 0, with_cupy)
