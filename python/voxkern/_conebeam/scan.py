"""Where the source and the detector stand in each view."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._calls import Path, c_path, check, created, expect, struct
from .._grid import Floats, Grid
from .._native import ffi, lib


def _twelve_each(name: str, given: ArrayLike, shape: tuple[int, ...]) -> Any:
    numbers = np.ascontiguousarray(given, float)
    if numbers.shape[1:] != shape:
        raise ValueError(f"{name} has shape {numbers.shape}; give {shape} for each view")
    return ffi.from_buffer("double[]", numbers)


class Scan:
    """The views of a scan. Angles are degrees, and lengths millimetres.

    `sid` is from the source to the isocentre, and `sdd` to the detector (0 for parallel rays).
    Each argument holds for all views or has one entry for each; an offset is (u, v). Each is
    also an attribute, with an entry for each view. A `detector_radius` above 0 makes the detector a
    cylinder, on which u is the arc; a radius of `sdd` centres it on the source.
    """

    def __init__(
        self,
        angles: ArrayLike,
        sid: ArrayLike,
        sdd: ArrayLike,
        *,
        out_of_plane_angle: ArrayLike = 0.0,
        in_plane_angle: ArrayLike = 0.0,
        detector_offset: ArrayLike = (0.0, 0.0),
        source_offset: ArrayLike = (0.0, 0.0),
        detector_radius: float = 0.0,
    ) -> None:
        count = np.size(angles)
        given = {
            "gantry_angle": angles,
            "sid": sid,
            "sdd": sdd,
            "out_of_plane_angle": out_of_plane_angle,
            "in_plane_angle": in_plane_angle,
            "detector_offset": detector_offset,
            "source_offset": source_offset,
        }
        views = ffi.new("vxk_scan_view[]", count)
        for name, values in given.items():
            shape = (count, 2) if name.endswith("offset") else (count,)
            try:
                column = np.broadcast_to(np.asarray(values, float), shape).tolist()
            except ValueError:
                raise ValueError(f"{name} has shape {np.shape(values)}; use {shape}") from None
            for view, value in zip(views, column, strict=True):
                setattr(view, name, value)
        opts = struct("vxk_scan_opts", detector_radius=detector_radius)
        self._open(lib.vxk_scan_create, views, count, opts)

    def _open(self, function: Any, *args: Any) -> None:
        self._handle = created("vxk_scan **", lib.vxk_scan_release, function, *args)

    @classmethod
    def from_matrices(cls, matrices: ArrayLike, pixels: Grid | None = None) -> "Scan":
        """From a 3x4 matrix for each view, of any scale, that takes (x, y, z, 1) to (u w, v w, w).

        With `pixels`, the projections' grid, the matrices give its (column, row) and not (u, v).
        Skewed pixels and unequal focal lengths are refused.
        """
        numbers = _twelve_each("matrices", matrices, (3, 4))
        desc = None if pixels is None else expect("pixels", pixels, Grid)._desc()
        geometry = ffi.NULL if desc is None else ffi.addressof(desc, "geometry")
        scan = cls.__new__(cls)
        scan._open(lib.vxk_scan_from_matrices, numbers, len(numbers) // 12, geometry)
        return scan

    @classmethod
    def from_astra(cls, vectors: ArrayLike, *, parallel: bool = False) -> "Scan":
        """From ASTRA's `cone_vec` or, if `parallel`, `parallel3d_vec`: 12 numbers for each view.

        ASTRA's (x, y, z) is (x, -z, y) here, and its projections need `transpose(1, 0, 2)` and the
        grid that `detector` gives.
        """
        numbers = _twelve_each("vectors", vectors, (12,))
        kind = lib.VXK_VECTORS_PARALLEL if parallel else lib.VXK_VECTORS_CONE
        scan = cls.__new__(cls)
        scan._open(lib.vxk_scan_from_vectors, numbers, len(numbers) // 12, kind)
        return scan

    def detector(self, rows: int, columns: int) -> Grid:
        """The centred grid of the projections, for a scan that has a `pixel_pitch`."""
        if self.pixel_pitch is None:
            raise ValueError("only a scan from ASTRA's vectors has a pitch; use Grid.centred")
        return Grid.centred((len(self), rows, columns), (1.0, *self.pixel_pitch[::-1]))

    def __getstate__(self) -> tuple[Any, ...]:
        views = ffi.buffer(
            lib.vxk_scan_views(self._handle), len(self) * ffi.sizeof("vxk_scan_view")
        )
        return bytes(views), self.detector_radius, *(self.pixel_pitch or ())

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        views = ffi.from_buffer("vxk_scan_view[]", state[0])
        opts = struct("vxk_scan_opts", detector_radius=state[1], pixel_pitch=state[2:])
        self._open(lib.vxk_scan_create, views, len(views), opts)

    def __len__(self) -> int:
        return int(lib.vxk_scan_count(self._handle))

    def _column(self, name: str) -> Floats:
        values = [getattr(view, name) for view in lib.vxk_scan_views(self._handle)[0 : len(self)]]
        return np.array([list(pair) for pair in values] if name.endswith("offset") else values)

    @property
    def angles(self) -> Floats:
        """Of the gantry about y, in degrees."""
        return self._column("gantry_angle")

    @property
    def sid(self) -> Floats:
        """From the source to the isocentre, in millimetres."""
        return self._column("sid")

    @property
    def sdd(self) -> Floats:
        """From the source to the detector, in millimetres; 0 for parallel rays."""
        return self._column("sdd")

    @property
    def out_of_plane_angle(self) -> Floats:
        """The tilt of the source and the detector, in degrees."""
        return self._column("out_of_plane_angle")

    @property
    def in_plane_angle(self) -> Floats:
        """Their turn about the central ray, in degrees."""
        return self._column("in_plane_angle")

    @property
    def detector_offset(self) -> Floats:
        """(u, v) for each view, in millimetres."""
        return self._column("detector_offset")

    @property
    def source_offset(self) -> Floats:
        """(u, v) for each view, in millimetres."""
        return self._column("source_offset")

    @property
    def detector_radius(self) -> float:
        """Of a cylindrical detector, in millimetres; 0 for a flat one."""
        return float(lib.vxk_scan_detector_radius(self._handle))

    @property
    def pixel_pitch(self) -> tuple[float, float] | None:
        """The spacing along (u, v) that the projections must have, if ASTRA's vectors gave one."""
        u, v = (float(lib.vxk_scan_pixel_pitch(self._handle, axis)) for axis in (0, 1))
        return (u, v) if u else None

    @property
    def matrices(self) -> Floats:
        """For each view, the 3x4 matrix from (x, y, z, 1) to (u w, v w, w)."""
        views, result = lib.vxk_scan_views(self._handle), np.empty((len(self), 3, 4))
        for i, matrix in enumerate(result):
            lib.vxk_scan_view_matrix(views + i, ffi.from_buffer("double[][4]", matrix))
        return result


def scan_handle(scan: Scan) -> Any:
    return expect("scan", scan, Scan)._handle


def read_scan(path: Path) -> Scan:
    """Reads RTK's XML geometry, or a table of matrices or of ASTRA's vectors.

    A table with 12 numbers to a line says which it is in a comment: `# matrices`, `# cone_vec` or
    `# parallel3d_vec`.
    """
    scan = Scan.__new__(Scan)
    scan._open(lib.vxk_read_scan, c_path(path))
    return scan


def write_scan(path: Path, scan: Scan) -> None:
    """Writes RTK's XML geometry."""
    check(lib.vxk_write_scan(c_path(path), scan_handle(scan)))
