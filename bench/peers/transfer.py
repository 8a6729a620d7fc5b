"""The floor of a transfer: one bare driver copy between pinned memory and the device."""

import re
from collections.abc import Iterator

import numpy as np

from . import Peer, Run, cupy_noise, cupy_waited


def peers(case: str, on_gpu: bool) -> Iterator[Peer]:
    match = re.match(r"(upload|download) (\d+) MiB, own image", case)
    if not match or not on_gpu:
        return
    upload, count = match[1] == "upload", int(match[2]) << 18

    def with_cupy() -> Run:
        import cupyx

        host, device = cupyx.empty_pinned((count,), np.float32), cupy_noise((count,))
        device.get(out=host)
        return cupy_waited(lambda: device.set(host) if upload else device.get(out=host))

    yield Peer("CuPy pinned", with_cupy)
