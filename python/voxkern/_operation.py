"""The images of one call. Arrays are borrowed for its duration, and then given back."""

import weakref
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ._calls import check, type_name
from ._context import Context, context_near, default_context, given_context
from ._convert import from_nibabel, from_simpleitk
from ._dtypes import in_held_type, pixel_type
from ._exchange import _cuda_array, _dlpack
from ._exchange._host_copy import copy_array
from ._grid import Grid
from ._image import (
    Image,
    ImageLike,
    dense_array,
    dense_desc,
    image_handle,
    is_nibabel,
    is_simpleitk,
)
from ._native import ffi, lib
from .errors import BusyError

Output: TypeAlias = Any
"""None for a new Image; a dtype for a new Image of that type; or an Image or array to fill."""

_T = TypeVar("_T")
_DTYPE_LIKE = (type, str, np.dtype)
_HANDLE, _NULL = ffi.typeof("vxk_image **"), ffi.NULL
# Of a call's arrays together. Below these, starting threads costs what it saves.
_LEAST_UNPINNED_BYTES = 16 << 20
_LEAST_OVERLAPPED_BYTES = 256 << 20

# The shapes and types of the last results of calls on large arrays.
_recent_results: deque[tuple[tuple[int, ...], int, "weakref.ref[Image]"]] = deque(maxlen=8)


def _was_dropped(shape: tuple[int, ...], code: int) -> bool:
    """Whether such a result has come and gone. Pinning takes ten times as long as a download, so it
    pays only in a loop whose results take each other's memory from the pool."""
    recent = tuple(_recent_results)
    return any((was, of_type) == (shape, code) and made() is None for was, of_type, made in recent)


def with_geometry(source: ImageLike) -> ImageLike:
    """An Image for anything that has a geometry. A bare array comes back as it is."""
    if isinstance(source, Image):
        return source
    if is_simpleitk(source):
        return from_simpleitk(source)
    if is_nibabel(source):
        return from_nibabel(source)
    return source


def grid_of(like: Grid | ImageLike, for_shape: Callable[[Any], Grid] = Grid) -> Grid:
    """The grid of a Grid or an image. An array or a shape gets what `for_shape` makes."""
    like = with_geometry(like)
    if isinstance(like, Grid):
        return like
    if isinstance(like, Image):
        return like.grid
    shape: Any = getattr(like, "shape", like)
    if np.ndim(shape) != 1:
        raise TypeError(f"{type_name(like)} gives no grid; pass a Grid, an image or a shape")
    return for_shape(shape)


