"""The peers' side of `voxkern bench --turns`. turns.c explains the two locks."""

import fcntl
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class Turns:
    """A process that hangs would stop all the others, so one that keeps the device for over
    `patience` seconds is killed."""

    def __init__(self, folder: Path, patience: int) -> None:
        self._device, self._queue = (
            os.open(folder / name, os.O_RDONLY | os.O_CREAT) for name in ("device", "queue")
        )
        self._patience = patience
        self._share()

    def _take_device(self, how: int) -> None:
        fcntl.flock(self._device, how)
        signal.alarm(self._patience)

    def _leave_device(self) -> None:
        signal.alarm(0)
        fcntl.flock(self._device, fcntl.LOCK_UN)

    def _share(self) -> None:
        self._leave_device()
        fcntl.flock(self._queue, fcntl.LOCK_UN)
        fcntl.flock(self._queue, fcntl.LOCK_EX)
        self._take_device(fcntl.LOCK_SH)
        fcntl.flock(self._queue, fcntl.LOCK_UN)

    @contextmanager
    def alone(self) -> Iterator[None]:
        fcntl.flock(self._queue, fcntl.LOCK_SH)
        self._leave_device()
        self._take_device(fcntl.LOCK_EX)
        try:
            yield
        finally:
            self._share()
