"""A series in memory, and the arrays that it comes from and goes to."""

import operator
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._calls import check, created, expect, struct, type_name
from .._context import Context, handle_or_null
from .._dtypes import DTYPES, pixel_type
from .._exchange._dlpack import CUDA, CUDA_MANAGED
from .._field import Field
from .._grid import Grid
from .._image import Image, ImageLike, is_nibabel, is_simpleitk
from .._native import ffi, lib
from .._operation import Operation, with_geometry

series_handle = partial(created, "vxk_series **", lib.vxk_series_release)


def series_desc(
    grid: Grid,
    dtype: DTypeLike,
    frames: int,
    channels: int,
    time_step: float | None,
    time_origin: float,
) -> Any:
    if frames < 1 or channels < 1:
        raise ValueError(f"the series has {frames} frames and {channels} channels; give 1 or more")
    image = grid._desc(pixel_type(dtype))
    times = {"time_step": time_step or 0, "time_origin": time_origin}
    return struct("vxk_series_desc", image=image[0], frames=frames, channels=channels, **times)


class Described:
    """What a series and an open file of one have in common."""

    _desc: Any
    _ndim: int

    @property
    def frames(self) -> int:
        """How many points in time."""
        return int(self._desc.frames)

    @property
    def channels(self) -> int:
        """Images in each frame."""
        return int(self._desc.channels)

    @property
    def time_step(self) -> float | None:
        """Seconds from one frame to the next, if that is known."""
        return float(self._desc.time_step) or None

    @property
    def time_origin(self) -> float:
        """Of the first frame, in seconds."""
        return float(self._desc.time_origin)

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of the pixels."""
        return DTYPES[self._desc.image.type]

    @property
    def grid(self) -> Grid:
        """Of each image."""
        image = self._desc.image
        return Grid._from_c(tuple(image.size)[: self._ndim][::-1], image.geometry)

    def __len__(self) -> int:
        return self.frames

    def __getitem__(self, index: int | tuple[int, int]) -> Image:
        """`[frame, channel]`, or `[frame]` if there is one channel."""
        if not isinstance(index, tuple):
            if self.channels > 1:
                raise ValueError(f"there are {self.channels} channels; index as [frame, channel]")
            index = (index, 0)
        frame, channel = index
        return self._image(
            _position("frame", frame, self.frames), _position("channel", channel, self.channels)
        )

    def __iter__(self) -> Iterator[Image]:
        """The frames, if there is one channel."""
        return (self[frame] for frame in range(self.frames))

    def _image(self, frame: int, channel: int) -> Image:
        raise NotImplementedError

    def __repr__(self) -> str:
        counts = f"{self.frames} frames, {self.channels} channels"
        return f"<voxkern.{type(self).__name__} {self.grid.shape} {self.dtype}, {counts}>"


def _position(noun: str, index: int, count: int) -> int:
    if not -count <= operator.index(index) < count:
        raise IndexError(f"there is no {noun} {index}; there are {count}")
    return operator.index(index) % count


def _on_device(array: Any) -> bool:
    if hasattr(array, "__dlpack_device__"):
        return array.__dlpack_device__()[0] in (CUDA, CUDA_MANAGED)
    return hasattr(array, "__cuda_array_interface__")


def _copy_of(source: ImageLike, context: Context | None) -> Image:
    if not _on_device(source):
        return Image(source)
    with Operation(context) as op:
        borrowed = op.read(source)
        copy = Image.empty(borrowed.shape, borrowed.dtype, context=op.context)
        check(lib.vxk_copy(op.ctx, copy._handle, borrowed._handle))
    return copy


def _rows_of(frame: Any) -> Any:
    """An array of shape (..., x, c) as one of shape (..., x * c)."""
    return frame.reshape(*frame.shape[:-2], frame.shape[-2] * frame.shape[-1])


def _channels_of(frame: Any, context: Context | None) -> list[Image]:
    """Copies of the channels of an array that has them last."""
    with Operation(context) as op:
        rows = op.read(_rows_of(frame))
        where = op.context if _on_device(frame) else None
        parts = Series.empty(frame.shape[:-1], rows.dtype, channels=frame.shape[-1], context=where)
        check(lib.vxk_series_deinterleave(handle_or_null(where), parts._handle, 0, rows._handle))
    return [parts[0, channel] for channel in range(parts.channels)]


class Series(Described):
    """Images on one grid, in frames over time and in channels, such as a vector's components.

    `Series(array, "tzyx")` copies an array of the host or of a device. Its `axes` are y and x,
    after any of t, c and z in that order; or c may come last. `grid` is that of each image.
    `series[frame]` and `series[frame, channel]` are images that share its pixels.
    """

    _handle: Any
    _context: Context | None

    def __init__(
        self,
        array: Any,
        axes: str = "tzyx",
        *,
        grid: Grid | None = None,
        time_step: float | None = None,
        time_origin: float = 0,
        context: Context | None = None,
    ) -> None:
        if isinstance(array, (Image, Series)) or is_simpleitk(array) or is_nibabel(array):
            raise TypeError(f"{type_name(array)} would lose its geometry; use Series.from_images")
        array = array if _on_device(array) else np.asarray(array)
        if not re.fullmatch("t?(c?z?yx|z?yxc)", axes):
            raise ValueError(f"axes is {axes!r}; use a part of 'tczyx' or 'tzyxc' that has y and x")
        if len(array.shape) != len(axes) or 0 in array.shape:
            raise ValueError(f"the array has shape {tuple(array.shape)}, but axes is {axes!r}")
        frames = []
        for frame in array if "t" in axes else [array]:
            if axes.endswith("c"):
                images = _channels_of(frame, context)
            else:
                images = [_copy_of(part, context) for part in (frame if "c" in axes else [frame])]
            frames.append(images if grid is None else [image.with_grid(grid) for image in images])
        made = self.from_images(frames, time_step=time_step, time_origin=time_origin)
        self._set(made._handle, made._ndim, context or made._context)

    def _set(self, handle: Any, ndim: int | None, context: Context | None) -> None:
        self._handle, self._context, self._desc = handle, context, struct("vxk_series_desc")
        check(lib.vxk_series_describe(handle, self._desc))
        self._ndim = ndim or (2 if self._desc.image.size[2] == 1 else 3)

    @classmethod
    def _adopt(cls, handle: Any, ndim: int | None, context: Context | None) -> "Series":
        series = cls.__new__(cls)
        series._set(handle, ndim, context)
        return series

    @classmethod
    def empty(
        cls,
        grid: Grid | Sequence[int],
        dtype: DTypeLike = np.float32,
        *,
        frames: int = 1,
        channels: int = 1,
        time_step: float | None = None,
        time_origin: float = 0,
        context: Context | None = None,
    ) -> "Series":
        """A series whose images are yet to be written, as the `output` of operations."""
        grid = grid if isinstance(grid, Grid) else Grid(grid)
        desc = series_desc(grid, dtype, frames, channels, time_step, time_origin)
        handle = series_handle(lib.vxk_series_create, handle_or_null(context), desc)
        return cls._adopt(handle, len(grid.shape), context)

    @classmethod
    def from_images(
        cls,
        frames: Sequence[ImageLike | Sequence[ImageLike]],
        *,
        time_step: float | None = None,
        time_origin: float = 0,
    ) -> "Series":
        """Each frame is an image, or a list of its channels. An `Image` shares its pixels."""
        rows = [frame if isinstance(frame, (list, tuple)) else [frame] for frame in frames]
        counts = sorted({len(row) for row in rows})
        if len(counts) != 1 or not counts[0]:
            raise ValueError(f"the frames have {counts or 0} channels; give each the same, from 1")
        placed = (with_geometry(source) for row in rows for source in row)
        images = [image if isinstance(image, Image) else _copy_of(image, None) for image in placed]
        first = images[0]
        desc = series_desc(first.grid, first.dtype, len(rows), counts[0], time_step, time_origin)
        handles = [image._handle for image in images]
        handle = series_handle(lib.vxk_series_from_images, desc, handles)
        return cls._adopt(handle, first.ndim, first._context)

    @classmethod
    def from_field(cls, field: Field) -> "Series":
        """One frame, whose channels share the pixels of the field's components."""
        handle = series_handle(lib.vxk_series_from_field, expect("field", field, Field)._handle)
        return cls._adopt(handle, None, field._context)

    def _image(self, frame: int, channel: int) -> Image:
        borrowed = lib.vxk_series_image(self._handle, frame, channel)
        handle = ffi.gc(lib.vxk_image_retain(borrowed), lib.vxk_image_release)
        return Image._adopt(handle, self._ndim, self._context)

    def interleave(self, frame: int = 0, output: Any = None) -> Any:
        """One frame with its channels last, as a new NumPy array or in `output`.

        That is a contiguous array of the host or of a device, of this type.
        """
        shape = (*self.grid.shape, self.channels)
        output = np.empty(shape, self.dtype) if output is None else output
        if tuple(output.shape) != shape:
            raise ValueError(f"output has shape {tuple(output.shape)}, but a frame has {shape}")
        # Reshaping any other would make a copy, and fill that.
        if not (output.flags.c_contiguous if hasattr(output, "flags") else output.is_contiguous()):
            raise ValueError("output is not contiguous")
        position = _position("frame", frame, self.frames)
        with Operation(None) as op:
            rows = op.write(_rows_of(output))
            ctx = op.ctx if _on_device(output) else ffi.NULL
            check(lib.vxk_series_interleave(ctx, rows._handle, self._handle, position))
        return output

    @property
    def axes(self) -> str:
        """Those of `np.array(series)`, which has t and c only where there are several."""
        return "t" * (self.frames > 1) + "c" * (self.channels > 1) + "zyx"[-self._ndim :]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("the images of a series lie apart, so an array of it is a copy")
        counts = (self.frames, self.channels)
        array = np.empty((*counts, *self.grid.shape), self.dtype if dtype is None else dtype)
        for frame, channel in np.ndindex(counts):
            array[frame, channel] = self._image(frame, channel).numpy()
        return array.squeeze(tuple(axis for axis in (0, 1) if counts[axis] == 1))

    def __getstate__(self) -> tuple[list[list[Image]], float | None, float]:
        images = [[self[t, c] for c in range(self.channels)] for t in range(self.frames)]
        return images, self.time_step, self.time_origin

    def __setstate__(self, state: tuple[list[list[Image]], float | None, float]) -> None:
        made = self.from_images(state[0], time_step=state[1], time_origin=state[2])
        self._set(made._handle, made._ndim, None)
