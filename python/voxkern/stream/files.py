"""Image files, a few slices at a time."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._calls import Path, c_path, check, created, struct, text
from .._dtypes import DTYPES, pixel_type
from .._files import read_options, write_options
from .._grid import Grid
from .._native import ffi, lib


def slice_count(shape: Sequence[int]) -> int:
    return shape[0] if len(shape) == 3 else 1


class _OpenFile:
    """A handle that threads take turns with, and that is never used once it is closed."""

    def __init__(self, handle: Any, grid: Grid, dtype: np.dtype[Any]) -> None:
        self._open_handle, self._lock = handle, threading.RLock()
        self.grid, self.shape, self.ndim, self.dtype = grid, grid.shape, len(grid.shape), dtype

    def _call(self, function: Any, *args: Any) -> None:
        with self._lock:
            if self._open_handle is None:
                raise ValueError(f"the {type(self).__name__} is closed")
            check(function(self._open_handle, *args))

    def close(self) -> None:
        """Closes the file. A writer that has not been committed leaves nothing behind."""
        with self._lock:
            handle, self._open_handle = self._open_handle, None
            if handle is not None:
                ffi.release(handle)


@dataclass(frozen=True)
class FileInfo:
    """What a file holds, beyond one volume."""

    format: str
    """Such as "NIfTI-1" or "OME-TIFF"."""
    frames: int
    """1, or the number of volumes of a 4-D file."""
    channels: int
    """1, or the number of colours or components."""
    levels: int
    """Of a pyramid; otherwise 1."""
    compressed: bool
    """Whether the pixels must be decoded."""
    scattered: bool
    """Each slab costs a pass over the file, so that few large ones are best."""
    ras_vectors: bool
    """The frames are displacements along RAS axes, not LPS, and are delivered as stored."""


class Reader(_OpenFile):
    """An open image file, of which only the header has been read. The options are `read_image`'s.

    It has the `grid`, `shape` and `dtype` of one volume, and the file's `info`. `reader[a:b]` reads
    those slices. Read a compressed file in rising order, since going back starts it again.
    """

    def __init__(self, path: Path, **options: Any) -> None:
        args = c_path(path), read_options(**options)
        handle = created("vxk_reader **", lib.vxk_reader_release, lib.vxk_reader_open, *args)
        desc = lib.vxk_reader_describe(handle)
        shape = tuple(desc.size)[: 2 if desc.size[2] == 1 else 3][::-1]
        super().__init__(handle, Grid._from_c(shape, desc.geometry), DTYPES[desc.type])
        info = struct("vxk_file_info")
        self._call(lib.vxk_reader_info, info)
        self.info = FileInfo(
            format=text(info.format),
            frames=info.frames,
            channels=info.channels,
            levels=info.levels,
            compressed=bool(info.compressed),
            scattered=bool(info.scattered),
            ras_vectors=bool(info.ras_vectors),
        )

    def _read_into(self, first: int, slab: NDArray[Any]) -> None:
        self._call(lib.vxk_reader_read, first, len(slab), ffi.from_buffer(slab), slab.nbytes)

    def _slab(self, first: int, count: int) -> NDArray[Any]:
        slab = np.empty((count, *self.shape[-2:]), self.dtype)
        if count:
            self._read_into(first, slab)
        return slab

    def __getitem__(self, index: Any) -> Any:
        """Indexes as NumPy does, and reads only the slices that the first index spans."""
        along_z, *rest = index if isinstance(index, tuple) and index else (index,)
        is_number = isinstance(along_z, (int, np.integer)) and not isinstance(along_z, bool)
        if self.ndim == 2 or not (is_number or isinstance(along_z, slice)):
            return self._slab(0, slice_count(self.shape)).reshape(self.shape)[index]
        chosen = range(self.shape[0])[along_z]
        if isinstance(chosen, int):
            return self._slab(chosen, 1)[(0, *rest)]
        first, last = sorted((chosen[0], chosen[-1])) if chosen else (0, -1)
        return self._slab(first, last + 1 - first)[(slice(None, None, chosen.step), *rest)]

    def __len__(self) -> int:
        return self.shape[0]

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<voxkern.stream.Reader {self.shape} {self.dtype}, {self.info.format}>"


class Writer(_OpenFile):
    """An image file that is written in order of z. Nothing appears at `path` before `commit`.

    `slab_dtype` is the type that `write` takes. The options are `write_image`'s, whose `dtype` is
    the type to store. Leaving a `with` commits the file, or after an exception abandons it.
    """

    def __init__(
        self,
        path: Path,
        grid: Grid | Sequence[int],
        slab_dtype: DTypeLike = np.float32,
        **options: Any,
    ) -> None:
        grid, code = grid if isinstance(grid, Grid) else Grid(grid), pixel_type(slab_dtype)
        args = c_path(path), grid._desc(code), write_options(**options)
        handle = created("vxk_writer **", lib.vxk_writer_release, lib.vxk_writer_create, *args)
        super().__init__(handle, grid, DTYPES[code])
        self.slices_written = 0

    def write(self, slices: ArrayLike) -> None:
        """Appends a slab, or one slice. Its type must be one that `slab_dtype` holds exactly."""
        slab = np.asarray(slices)
        if slab.ndim not in (2, 3) or slab.shape[-2:] != self.shape[-2:]:
            raise ValueError(f"the slab has shape {slab.shape}, but the file has {self.shape}")
        if not np.can_cast(slab.dtype, self.dtype):
            raise TypeError(f"the slab is {slab.dtype}, but the writer takes {self.dtype}")
        slab, count = np.require(slab, self.dtype, ["C", "A"]), slice_count(slab.shape)
        with self._lock:
            pixels = ffi.from_buffer(slab)
            self._call(lib.vxk_writer_write, self.slices_written, count, pixels, slab.nbytes)
            self.slices_written += count

    def write_box(self, start: Sequence[int], pixels: ArrayLike) -> None:
        """Writes an array whose first voxel is at the index `start`, in place of further slabs.

        Boxes may come in any order, but must not overlap. Files other than uncompressed NIfTI,
        NRRD and MetaImage keep them in a scratch file beside `path` until the commit.
        """
        box = np.asarray(pixels)
        if not len(start) == box.ndim == len(self.shape):
            raise ValueError(
                f"the box has shape {box.shape} from {start}, but the file has {self.shape}"
            )
        if not np.can_cast(box.dtype, self.dtype):
            raise TypeError(f"the box is {box.dtype}, but the writer takes {self.dtype}")
        box = np.require(box, self.dtype, ["C", "A"])
        first, size = [*start[::-1], 0, 0][:3], [*box.shape[::-1], 1, 1][:3]
        self._call(lib.vxk_writer_write_box, first, size, ffi.from_buffer(box), box.nbytes)

    def commit(self) -> None:
        """Puts the file in place, and closes the writer. Every slice must have been written."""
        self._call(lib.vxk_writer_commit)
        self.close()

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, kind: type | None, error: object, traceback: object) -> None:
        try:
            if kind is None and self._open_handle is not None:
                self.commit()
        finally:
            self.close()
