"""Images, and the ways in which arrays become them."""

import threading
from collections.abc import Sequence
from contextlib import nullcontext
from functools import lru_cache, partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._algebra.operators import Operators
from ._calls import PerAxis, check, created, expect, is_instance_of, type_name, warn
from ._context import Context, context_near, default_context, given_context, handle_or_null
from ._dtypes import DTYPES, held_dtype, in_held_type
from ._dtypes import PIXEL_TYPES as PIXEL_TYPES
from ._dtypes import pixel_type as pixel_type
from ._exchange import _cuda_array, _dlpack
from ._exchange._host_copy import copy_array
from ._grid import Grid, check_rank
from ._native import ffi, lib

ImageLike: TypeAlias = Any
"""An Image, an array-like, a DLPack or CUDA array, or an image of SimpleITK or nibabel."""

image_handle = partial(created, "vxk_image **", lib.vxk_image_release)
_lending = threading.Lock()


@lru_cache
def _array_desc(dtype: np.dtype[Any], shape: tuple[int, ...]) -> Any:
    if dtype not in PIXEL_TYPES:
        return None
    check_rank(shape)
    return ffi.new("vxk_image_desc *", [PIXEL_TYPES[dtype], 0, shape[::-1]])


def dense_desc(array: NDArray[Any]) -> Any:
    """The array's vxk_image_desc if C can use it as it is, and otherwise None."""
    flags = array.flags
    return _array_desc(array.dtype, array.shape) if flags.c_contiguous and flags.aligned else None


def _as_numpy(source: Any) -> NDArray[Any]:
    if is_instance_of(source, "numpy.ma", "MaskedArray") and source.mask.any():
        warn("the array's mask is ignored; to choose a value for masked pixels, use .filled()")
    if is_instance_of(source, "torch", "Tensor"):  # NumPy lacks its bfloat16.
        source = in_held_type(source)
    is_tensor = not hasattr(source, "__array__") and hasattr(source, "__dlpack__")
    return np.from_dlpack(source) if is_tensor else np.asarray(source)


def dense_array(source: Any) -> NDArray[Any]:
    """The array itself if C can read it, and otherwise a copy that it can."""
    array = _as_numpy(source)
    if not dense_desc(array):
        if array.ndim == 0 and array.dtype.kind in "OSU":
            raise TypeError(f"{type_name(source)} is not an image; for a file, use read_image")
        dtype = held_dtype(array.dtype)
        check_rank(array.shape)
        array = in_held_type(array)
        if not dense_desc(array):
            scattered, array = array, np.empty(array.shape, dtype)
            copy_array(array, scattered)
    return array


def is_simpleitk(value: object) -> bool:
    return is_instance_of(value, "SimpleITK", "Image")


def is_nibabel(value: object) -> bool:
    return is_instance_of(value, "nibabel.spatialimages", "SpatialImage")


class _Map:
    """An open map, which lasts as long as the arrays whose base it is."""

    def __init__(self, image: "Image", writable: bool) -> None:
        self.mapping = ffi.gc(ffi.new("vxk_mapping *"), lib.vxk_image_unmap)
        self.image = image  # So that an image counts as dropped only once its memory is free.
        access = lib.VXK_READ_WRITE if writable else lib.VXK_READ
        check(lib.vxk_image_map(image._handle, access, self.mapping))
        dtype = image.dtype
        strides = (self.mapping.slice_stride, self.mapping.row_stride, 1)[-image.ndim :]
        self.__array_interface__ = {
            "version": 3,
            "shape": image.shape,
            "typestr": dtype.str,
            "strides": tuple(stride * dtype.itemsize for stride in strides),
            "data": (int(ffi.cast("uintptr_t", self.mapping.pixels)), not writable),
        }


