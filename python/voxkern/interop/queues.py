"""The caller's queues and streams."""

import operator
from dataclasses import dataclass
from typing import Any, Literal

from .._calls import check, created, expect, type_name
from .._context import Context
from .._native import ffi, lib

_HANDLE_ATTRIBUTES = ("int_ptr", "ptr", "cuda_stream")  # Of PyOpenCL, CuPy and PyTorch.


def pointer_to(parameter: str, value: Any) -> Any:
    address = next((getattr(value, n) for n in _HANDLE_ATTRIBUTES if hasattr(value, n)), value)
    if not hasattr(address, "__index__"):
        raise TypeError(f"{parameter} is {type_name(value)}; pass its handle as an int")
    return ffi.cast("void *", operator.index(address))


def address_of(pointer: Any) -> int:
    return int(ffi.cast("uintptr_t", pointer))


def is_cuda(context: Context) -> bool:
    return expect("context", context, Context).device.backend == "cuda"


class QueueContext(Context):
    """A context that puts its work on your in-order OpenCL queue or your CUDA stream.

    Such contexts of one device share compiled kernels, idle memory and the copies of images. A
    stream must outlive the context's images. The options are those of `Context`.
    """

    def __init__(self, queue: Any, *, backend: Literal["opencl", "cuda"], **options: Any) -> None:
        if backend not in ("opencl", "cuda"):
            raise ValueError(f"backend is {backend!r}; name that of the queue, opencl or cuda")
        self._queue = queue
        super().__init__(None, backend=backend, **options)

    def _create(self, opts: Any) -> Any:
        cuda = opts.backend == lib.VXK_BACKEND_CUDA
        create = lib.vxk_cuda_context_create if cuda else lib.vxk_opencl_context_create
        queue = pointer_to("queue", self._queue)
        return created("vxk_context **", lib.vxk_context_release, create, queue, opts)


@dataclass(frozen=True)
class Handles:
    """The driver's objects behind a context. They last as long as it does."""

    context: int
    """A cl_context, or a CUcontext."""
    queue: int
    """A cl_command_queue, or a CUstream."""
    device: int
    """A cl_device_id, or CUDA's ordinal."""


def handles(context: Context) -> Handles:
    """What a context runs on."""
    if is_cuda(context):
        found = ffi.new("vxk_cuda_handles *")
        check(lib.vxk_cuda_get_handles(context._handle, found))
        return Handles(address_of(found.context), address_of(found.stream), found.device)
    found = ffi.new("vxk_opencl_handles *")
    check(lib.vxk_opencl_get_handles(context._handle, found))
    return Handles(address_of(found.context), address_of(found.queue), address_of(found.device))


def wait_for(queue: Any, *, context: Context) -> None:
    """Makes the context's later work wait for what is on `queue` now. The host does not wait."""
    function = lib.vxk_cuda_wait_for if is_cuda(context) else lib.vxk_opencl_wait_for
    check(function(context._handle, pointer_to("queue", queue)))


def signal(queue: Any, *, context: Context) -> None:
    """Makes later work on `queue` wait for what the context has queued. The host does not wait."""
    function = lib.vxk_cuda_signal if is_cuda(context) else lib.vxk_opencl_signal
    check(function(context._handle, pointer_to("queue", queue)))
