"""Sharing queues and memory with your own OpenCL or CUDA code, such as PyOpenCL's or CuPy's.

A queue or a buffer is its handle as an int, or an object of PyOpenCL, CuPy or PyTorch that holds
one. For arrays that speak DLPack, `voxkern.from_dlpack` is simpler.
"""

import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from numpy.typing import DTypeLike

from ._calls import check, created, expect, type_name
from ._context import Context
from ._grid import Grid
from ._image import Image, image_handle, pixel_type
from ._kernel import access_code
from ._native import ffi, lib
from ._operation import Operation

__all__ = [
    "DeviceBuffer",
    "Handles",
    "QueueContext",
    "acquire",
    "handles",
    "signal",
    "wait_for",
    "wrap",
]

Access: TypeAlias = Literal["r", "w", "rw"]

_HANDLE_ATTRIBUTES = ("int_ptr", "ptr", "cuda_stream")  # Of PyOpenCL, CuPy and PyTorch.
_owners: set[Any] = set()  # Of memory that is wrapped now.


def _pointer(parameter: str, value: Any) -> Any:
    address = next((getattr(value, n) for n in _HANDLE_ATTRIBUTES if hasattr(value, n)), value)
    if not hasattr(address, "__index__"):
        raise TypeError(f"{parameter} is {type_name(value)}; pass its handle as an int")
    return ffi.cast("void *", operator.index(address))


def _address(pointer: Any) -> int:
    return int(ffi.cast("uintptr_t", pointer))


def _is_cuda(context: Context) -> bool:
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
        queue = _pointer("queue", self._queue)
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
    if _is_cuda(context):
        found = ffi.new("vxk_cuda_handles *")
        check(lib.vxk_cuda_get_handles(context._handle, found))
        return Handles(_address(found.context), _address(found.stream), found.device)
    found = ffi.new("vxk_opencl_handles *")
    check(lib.vxk_opencl_get_handles(context._handle, found))
    return Handles(_address(found.context), _address(found.queue), _address(found.device))


@dataclass(frozen=True)
class DeviceBuffer:
    """Pixels on a device. The voxel at `index` is element `offset + np.dot(index, strides)`."""

    memory: int
    """A cl_mem, or a CUDA address."""
    offset: int
    """In pixels; 0, except in a crop."""
    strides: tuple[int, ...]
    """In pixels, in NumPy's order."""


@contextmanager
def acquire(
    image: Image, access: Access = "r", *, context: Context | None = None
) -> Iterator[DeviceBuffer]:
    """Lends the pixels, inside a `with`, to work that you put on the context's queue.

    Nothing waits: your work must be queued by the end of the block, but need not have run. "w"
    promises that it sets every pixel.
    """
    with Operation(context) as op:
        handle = op.read(expect("image", image, Image))._handle
        if _is_cuda(op.context):
            kind, begin, end = "vxk_cuda_buffer *", lib.vxk_cuda_acquire, lib.vxk_cuda_release
        else:
            kind, begin, end = "vxk_opencl_buffer *", lib.vxk_opencl_acquire, lib.vxk_opencl_release
        with ffi.gc(ffi.new(kind), end) as buffer:
            check(begin(op.ctx, handle, access_code(access), buffer))
            strides = (buffer.slice_stride, buffer.row_stride, 1)[-image.ndim :]
            yield DeviceBuffer(_address(buffer.memory), buffer.offset, strides)


def on_release(user: Any) -> None:
    _owners.remove(user)


ffi.def_extern()(on_release)


def wrap(
    memory: Any,
    grid: Grid | Sequence[int],
    dtype: DTypeLike,
    access: Access = "r",
    *,
    context: Context,
) -> Image:
    """An image over your dense cl_mem or CUDA memory, without a copy.

    It keeps the object `memory` alive. Until the image and its views are gone, use the memory only
    inside `acquire`. "r" refuses all writes, and "w" says that it holds nothing yet.
    """
    grid = grid if isinstance(grid, Grid) else Grid(grid)
    function = lib.vxk_cuda_wrap if _is_cuda(context) else lib.vxk_opencl_wrap
    args = grid._desc(pixel_type(dtype)), _pointer("memory", memory), access_code(access)
    owner = ffi.new_handle(memory)
    handle = image_handle(function, context._handle, *args, lib.on_release, owner)
    _owners.add(owner)
    return Image._adopt(handle, len(grid.shape), context)


def wait_for(queue: Any, *, context: Context) -> None:
    """Makes the context's later work wait for what is on `queue` now. The host does not wait."""
    function = lib.vxk_cuda_wait_for if _is_cuda(context) else lib.vxk_opencl_wait_for
    check(function(context._handle, _pointer("queue", queue)))


def signal(queue: Any, *, context: Context) -> None:
    """Makes later work on `queue` wait for what the context has queued. The host does not wait."""
    function = lib.vxk_cuda_signal if _is_cuda(context) else lib.vxk_opencl_signal
    check(function(context._handle, _pointer("queue", queue)))
