"""Python's side of DLPack: capsules and streams."""

import ctypes
import operator
from collections.abc import Sequence
from typing import Any

from .._calls import check
from .._context import Context, cuda_context, handle_or_null
from .._native import ffi, lib
from ..errors import ArgumentError, UnsupportedError, UnwrittenError

CPU, CUDA, CUDA_MANAGED = 1, 2, 13  # Of DLDeviceType.
# Special values of `stream`. 1 and 2 are also CUDA's handles for its two default streams.
LEGACY_STREAM, _NO_ORDERING = 1, -1
WRITABLE_IF_FREE = (lib.VXK_READ_WRITE, lib.VXK_READ)
_IS_COPIED = 2  # Of a tensor's flags.


# The protocol's refusals are BufferErrors. Each is also the error that any other call would raise.
class RefusedArrayError(ArgumentError, BufferError):
    """The array's type, layout or access does not allow the exchange."""


class UnsupportedArrayError(UnsupportedError, BufferError):
    """The array's device or version of DLPack is unknown."""


class UnwrittenArrayError(UnwrittenError, BufferError):
    """The image has pixels that were never written."""


_REFUSALS: dict[type, type[BufferError]] = {
    ArgumentError: RefusedArrayError,
    UnsupportedError: UnsupportedArrayError,
    UnwrittenError: UnwrittenArrayError,
}


def _check(status: int) -> None:
    try:
        check(status)
    except (ArgumentError, UnsupportedError, UnwrittenError) as error:
        raise _REFUSALS[type(error)](*error.args) from None


class _Header(ctypes.Structure):
    """DLManagedTensorVersioned, which the public headers leave opaque."""

    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager_ctx", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint32),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
    )


def header_of(tensor: Any) -> _Header:
    return _Header.from_address(int(ffi.cast("uintptr_t", tensor)))


def _holding_gil(address: Any, result: Any, argument: Any) -> Any:
    """A function of capsule.h. It calls into Python, and cffi would release the GIL around it."""
    return ctypes.PYFUNCTYPE(result, argument, ctypes.c_int)(int(ffi.cast("uintptr_t", address)))


_make_capsule = _holding_gil(lib.capsule_make_address, ctypes.py_object, ctypes.c_void_p)
_take_tensor = _holding_gil(lib.capsule_take_address, ctypes.c_void_p, ctypes.py_object)


def context_for(source: Any, preferred: Context | None) -> Context | None:
    """The context through which to import an array on a CUDA device; None for anything else."""
    if not hasattr(source, "__dlpack_device__"):
        return None
    kind, ordinal = source.__dlpack_device__()
    return cuda_context(int(ordinal), preferred) if kind in (CUDA, CUDA_MANAGED) else None


def _is_copy(tensor: Any) -> bool:
    header = header_of(tensor)
    return bool(header.version[0] == 1 and header.flags & _IS_COPIED)


def import_tensor(source: Any, cuda: Context | None, access: int) -> tuple[Any, int]:
    """An image handle over the source's memory, and its rank."""
    stream = cuda.cuda_stream if cuda else None  # The producer makes this wait for its own work.
    try:
        capsule = source.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # How a producer from before DLPack 1.0 answers.
        capsule = source.__dlpack__(stream=stream)
    address = _take_tensor(capsule, True)
    if versioned := bool(address):
        wrap, release = lib.vxk_dlpack_import, lib.vxk_dlpack_release
    else:
        address = _take_tensor(capsule, False)
        wrap, release = lib.vxk_dlpack_import_legacy, lib.vxk_dlpack_release_legacy
    tensor = ffi.cast("void *", address or 0)
    if access != lib.VXK_READ and versioned and _is_copy(tensor):
        release(tensor)
        raise RefusedArrayError("the array gives only copies of itself, so it cannot be written")
    image, rank = ffi.new("vxk_image **"), ffi.new("int32_t *")
    status = wrap(handle_or_null(cuda), tensor, access, image, rank)
    handle = ffi.gc(image[0], lib.vxk_image_release)
    try:
        _check(status)
    finally:
        if status:  # The tensor has left its capsule, and no image took it over.
            release(tensor)
    return handle, rank[0]


def _export(
    image: Any, rank: int, cuda: Context | None, accesses: Sequence[int], versioned: bool
) -> tuple[Any, int, int]:
    """A tensor with the first of the accesses that the image allows; that access; the status."""
    export = lib.vxk_dlpack_export if versioned else lib.vxk_dlpack_export_legacy
    tensor = ffi.new(f"struct DLManagedTensor{'Versioned' if versioned else ''} **")
    for access in accesses:
        status = export(handle_or_null(cuda), image, access, rank, tensor)
        if status not in (lib.VXK_ERR_BUSY, lib.VXK_ERR_ARG):
            break
    return tensor[0], access, status


def lend(image: Any, rank: int, cuda: Context, accesses: Sequence[int]) -> tuple[Any, int]:
    """A tensor for our own use, and its access."""
    tensor, access, status = _export(image, rank, cuda, accesses, versioned=True)
    tensor = ffi.gc(tensor, lib.vxk_dlpack_release)
    _check(status)
    return tensor, access


def check_stream(stream: int | None, on_host: bool) -> None:
    if stream is None or operator.index(stream) == _NO_ORDERING:
        return
    if on_host:
        raise RefusedArrayError(f"stream is {stream}, but the image is in host memory; pass None")
    if stream < 0:
        raise RefusedArrayError(f"stream is {stream}; pass a CUDA stream's handle, -1 or None")


def export_tensor(
    image: Any, rank: int, cuda: Context | None, stream: int | None, versioned: bool, copied: bool
) -> object:
    """A capsule that lends the pixels: for writing if they are free, and otherwise read-only."""
    accesses = WRITABLE_IF_FREE if versioned else [lib.VXK_READ_WRITE]
    tensor, _, status = _export(image, rank, cuda, accesses, versioned)
    capsule = None if status else _make_capsule(int(ffi.cast("uintptr_t", tensor)), versioned)
    if status == lib.VXK_ERR_ARG and not versioned:
        raise RefusedArrayError(
            "the image is read-only, which DLPack before 1.0 cannot say; "
            "pass max_version=(1, 0) or copy=True"
        )
    _check(status)
    if copied and versioned:
        header_of(tensor).flags |= _IS_COPIED
    if cuda and stream != _NO_ORDERING:
        consumer = ffi.cast("struct CUstream_st *", stream or LEGACY_STREAM)
        check(lib.vxk_cuda_signal(cuda._handle, consumer))
    return capsule
