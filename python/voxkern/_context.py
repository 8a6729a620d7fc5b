"""Devices and contexts."""

import os
import sys
import threading
from collections.abc import Sequence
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
    """What a device is."""

    name: str
    """As its driver gives it."""
    backend: str
    """"opencl" or "cuda"."""
    kind: str
    """One of discrete_gpu, integrated_gpu, cpu and other."""
    memory_bytes: int
    """In all, whether free or not."""
    compute_units: int
    """Multiprocessors or cores."""
    has_f64: bool
    """Whether kernels can use doubles."""
    uuid: str
    """The same for one card under both backends; empty if the driver gives none."""
    driver: str
    """Its name and version."""
    without: tuple[str, ...] = ()
    """The features that VXK_WITHOUT hides."""
    problem: str | None = None
    """Why the device cannot be used, or None."""
    max_buffer_bytes: int = 0
    """The largest single image."""
    max_group_items: int = 0
    """The most work-items in one group of a `Kernel`."""
    local_bytes: int = 0
    """The most local memory of one group."""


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
        max_buffer_bytes=info.max_buffer_bytes,
        max_group_items=info.max_group_items,
        local_bytes=info.local_bytes,
    )


def devices() -> list[Device]:
    """The devices of all backends, best first. Those with a `problem` cannot be opened."""
    return [_describe(lib.vxk_device_describe, i) for i in range(lib.vxk_device_count())]


def backend_problem(backend: Literal["opencl", "cuda"]) -> str | None:
    """Why the backend has no usable device, or None if it has one."""
    problem = lib.vxk_backend_problem(choice("backend", backend, "vxk_backend"))
    return text(problem) if problem else None


@dataclass(frozen=True)
class KernelTime:
    """The device time spent in one kernel."""

    name: str
    """Of the kernel."""
    launches: int
    """How many times it ran."""
    seconds: float
    """Of all its launches together."""


class Fence:
    """A point in a context's queue, from `Context.fence`. One thread may use it at a time."""

    def __init__(self, context: "Context") -> None:
        handle = expect("context", context, Context)._handle
        self._handle = created("vxk_fence **", lib.vxk_fence_release, lib.vxk_fence_create, handle)

    def wait(self) -> None:
        """Waits until the work before it has ended, and raises if that failed."""
        check(lib.vxk_fence_wait(self._handle))

    def poll(self) -> bool:
        """Whether that work has ended. It does not wait, and raises if the work failed."""
        reached = ffi.new("int32_t *")
        check(lib.vxk_fence_poll(self._handle, reached))
        return bool(reached[0])


class Context:
    """A device, its queue, its compiled kernels and its memory pool. Threads may share it.

    `device` is an index into `devices()`, a UUID, part of a name, "gpu" or "cpu". What is not
    given comes from VXK_DEVICE, VXK_BACKEND, VXK_CACHE_DIR, VXK_STRICT and VXK_VARIANT.
    `time_kernels` collects `kernel_times`. `variant` forces the kernels that are shaped for a GPU,
    or for a CPU.
    """

    def __init__(
        self,
        device: int | str | None = None,
        *,
        backend: Literal["default", "auto", "opencl", "cuda"] = "default",
        memory_budget: int | None = None,
        cache_dir: Path | None = None,
        strict: bool = False,
        time_kernels: bool = False,
        variant: Literal["default", "gpu", "cpu"] = "default",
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
            time_kernels=time_kernels,
            variant=choice("variant", variant, "vxk_kernel_variant"),
        )
        self._set_handle(self._create(opts))

    def _create(self, opts: Any) -> Any:
        return created("vxk_context **", lib.vxk_context_release, lib.vxk_context_create, opts)

    @classmethod
    def _retained(cls, handle: Any) -> "Context":
        context = cls.__new__(cls)
        context._set_handle(ffi.gc(lib.vxk_context_retain(handle), lib.vxk_context_release))
        return context

    def _set_handle(self, handle: Any) -> None:
        self._handle = handle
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

    def fence(self) -> Fence:
        """Marks all that is queued now. Later work does not delay the fence."""
        return Fence(self)

    def trim(self) -> None:
        """Gives the pool's idle memory back to the driver, for PyTorch or CuPy to use."""
        lib.vxk_context_trim(self._handle)

    def counters(self) -> dict[str, int]:
        """What the context has done since it was opened or reset, and what it holds now.

        - uploads, downloads, upload_bytes, download_bytes: copies of pixels. A CPU device that
          works in the host's memory makes none, unless it is strict.
        - table_transfers: copies of operations' parameters and results.
        - launches: kernels queued. allocations: requests that the pool passed to the driver.
        - programs_built, programs_loaded: compiled from source, and read from the disk cache.
        - bytes_in_use, peak_bytes: device memory held by images and scratch, now and at most.
        - bytes_pooled: device memory that is kept idle for reuse.
        - buffers_in_use, kernels_resident, events_pending: the driver's objects held now.
        """
        counters = struct("vxk_counters")
        check(lib.vxk_context_counters(self._handle, counters))
        names = (name for name, _ in ffi.typeof("vxk_counters").fields)
        return {n: getattr(counters, n) for n in names if n not in ("struct_size", "reserved")}

    def reset_counters(self) -> None:
        """Zeroes the running totals and the kernel times."""
        lib.vxk_context_reset_counters(self._handle)

    def kernel_times(self) -> list[KernelTime]:
        """Waits, and lists the kernels in the order of their first launch. Needs `time_kernels`."""
        count = ffi.new("size_t *")
        check(lib.vxk_context_kernel_times(self._handle, ffi.NULL, 0, count))
        rows = ffi.new("vxk_kernel_time[]", count[0])
        check(lib.vxk_context_kernel_times(self._handle, rows, len(rows), count))
        return [KernelTime(text(r.name), r.launches, r.seconds) for r in list(rows)[: count[0]]]

    def inject_failure(self, kind: Literal["allocation", "copy", "launch"], nth: int = 1) -> None:
        """Makes the `nth` such step from now fail, once, to test your error paths. 0 disarms."""
        check(lib.vxk_context_inject_failure(self._handle, choice("kind", kind, "vxk_fault"), nth))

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


def context_list(contexts: Sequence[Context]) -> Any:
    """For an option `more_contexts`."""
    handles = [expect("each of more_contexts", each, Context)._handle for each in contexts]
    return ffi.new("vxk_context *[]", handles) if handles else ffi.NULL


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
                why = backend_problem("cuda") or f"there are {len(indices)}"
                raise NoDeviceError(f"the array is on CUDA device {ordinal}, but {why}")
            _by_ordinal[ordinal] = Context(indices[ordinal], backend="cuda")
        return _by_ordinal[ordinal]


def context_near(cuda: Context) -> Context:
    """Where to work on a CUDA array by default: on its device, unless OpenCL was chosen."""
    default = default_context()
    return default if default.cuda_ordinal is None else cuda
