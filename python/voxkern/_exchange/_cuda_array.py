"""The CUDA array interface, version 3, which Numba's and RTK's arrays speak."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._calls import check, created
from .._context import Context, cuda_context
from .._dtypes import PIXEL_TYPES
from .._grid import check_rank
from .._native import ffi, lib
from ..errors import BusyError, NoDeviceError
from . import _dlpack

_NEWEST_VERSION = 3
_DEVICE_ORDINAL = 9  # Of CUpointer_attribute.


def _device_of(address: int) -> int:
    """The interface does not say. Its producer has loaded and started the driver."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise NoDeviceError(f"the array is on a CUDA device, but {error}") from error
    ordinal = ctypes.c_int()
    pointer = ctypes.c_uint64(address)
    if status := driver.cuPointerGetAttribute(ctypes.byref(ordinal), _DEVICE_ORDINAL, pointer):
        raise _dlpack.RefusedArrayError(
            f"the CUDA driver does not know the array's address (error {status})"
        )
    return ordinal.value


def _describe(interface: dict[str, Any]) -> Any:
    """The vxk_image_desc of an array that C can use as it is."""
    refused = _dlpack.RefusedArrayError
    if interface["version"] > _NEWEST_VERSION:
        raise refused(
            f"the array has version {interface['version']} of the CUDA array interface; "
            f"voxkern knows up to {_NEWEST_VERSION}"
        )
    if interface.get("mask") is not None:
        raise refused("the CUDA array has a mask; fill its masked pixels first")
    shape = tuple(map(int, interface["shape"]))
    check_rank(shape)
    dtype = np.dtype(interface["typestr"])
    code = lib.VXK_U8 if dtype == np.dtype(bool) else PIXEL_TYPES.get(dtype)
    if code is None:
        raise refused(
            f"the CUDA array's type is {dtype}; convert it to one of "
            f"{', '.join(map(str, PIXEL_TYPES))}"
        )
    if (strides := interface.get("strides")) is not None:
        dense = dtype.itemsize
        for length, stride in zip(shape[::-1], strides[::-1], strict=True):
            if length > 1 and stride != dense:
                raise refused(f"the CUDA array has strides {strides}; make it contiguous first")
            dense *= length
    return ffi.new("vxk_image_desc *", {"type": code, "size": shape[::-1]})


def context_for(source: Any, preferred: Context | None, access: int) -> Context | None:
    """The context through which to borrow an array that has this interface but not DLPack."""
    if isinstance(source, np.ndarray) or hasattr(source, "__dlpack_device__"):
        return None
    interface = getattr(source, "__cuda_array_interface__", None)
    if interface is None:
        return None
    try:
        _describe(interface)
        return cuda_context(_device_of(interface["data"][0]), preferred)
    except (_dlpack.RefusedArrayError, NoDeviceError):
        if access == lib.VXK_READ and hasattr(source, "__array__"):
            return None  # It can still be read through the host.
        raise


def import_array(source: Any, cuda: Context, access: int) -> tuple[Any, int]:
    """An image handle over the source's memory, and its rank. The source must outlive it."""
    interface = source.__cuda_array_interface__
    address, read_only = interface["data"]
    if read_only and access != lib.VXK_READ:
        raise _dlpack.RefusedArrayError("the array to be written is read-only; pass a copy")
    # A producer that names no stream may have work on the default one all the same.
    producer = ffi.cast("struct CUstream_st *", interface.get("stream") or _dlpack.LEGACY_STREAM)
    check(lib.vxk_cuda_wait_for(cuda._handle, producer))
    memory = ffi.cast("void *", address)
    arguments = (cuda._handle, _describe(interface), memory, access, ffi.NULL, ffi.NULL)
    handle = created("vxk_image **", lib.vxk_image_release, lib.vxk_cuda_wrap, *arguments)
    return handle, len(interface["shape"])


class Loan:
    """Pixels whose address has been given out.

    The interface never says when a consumer is done, or whether it wrote. So the pixels stay lent
    for as long as their Image lives, and are taken back only for the span of our own calls.
    """

    def __init__(self, image: Any, rank: int, dtype: np.dtype[Any], cuda: Context) -> None:
        self._image, self._rank, self._cuda = image, rank, cuda
        self._lock = threading.Lock()
        self._users = 0
        self._tensor, self._access = _dlpack.lend(image, rank, cuda, _dlpack.WRITABLE_IF_FREE)
        cuda.finish()  # Some consumers ignore `stream`, so none is left to wait for.
        pixels = _dlpack.header_of(self._tensor)
        self.interface: dict[str, Any] = {
            "version": _NEWEST_VERSION,
            "shape": tuple(pixels.shape[:rank]),
            "typestr": dtype.str,
            "strides": tuple(stride * dtype.itemsize for stride in pixels.strides[:rank]),
            "data": (pixels.data, self._access == lib.VXK_READ),
            "stream": None,
        }

    @contextmanager
    def taken_back(self) -> Iterator[None]:
        """Sees what consumers have queued on any stream, and lets them see what is done inside."""
        with self._lock:
            if self._users == 0:
                ffi.release(self._tensor)  # Which waits for the whole device.
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._lend_again()

    def _lend_again(self) -> None:
        self._tensor, _ = _dlpack.lend(self._image, self._rank, self._cuda, [self._access])
        self._cuda.finish()
        if _dlpack.header_of(self._tensor).data != self.interface["data"][0]:
            raise BusyError("the image has moved, so arrays made from it are no longer valid")
