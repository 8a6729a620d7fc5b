"""Python's side of DLPack: capsules and streams."""

import ctypes
from typing import Any

from ._calls import check
from ._context import Context, cuda_context, handle_or_null
from ._native import ffi, lib

CPU, CUDA, CUDA_MANAGED = 1, 2, 13  # Of DLDeviceType.
_LEGACY_STREAM, _NO_ORDERING = 1, -1  # Special values of `stream` in __dlpack__.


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


def import_tensor(source: Any, cuda: Context | None, access: int) -> tuple[Any, int]:
    """An image handle over the source's memory, and its rank."""
    stream = cuda.cuda_stream if cuda else None  # The producer makes this wait for its own work.
    try:
        capsule = source.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # How a producer from before DLPack 1.0 answers.
        capsule = source.__dlpack__(stream=stream)
    if address := _take_tensor(capsule, True):
        wrap, release = lib.vxk_dlpack_import, lib.vxk_dlpack_release
    else:
        address = _take_tensor(capsule, False)
        wrap, release = lib.vxk_dlpack_import_legacy, lib.vxk_dlpack_release_legacy
    tensor = ffi.cast("void *", address or 0)
    image, rank = ffi.new("vxk_image **"), ffi.new("int32_t *")
    status = wrap(handle_or_null(cuda), tensor, access, image, rank)
    handle = ffi.gc(image[0], lib.vxk_image_release)
    try:
        check(status)
    finally:
        if status:  # The tensor has left its capsule, and no image took it over.
            release(tensor)
    return handle, rank[0]


def export_tensor(
    image: Any, rank: int, cuda: Context | None, stream: int | None, versioned: bool
) -> object:
    """A capsule that lends the pixels: for writing if they are free, and otherwise read-only."""
    export = lib.vxk_dlpack_export if versioned else lib.vxk_dlpack_export_legacy
    tensor = ffi.new(f"struct DLManagedTensor{'Versioned' if versioned else ''} **")
    context = handle_or_null(cuda)
    status = export(context, image, lib.VXK_READ_WRITE, rank, tensor)
    if versioned and status in (lib.VXK_ERR_BUSY, lib.VXK_ERR_ARG):
        status = export(context, image, lib.VXK_READ, rank, tensor)
    capsule = None if status else _make_capsule(int(ffi.cast("uintptr_t", tensor[0])), versioned)
    check(status)
    if cuda and stream != _NO_ORDERING:
        # DLPack's 1 and 2 are also CUDA's handles for its two default streams.
        consumer = ffi.cast("struct CUstream_st *", stream or _LEGACY_STREAM)
        check(lib.vxk_cuda_signal(context, consumer))
    return capsule
