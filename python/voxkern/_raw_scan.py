"""Raw tomography files: projections, flats, darks and angles."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._calls import Path, struct, text
from ._dtypes import DTYPES, pixel_type
from ._native import ffi, lib
from .stream.files import Reader, slice_count

_ALL = slice(None)


def _span(parameter: str, chosen: slice, length: int) -> range:
    if not isinstance(chosen, slice) or chosen.step not in (None, 1):
        raise ValueError(f"{parameter} is {chosen!r}; use a slice without a step")
    return range(length)[chosen]


class RawScan(Reader):
    """An open file of Data Exchange or NXtomo. The options are `read_image`'s.

    As a `stream.Reader` it gives the projections, of `shape` (views, rows, columns). `projections`,
    `flats` and `darks` read some `rows` of some `frames`, as (frames, rows, columns), and touch
    only the chunks that hold them. Any other HDF5 or Zarr image counts as projections alone.
    """

    convention: str | None
    """Which of "Data Exchange" and "NXtomo" the file follows."""
    flat_count: int
    dark_count: int
    has_angles: bool
    views_before_flat: tuple[int, ...] | None
    """For each flat, how many projections were taken before it, if the file says."""
    band_rows: int
    """Bands that start and end at multiples of this many rows decode nothing twice."""

    def __init__(self, path: Path, **options: Any) -> None:
        super().__init__(path, **options)
        info = struct("vxk_tomography_info")
        try:
            self._call(lib.vxk_reader_tomography, info)
        except BaseException:
            self.close()
            raise
        self.convention, self.has_angles = text(info.convention) or None, bool(info.has_angles)
        self.flat_count, self.dark_count, self.band_rows = info.flats, info.darks, info.band_rows
        places = info.views_before_flat
        self.views_before_flat = tuple(ffi.unpack(places, info.flats)) if places else None

    def angles(self) -> NDArray[np.float64]:
        """Each projection's angle in degrees, whatever the file's unit."""
        degrees = np.empty(slice_count(self.shape))
        self._call(lib.vxk_reader_read_angles, ffi.from_buffer("double[]", degrees), len(degrees))
        return degrees

    def projections(
        self, rows: slice = _ALL, frames: slice = _ALL, dtype: DTypeLike = np.float32
    ) -> NDArray[Any]:
        """The frames that show the sample."""
        return self._band(lib.VXK_EXPOSURE_PROJECTION, slice_count(self.shape), rows, frames, dtype)

    def flats(
        self, rows: slice = _ALL, frames: slice = _ALL, dtype: DTypeLike = np.float32
    ) -> NDArray[Any]:
        """The frames of the beam without the sample. There may be none."""
        return self._band(lib.VXK_EXPOSURE_FLAT, self.flat_count, rows, frames, dtype)

    def darks(
        self, rows: slice = _ALL, frames: slice = _ALL, dtype: DTypeLike = np.float32
    ) -> NDArray[Any]:
        """The frames without the beam. There may be none."""
        return self._band(lib.VXK_EXPOSURE_DARK, self.dark_count, rows, frames, dtype)

    def _band(
        self, exposure: int, count: int, rows: slice, frames: slice, dtype: DTypeLike
    ) -> NDArray[Any]:
        y, z = _span("rows", rows, self.shape[-2]), _span("frames", frames, count)
        code = pixel_type(dtype)
        pixels = np.empty((len(z), len(y), self.shape[-1]), DTYPES[code])
        if pixels.size:
            place = {"first_row": y.start, "rows": len(y), "first": z.start, "count": len(z)}
            band = struct("vxk_band", exposure=exposure, type=code, **place)
            self._call(lib.vxk_reader_read_band, band, ffi.from_buffer(pixels), pixels.nbytes)
        return pixels

    def __enter__(self) -> "RawScan":
        return self

    def __repr__(self) -> str:
        return f"<voxkern.RawScan {self.shape}, {self.flat_count} flats, {self.dark_count} darks>"
