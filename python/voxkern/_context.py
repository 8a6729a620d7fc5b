"""Devices and contexts."""

import os
import sys
import threading
from dataclasses import dataclass
from typing import Any, Literal, NoReturn

from ._calls import (
    Path,
    c_path,
    c_string,
    check,
    choice,
    created,
    enum_names,
    expect,
    positive,
    struct,
    text,
)
from ._native import ffi, lib
from .errors import NoDeviceError


@dataclass(frozen=True)
class Device:
    """What a device is.

    `problem` is None, or says why the device cannot be used. `without` lists the features that
    VXK_WITHOUT hides.
    """

    name: str
    backend: str
    kind: str
    memory_bytes: int
    compute_units: int
    has_f64: bool
    uuid: str
    driver: str
    without: tuple[str, ...] = ()
    problem: str | None = None


def _add_package_folders() -> None:
    """Tells the library where pip may have put NVRTC."""
    for folder in sys.path:
        if isinstance(folder, str) and os.path.isdir(os.path.join(folder, "nvidia")):
            check(lib.vxk_add_package_folder(c_path(os.path.abspath(folder))))


_add_package_folders()


def _describe(function: Any, subject: Any) -> Device:
    info = struct("vxk_device_info")
    check(function(subject, info))
    return Device(
        name=text(info.name),
        backend=enum_names("vxk_backend")[info.backend],
        kind=enum_names("vxk_device_kind")[info.kind],
        memory_bytes=info.memory_bytes,
        compute_units=info.compute_units,
        has_f64=bool(info.has_f64),
        uuid=text(info.uuid),
        driver=text(info.driver),
        without=tuple(filter(None, text(info.without).split(","))),
        problem=text(info.problem) or None,
    )


def devices() -> list[Device]:
    """The devices of all backends, best first. Those with a `problem` cannot be opened."""
    return [_describe(lib.vxk_device_describe, i) for i in range(lib.vxk_device_count())]


class Context:
    """A device, its queue, its compiled kernels and its memory pool. Threads may share it.

    `device` is an index into `devices()`, a UUID, part of a name, "gpu" or "cpu". What is not
    given comes from VXK_DEVICE, VXK_BACKEND, VXK_CACHE_DIR and VXK_STRICT.
    """

    def __init__(
        self,
        device: int | str | None = None,
        *,
        backend: Literal["default", "auto", "opencl", "cuda"] = "default",
        memory_budget: int | None = None,
        cache_dir: Path | None = None,
        strict: bool = False,
    ) -> None:
        wanted = c_string(None if device is None else str(device))
        folder = ffi.NULL if cache_dir is None else c_path(cache_dir)
        opts = struct(
            "vxk_context_opts",
            backend=choice("backend", backend, "vxk_backend"),
            device=wanted,
            cache_dir=folder,
            memory_budget=int(positive("memory_budget", memory_budget)),
            strict=strict,
        )
        self._handle = created(
            "vxk_context **", lib.vxk_context_release, lib.vxk_context_create, opts
        )
        self.device = _describe(lib.vxk_context_describe, self._handle)
        self.cuda_ordinal: int | None = None
        self.cuda_stream: int | None = None
        if self.device.backend == "cuda":
            handles = ffi.new("vxk_cuda_handles *")
            check(lib.vxk_cuda_get_handles(self._handle, handles))
            self.cuda_ordinal = handles.device
            self.cuda_stream = int(ffi.cast("uintptr_t", handles.stream))

    def finish(self) -> None:
        """Waits for all queued work. Only timing needs this."""
        check(lib.vxk_context_finish(self._handle))

    def trim(self) -> None:
        """Gives the pool's idle memory back to the driver, for PyTorch or CuPy to use."""
        lib.vxk_context_trim(self._handle)

    def counters(self) -> dict[str, int]:
        """The fields of vxk_counters: uploads, downloads, launches, peak_bytes and more."""
        counters = struct("vxk_counters")
        check(lib.vxk_context_counters(self._handle, counters))
        names = (name for name, _ in ffi.typeof("vxk_counters").fields)
        return {n: getattr(counters, n) for n in names if n not in ("struct_size", "reserved")}

    def reset_counters(self) -> None:
        """Zeroes the running totals."""
        lib.vxk_context_reset_counters(self._handle)

    def __repr__(self) -> str:
        return f"<voxkern.Context on {self.device.name} ({self.device.backend})>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Context cannot be sent to another process; each opens its own")


_lock = threading.RLock()
_default: Context | None = None
_by_ordinal: dict[int, Context] = {}
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


def given_context(context: Context | None) -> Context | None:
    return None if context is None else expect("context", context, Context)


def handle_or_null(context: Context | None) -> Any:
    return ffi.NULL if context is None else expect("context", context, Context)._handle


def default_context() -> Context:
    """The context of this process, which is opened at its first use."""
    global _default
    if context := _default:
        return context
    with _lock:
        if _default is None:
            _default = Context()
        return _default


def set_default_context(context: Context | None) -> None:
    """Replaces the default context. After None, its next use opens a new one."""
    global _default
    with _lock:
        _default = given_context(context)


def cuda_context(ordinal: int, preferred: Context | None) -> Context:
    """A context that can address the memory of this CUDA device."""
    context = preferred or default_context()
    if context.cuda_ordinal == ordinal:
        return context
    with _lock:
        if ordinal not in _by_ordinal:
            indices = [i for i, device in enumerate(devices()) if device.backend == "cuda"]
            if ordinal >= len(indices):
                problem = lib.vxk_backend_problem(lib.VXK_BACKEND_CUDA)
                why = text(problem) if problem else f"there are {len(indices)}"
                raise NoDeviceError(f"the array is on CUDA device {ordinal}, but {why}")
            _by_ordinal[ordinal] = Context(indices[ordinal], backend="cuda")
        return _by_ordinal[ordinal]


def context_near(cuda: Context) -> Context:
    """Where to work on a CUDA array by default: on its device, unless OpenCL was chosen."""
    default = default_context()
    return default if default.cuda_ordinal is None else cuda
