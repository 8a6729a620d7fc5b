"""The two ends of a streamed call, as C's sources and sinks."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._calls import callback, struct
from .._context import Context
from .._dtypes import DTYPES, held_dtype, in_held_type, pixel_type
from .._grid import Grid
from .._image import Image, dense_desc
from .._native import ffi, lib
from .._operation import Operation, with_geometry
from .files import Reader, Writer

Source: TypeAlias = Any
"""The name of a file, a Reader, an image, or an array that can be sliced along z."""
Target: TypeAlias = Any
"""The name of a file, a Writer, an image, or an array that takes slices along z."""

_SlabFunction: TypeAlias = Callable[[int, NDArray[Any]], None]


def _is_in_memory(value: Any) -> bool:
    """Whether C can take it whole without a copy, or it has no other way to be read."""
    if isinstance(value, np.ndarray):
        return bool(dense_desc(value))
    protocols = ("__dlpack__", "__cuda_array_interface__")
    return any(hasattr(value, name) for name in protocols) or not hasattr(value, "dtype")


def _along_z(array: Any, first: int, slab: NDArray[Any]) -> Any:
    return slice(first, first + len(slab)) if len(array.shape) == 3 else slice(None)


def _may_overlap(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return bool(np.may_share_memory(a, b))
    return a is b


class Ends(ExitStack):
    """Opens the source of one call, and then its target. Leaving it commits or abandons a file."""

    def __init__(
        self, source: Source, context: Context | None, for_shape: Callable[[Any], Grid] = Grid
    ) -> None:
        super().__init__()
        self.op = self.enter_context(Operation(context))
        try:
            self._open_source(source, for_shape)
        except BaseException:
            self.close()
            raise

    def _open_source(self, source: Source, for_shape: Callable[[Any], Grid]) -> None:
        if isinstance(source, (str, os.PathLike)):
            source = self.enter_context(Reader(source))
        self._given = source = with_geometry(source)
        if _is_in_memory(source):
            image = self.op.read(source)
            if not isinstance(source, Image):
                image = self.op.placed(image, for_shape(image.shape))
            self.grid, self.dtype = image.grid, image.dtype
            self.source = struct("vxk_source", image=image._handle)
            return

        def from_array(first: int, slab: NDArray[Any]) -> None:
            slab[...] = in_held_type(np.asarray(source[_along_z(source, first, slab)]))

        is_file = isinstance(source, Reader)
        self.grid = source.grid if is_file else for_shape(source.shape)
        self.dtype = held_dtype(np.dtype(source.dtype))
        function = source._read_into if is_file else from_array
        read = self._slab_callback("vxk_read_slab_fn", function, self.grid, self.dtype)
        desc = self.grid._desc(pixel_type(self.dtype))
        self.source = struct("vxk_source", read=read, desc=desc[0])

    def _slab_callback(
        self, ctype: str, function: _SlabFunction, grid: Grid, dtype: np.dtype[Any]
    ) -> Any:
        def with_slab(user: Any, first: int, count: int, pixels: Any, size: int) -> int:
            slab = np.frombuffer(ffi.buffer(pixels, size), dtype)
            function(first, slab.reshape(count, *grid.shape[-2:]))
            return int(lib.VXK_OK)

        return self.op.keep(callback(ctype, with_slab, lib.VXK_ERR_IO))

    def sink(self, target: Target, grid: Grid, code: int, plan_only: bool = False) -> Any:
        """The sink of a result on `grid`, whose slabs have the pixel type `code`."""
        dtype = DTYPES[code]
        if plan_only and not isinstance(target, Image):
            unused = self._slab_callback("vxk_write_slab_fn", lambda *_: None, grid, dtype)
            return struct("vxk_sink", write=unused)
        if isinstance(target, (str, os.PathLike)):
            target = self.enter_context(Writer(target, grid, dtype))
        if not hasattr(target, "shape"):
            raise TypeError(f"the target is {target!r}; pass a file's name, a Writer or an array")
        if tuple(target.shape) != grid.shape:
            raise ValueError(f"the target has shape {target.shape}, but the result {grid.shape}")
        is_whole = _is_in_memory(target)
        # Slabs that are written early could be read later, as a halo or in a second pass. Only
        # between two images does C see that, and copy the source.
        if not (is_whole and _is_in_memory(self._given)) and _may_overlap(target, self._given):
            raise ValueError("the target is the source, which is still to be read; give another")
        if is_whole:
            return struct("vxk_sink", image=self.op.placed(self.op.write(target), grid)._handle)
        if not np.can_cast(dtype, target.dtype):
            raise TypeError(f"the target is {target.dtype}, which cannot hold the result's {dtype}")

        def write(first: int, slab: NDArray[Any]) -> None:
            if isinstance(target, Writer):
                target.write(slab)
            else:
                target[_along_z(target, first, slab)] = slab if len(grid.shape) == 3 else slab[0]

        def write_box(user: Any, start: Any, size: Any, pixels: Any, length: int) -> int:
            first, shape = (ffi.unpack(xyz, len(grid.shape))[::-1] for xyz in (start, size))
            box = np.frombuffer(ffi.buffer(pixels, length), dtype).reshape(shape)
            if isinstance(target, Writer):
                target.write_box(first, box)
            else:
                target[tuple(slice(i, i + n) for i, n in zip(first, shape, strict=True))] = box
            return int(lib.VXK_OK)

        return struct(
            "vxk_sink",
            write=self._slab_callback("vxk_write_slab_fn", write, grid, dtype),
            write_box=self.op.keep(callback("vxk_write_box_fn", write_box, lib.VXK_ERR_IO)),
        )