class Operation:
    """A context manager. Leaving it waits for any work on borrowed arrays, and updates them.

    Every call passes through here, so a dense NumPy array takes as few steps as it can.
    """

    def __init__(self, context: Context | None, output: Output = None) -> None:
        self._context = None if context is None else given_context(context)
        self._output = output
        self._written: Image | None = None  # The output, once it is borrowed.
        self._borrowed: list[Image] = []  # Tensors and views, given back on leaving.
        self._wrapped: list[Image] = []  # With bare handles, which cost less than ffi.gc.
        self._filled: list[Image] = []  # Those of them that may be written.
        self._array_bytes = 0  # Of all the wrapped arrays.
        self._kept: list[object] = []  # What C points into.
        self._staged: list[tuple[Any, Image]] = []  # Targets, and the copies written instead.
        self._loans: ExitStack | None = None  # Of images that other libraries also use.
        self.result: Any = None

    def __enter__(self) -> "Operation":
        return self

    def __exit__(self, kind: type | None, error: object, traceback: object) -> None:
        try:
            if kind is None:
                for image in self._filled:  # Releasing would do it too, but cannot raise.
                    if status := lib.vxk_image_write_back(image._handle):
                        lib.vxk_image_discard(image._handle)
                        check(status)
        finally:
            if self._wrapped:
                _give_back(self._wrapped, lib.vxk_image_release)
            if self._borrowed:
                _give_back(self._borrowed, ffi.release)
            if self._loans is not None:
                self._loans.close()
        if kind is None:
            for target, image in self._staged:
                _copy_back(target, image)

    @property
    def context(self) -> Context:
        """The caller's, or else that of the first image that has one, or else the default."""
        if self._context is None:
            self._context = default_context()
        return self._context

    @property
    def ctx(self) -> Any:
        return (self._context or self.context)._handle

    def read(self, source: ImageLike) -> Image:
        if source is self._output and source is not None:
            if self._written is None:
                self._written = self.write(source)
            return self._written
        if type(source) is np.ndarray and (desc := dense_desc(source)):
            return self._borrow_array(source, desc, lib.VXK_READ)
        return self._read(source)

    def _read(self, source: ImageLike) -> Image:
        source = with_geometry(source)
        if isinstance(source, Image):
            return self._use(source)
        if cuda := _dlpack.context_for(source, self._context):
            return self._borrow_tensor(in_held_type(source), cuda, lib.VXK_READ)
        if cuda := _cuda_array.context_for(source, self._context, lib.VXK_READ):
            return self._borrow_tensor(source, cuda, lib.VXK_READ)
        array = dense_array(source)
        return self._borrow_array(array, dense_desc(array), lib.VXK_READ)

    def optional(self, source: ImageLike | None) -> Any:
        """The handle of an input that may be absent."""
        return ffi.NULL if source is None else self.read(source)._handle

    def write(self, target: Any) -> Image:
        """Call it after every `read`: a target that overlaps an input is staged in a copy."""
        if isinstance(target, Image):
            return self._use(target)
        cuda = None
        if not isinstance(target, np.ndarray):
            cuda = _dlpack.context_for(target, self._context)
            cuda = cuda or _cuda_array.context_for(target, self._context, lib.VXK_READ_WRITE)
            target = target if cuda else _host_array(target)
        if not cuda and not target.flags.writeable:
            raise ValueError("the array to be written is read-only; pass a copy")
        try:
            if cuda:
                return self._borrow_tensor(target, cuda, lib.VXK_READ_WRITE)
            if desc := dense_desc(target):
                self._filled.append(self._borrow_array(target, desc, lib.VXK_READ_WRITE))
                return self._filled[-1]
        except BusyError:
            pass  # It overlaps an input.
        if not cuda:
            pixel_type(target.dtype)  # Reading would convert a type that cannot be written.
        source = self._read(target)
        staged = source.astype(source.dtype) if cuda else Image(target)
        self._staged.append((target, staged))
        return staged

    def output(self, like: Image | Grid, default_type: int) -> Any:
        """The handle to write to. Sets `result`. Pass a Grid if C reads the output's geometry."""
        output = self._output
        if output is None or isinstance(output, _DTYPE_LIKE):
            code = default_type if output is None else pixel_type(output)
            is_one_shot = self._array_bytes >= _LEAST_UNPINNED_BYTES
            home = _NULL if is_one_shot and not _was_dropped(like.shape, code) else self.ctx
            if isinstance(like, Image):
                handle = image_handle(lib.vxk_image_create_like, home, like._handle, code)
                self.result = Image._adopt(handle, like._ndim, self.context)
            else:
                handle = image_handle(lib.vxk_image_create, home, like._desc(code))
                self.result = Image._adopt(handle, len(like.shape), self.context)
            if is_one_shot:
                _recent_results.append((like.shape, code, weakref.ref(self.result)))
            return handle
        target = self.read(output)  # Which borrows the output for writing, and only once.
        if target.shape != like.shape:
            raise ValueError(f"output has shape {target.shape}, but the result has {like.shape}")
        self.result = output
        return (target if isinstance(like, Image) else self.placed(target, like))._handle

    def gains_by_blocks(self, source: Image) -> bool:
        """Whether the result should come down while `source` is still going up. Call it after
        `output`. Only between two arrays does nobody want either image on the device afterwards."""
        if self._array_bytes < _LEAST_OVERLAPPED_BYTES or not self._filled:
            return False
        is_another_array = source is not self._written and any(source is w for w in self._wrapped)
        return is_another_array and self.context.device.kind == "discrete_gpu"

    def placed(self, image: Image, grid: Grid) -> Image:
        """A view that lasts for this call."""
        self._borrowed.append(image.with_grid(grid))
        return self._borrowed[-1]

    def keep(self, value: _T) -> _T:
        """Keeps alive what a struct points to, until the call is over."""
        self._kept.append(value)
        return value

    def _use(self, image: Image) -> Image:
        self._context = self._context or image._context
        self._kept.append(image)
        if image._loan:
            self._loans = self._loans or ExitStack()
            self._loans.enter_context(image._loan.taken_back())
        return image

    def _borrow_array(self, array: Any, desc: Any, access: int) -> Image:
        self._kept.append(array)
        handle = ffi.new(_HANDLE)
        if status := lib.vxk_image_wrap(desc, ffi.from_buffer(array), access, _NULL, _NULL, handle):
            check(status)
        image = Image._adopt(handle[0], array.ndim, None)
        self._wrapped.append(image)
        self._array_bytes += array.nbytes
        image._shape = array.shape
        return image

    def _borrow_tensor(self, tensor: Any, cuda: Context, access: int) -> Image:
        if hasattr(tensor, "__dlpack_device__"):
            handle, ndim = _dlpack.import_tensor(tensor, cuda, access)
        else:
            self._kept.append(tensor)
            handle, ndim = _cuda_array.import_array(tensor, cuda, access)
        image = Image._adopt(handle, ndim, cuda)
        self._borrowed.append(image)
        self._context = self._context or context_near(cuda)
        return image


def _give_back(images: list[Image], release: Callable[[Any], None]) -> None:
    handles = []
    for image in images:
        handles.append(image._handle)
        image._handle = _NULL  # A traceback may keep the image.
    list(map(release, handles))  # Releasing waits. Unlike a loop, this is not cut short by Ctrl-C.


def _host_array(target: Any) -> Any:
    if not hasattr(target, "__dlpack__"):
        raise TypeError(f"{type_name(target)} cannot be written; pass an array or an Image")
    return np.from_dlpack(target)


def _copy_back(target: Any, staged: Image) -> None:
    if isinstance(target, np.ndarray):
        copy_array(target, staged.numpy())
        return
    with Operation(staged.context) as op:
        image = op._borrow_tensor(target, staged.context, lib.VXK_READ_WRITE)
        check(lib.vxk_copy(op.ctx, image._handle, staged._handle))
