"""Copies between NumPy arrays of any strides, which on one thread take longer than a transfer."""

import os
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BYTES_FOR_A_THREAD = 8 << 20
_MOST_THREADS = 12  # More gain nothing: the memory's rate is the limit.


def copy_array(target: NDArray[Any], source: NDArray[Any]) -> None:
    """`np.copyto`, for arrays of one shape that do not overlap. Its threads end with the call."""
    count = min(target.nbytes // _BYTES_FOR_A_THREAD, _MOST_THREADS, len(os.sched_getaffinity(0)))
    if count < 2:
        np.copyto(target, source)
        return
    axis = 0 if len(target) >= count else int(np.argmax(target.shape))
    parts = zip(*(np.array_split(array, count, axis) for array in (target, source)), strict=True)
    raised: list[Exception] = []

    def copy(target_part: NDArray[Any], source_part: NDArray[Any]) -> None:
        try:
            np.copyto(target_part, source_part)  # Which releases the interpreter's lock.
        except Exception as error:
            raised.append(error)

    threads = []
    try:
        for part in parts:
            thread = threading.Thread(target=copy, args=part, name="voxkern copier")
            try:
                thread.start()
                threads.append(thread)
            except RuntimeError:  # The process may have no more, or is ending.
                copy(*part)
    finally:
        for thread in threads:
            thread.join()
    if raised:
        raise raised[0]
