"""Lending device memory, in either direction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from numpy.typing import DTypeLike

from .._calls import check, expect
from .._context import Context
from .._grid import Grid
from .._image import Image, image_handle, pixel_type
from .._kernel import access_code
from .._native import ffi, lib
from .._operation import Operation
from .queues import address_of, is_cuda, pointer_to

Access: TypeAlias = Literal["r", "w", "rw"]

_owners: set[Any] = set()  # Of memory that is wrapped now.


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
        if is_cuda(op.context):
            kind, begin, end = "vxk_cuda_buffer *", lib.vxk_cuda_acquire, lib.vxk_cuda_release
        else:
            kind, begin, end = "vxk_opencl_buffer *", lib.vxk_opencl_acquire, lib.vxk_opencl_release
        with ffi.gc(ffi.new(kind), end) as buffer:
            check(begin(op.ctx, handle, access_code(access), buffer))
            strides = (buffer.slice_stride, buffer.row_stride, 1)[-image.ndim :]
            yield DeviceBuffer(address_of(buffer.memory), buffer.offset, strides)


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
    function = lib.vxk_cuda_wrap if is_cuda(context) else lib.vxk_opencl_wrap
    args = grid._desc(pixel_type(dtype)), pointer_to("memory", memory), access_code(access)
    owner = ffi.new_handle(memory)
    handle = image_handle(function, context._handle, *args, lib.on_release, owner)
    _owners.add(owner)
    return Image._adopt(handle, len(grid.shape), context)
