"""Series in files, whole or volume by volume."""

import threading
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from .._calls import Path, c_path, check, created, expect, struct
from .._context import Context, handle_or_null
from .._files import read_options, write_options
from .._grid import Grid
from .._image import Image, ImageLike, image_handle
from .._native import ffi, lib
from .._operation import Operation, grid_of
from .series import Described, Series, series_desc, series_handle


def read_series(path: Path, *, context: Context | None = None, **options: Any) -> Series:
    """Reads every frame and channel of a file, or only the `frame` or `channel` that is given.

    The options are those of `read_image`. A vector image's components are its channels.
    """
    opts = read_options(**options)
    handle = series_handle(lib.vxk_read_series, handle_or_null(context), c_path(path), opts)
    return Series._adopt(handle, None, context)


def write_series(path: Path, series: Series, **options: Any) -> None:
    """Writes a 4-D file or a vector image, as ITK does. The options are those of `write_image`."""
    handle = expect("series", series, Series)._handle
    check(lib.vxk_write_series(c_path(path), handle, write_options(**options)))


class _OpenFile:
    """A handle that threads take turns with, and that can be closed."""

    def __init__(self, handle: Any) -> None:
        self._handle, self._lock = handle, threading.Lock()

    def _open_handle(self) -> Any:
        if self._handle is None:
            raise ValueError("the file is closed")
        return self._handle

    def close(self) -> None:
        """Closes the file. A writer that has not been committed leaves nothing behind."""
        with self._lock:
            if self._handle is not None:
                ffi.release(self._handle)
            self._handle = None

    def __reduce__(self) -> NoReturn:
        raise TypeError("an open file cannot be sent to another process")


class SeriesReader(Described, _OpenFile):
    """What `read_series` would read, but with each image read only as it is indexed.

    Going through the frames in order decodes a compressed file once.
    """

    def __init__(self, path: Path, *, context: Context | None = None, **options: Any) -> None:
        args = lib.vxk_reader_open_series, c_path(path), read_options(**options)
        super().__init__(created("vxk_reader **", lib.vxk_reader_release, *args))
        self._context, self._desc = context, struct("vxk_series_desc")
        check(lib.vxk_reader_describe_series(self._handle, self._desc))
        self._ndim = 2 if self._desc.image.size[2] == 1 else 3

    def _image(self, frame: int, channel: int) -> Image:
        with self._lock:
            reader = self._open_handle()
            check(lib.vxk_reader_select(reader, frame, channel))
            handle = image_handle(lib.vxk_reader_read_image, handle_or_null(self._context), reader)
        return Image._adopt(handle, self._ndim, self._context)

    def __enter__(self) -> "SeriesReader":
        return self

    def __exit__(self, kind: type | None, error: object, traceback: object) -> None:
        self.close()


class SeriesWriter(_OpenFile):
    """Takes images of `dtype`: all channels of the first frame, then of the second, and so on.

    The file appears when a `with` block ends without an exception, or at `commit`. It stores
    `stored_dtype`, if that is given; the other options are those of `write_image`.
    """

    def __init__(
        self,
        path: Path,
        grid: Grid | ImageLike,
        dtype: DTypeLike = np.float32,
        *,
        frames: int = 1,
        channels: int = 1,
        time_step: float | None = None,
        time_origin: float = 0,
        stored_dtype: DTypeLike | None = None,
        **options: Any,
    ) -> None:
        desc = series_desc(grid_of(grid), dtype, frames, channels, time_step, time_origin)
        args = c_path(path), desc, write_options(dtype=stored_dtype, **options)
        super().__init__(
            created("vxk_writer **", lib.vxk_writer_release, lib.vxk_writer_create_series, *args)
        )

    def write(self, image: ImageLike) -> None:
        """Appends the next volume."""
        with self._lock, Operation(None) as op:
            check(lib.vxk_writer_write_image(self._open_handle(), op.read(image)._handle))

    def commit(self) -> None:
        """Puts the file in place. Closing it without this leaves nothing behind."""
        with self._lock:
            check(lib.vxk_writer_commit(self._open_handle()))
        self.close()

    def __enter__(self) -> "SeriesWriter":
        return self

    def __exit__(self, kind: type | None, error: object, traceback: object) -> None:
        try:
            if kind is None and self._handle is not None:
                self.commit()
        finally:
            self.close()