class Image(Operators):
    """Pixels on a `Grid`, which stay on the device until the host asks for them.

    `Image(array)` copies an array; the other arguments are those of `Grid`. `np.asarray(image)`
    is a read-only view, and `np.array(image)` a copy. While a view lives, nothing may write the
    image. PyTorch and CuPy take it with `from_dlpack`, and Numba with `as_cuda_array`.

    Arithmetic with another Image or a Python number runs on the device, as `evaluate` does. With an
    array or a scalar of NumPy's it is NumPy's own, and gives an array.
    """

    __slots__ = ("__weakref__", "_context", "_handle", "_loan", "_ndim", "_shape")
    _handle: Any
    _loan: _cuda_array.Loan | None  # Once __cuda_array_interface__ has been asked for.
    _ndim: int
    _shape: tuple[int, ...] | None  # None until it is known.
    _context: Context | None

    def __init__(
        self,
        array: ArrayLike,
        spacing: PerAxis = 1.0,
        origin: ArrayLike = (0, 0, 0),
        direction: ArrayLike | None = None,
    ) -> None:
        if isinstance(array, Image) or is_simpleitk(array) or is_nibabel(array):
            raise TypeError(
                "the image would lose its geometry; use with_grid, from_simpleitk or from_nibabel"
            )
        pixels = dense_array(array)
        self.__setstate__((pixels, Grid(pixels.shape, spacing, origin, direction)))

    @classmethod
    def _adopt(cls, handle: Any, ndim: int, context: Context | None) -> "Image":
        image = cls.__new__(cls)
        image._handle, image._ndim, image._context, image._shape = handle, ndim, context, None
        image._loan = None
        return image

    @classmethod
    def empty(
        cls,
        grid: Grid | Sequence[int],
        dtype: DTypeLike = np.float32,
        *,
        context: Context | None = None,
    ) -> "Image":
        """An image on a grid or of a shape. Reading it before it is written is an error."""
        grid = grid if isinstance(grid, Grid) else Grid(grid)
        home = handle_or_null(context)
        handle = image_handle(lib.vxk_image_create, home, grid._desc(pixel_type(dtype)))
        return cls._adopt(handle, len(grid.shape), context)

    @property
    def ndim(self) -> int:
        """2 or 3."""
        return self._ndim

    @property
    def shape(self) -> tuple[int, ...]:
        """In NumPy's order: (z, y, x) or (y, x)."""
        if self._shape is None:
            desc = lib.vxk_image_describe(self._handle)
            self._shape = tuple(desc.size)[: self._ndim][::-1]
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of the pixels."""
        return DTYPES[lib.vxk_image_describe(self._handle).type]

    @property
    def grid(self) -> Grid:
        """Where the pixels lie in the world."""
        desc = lib.vxk_image_describe(self._handle)
        return Grid._from_c(self.shape, desc.geometry)

    @property
    def context(self) -> Context:
        """The context that made it, on which operations with it run unless they name another."""
        return self._context or default_context()

    @property
    def is_packed(self) -> bool:
        """Whether a `Kernel` may take it as a dense array of 16-byte vectors, as a crop is not."""
        return bool(lib.vxk_image_is_packed(self._handle))

    def overlaps(self, other: "Image") -> bool:
        """Whether the two are views that have a pixel in common."""
        return bool(lib.vxk_images_overlap(self._handle, expect("other", other, Image)._handle))

    def with_grid(self, grid: Grid) -> "Image":
        """A view of the same pixels, placed elsewhere in the world."""
        if expect("grid", grid, Grid).shape != self.shape:
            raise ValueError(f"the grid has shape {grid.shape}, but the image has {self.shape}")
        geometry = ffi.new("vxk_geometry *", grid._geometry)
        view = image_handle(lib.vxk_image_view, self._handle, geometry)
        return self._adopt(view, self._ndim, self._context)

    def crop(self, start: Sequence[int], shape: Sequence[int]) -> "Image":
        """A view of a box of voxels, which keep their places in the world."""
        if len(start) != self._ndim or len(shape) != self._ndim:
            raise ValueError(f"start and shape are {start} and {shape}; give {self._ndim} of each")
        check_rank(tuple(shape))
        first, size = [*start[::-1], 0][:3], [*shape[::-1], 1][:3]
        view = image_handle(lib.vxk_image_crop, self._handle, first, size)
        return self._adopt(view, self._ndim, self._context)

    def astype(self, dtype: DTypeLike) -> "Image":
        """A copy, made on the device. Unlike NumPy's, integers are rounded and saturated."""
        context = self.context
        copy = Image.empty(self.grid, dtype, context=context)
        with self._loan.taken_back() if self._loan else nullcontext():
            check(lib.vxk_copy(context._handle, copy._handle, self._handle))
        return copy

    def prefetch(self, context: Context | None = None) -> None:
        """Queues the upload that the next use on the context would make. Only speed needs this."""
        check(lib.vxk_image_prefetch(handle_or_null(context or self.context), self._handle))

    def evict(self) -> None:
        """Moves the pixels to the host, and frees their device memory for other images."""
        check(lib.vxk_image_evict(self._handle))

    def discard(self) -> None:
        """Forgets the pixels, for all views, so that they are never transferred."""
        check(lib.vxk_image_discard(self._handle))

    def write_back(self) -> None:
        """Brings up to date, now, the array that a writable `from_dlpack` made it from."""
        check(lib.vxk_image_write_back(self._handle))

    def numpy(self, *, writable: bool = False) -> NDArray[Any]:
        """A view on the host. While a writable one lives, any other use is a `BusyError`."""
        if self._loan and not writable:  # A view would miss what the borrower writes later.
            return self.astype(self.dtype).numpy()
        return np.asarray(_Map(self, writable))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        view = self.numpy()
        if copy and (dtype is None or np.dtype(dtype) == view.dtype):
            pixels = np.empty(view.shape, view.dtype)
            copy_array(pixels, view)
            return pixels
        return np.asarray(view, dtype) if copy is None else np.array(view, dtype, copy=copy)

    def __getitem__(self, index: Any) -> Any:
        """Indexes as NumPy does, and returns a copy. For a view, see `crop`."""
        return self.numpy()[index].copy()

    def __len__(self) -> int:
        return self.shape[0]

    def __dlpack_device__(self) -> tuple[int, int]:
        ordinal = self._context.cuda_ordinal if self._context else None
        return (_dlpack.CPU, 0) if ordinal is None else (_dlpack.CUDA, ordinal)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        own = self.__dlpack_device__()
        device = own if dl_device is None else tuple(dl_device)
        if device not in (own, (_dlpack.CPU, 0)) or (device != own and copy is False):
            raise BufferError(f"the image is on DLPack device {own}, not {device}")
        _dlpack.check_stream(stream, on_host=own[0] == _dlpack.CPU)
        image = self.astype(self.dtype) if copy else self
        cuda = self._context if device[0] == _dlpack.CUDA else None
        versioned = max_version is not None and max_version[0] >= 1
        return _dlpack.export_tensor(image._handle, self._ndim, cuda, stream, versioned, bool(copy))

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._context is None or self._context.cuda_ordinal is None:
            raise AttributeError("the image is not on a CUDA device, so it has no CUDA interface")
        with _lending:
            if self._loan is None:
                self._loan = _cuda_array.Loan(self._handle, self._ndim, self.dtype, self._context)
        return dict(self._loan.interface)

    def __getstate__(self) -> tuple[NDArray[Any], Grid]:
        return np.array(self), self.grid

    def __setstate__(self, state: tuple[NDArray[Any], Grid]) -> None:
        pixels, grid = dense_array(state[0]), state[1]
        self._handle = Image.empty(grid, pixels.dtype)._handle
        self._ndim, self._context, self._shape = pixels.ndim, None, pixels.shape
        self._loan = None
        check(lib.vxk_image_set_pixels(self._handle, ffi.from_buffer(pixels), pixels.nbytes))

    def __repr__(self) -> str:
        return f"<voxkern.Image {self.shape} {self.dtype}, spacing {self.grid.spacing}>"


def from_dlpack(array: Any, *, writable: bool = False, context: Context | None = None) -> Image:
    """An image over a contiguous array of NumPy, PyTorch or CuPy, without a copy.

    voxkern cannot see what others do to the array. So until the image and its views are gone, do
    not write the array; and if the image is `writable`, do not read it either.
    """
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"{type_name(array)} does not offer DLPack; to copy it, use Image")
    cuda = _dlpack.context_for(array, given_context(context))
    access = lib.VXK_READ_WRITE if writable else lib.VXK_READ
    handle, ndim = _dlpack.import_tensor(array, cuda, access)
    return Image._adopt(handle, ndim, context or (context_near(cuda) if cuda else None))
