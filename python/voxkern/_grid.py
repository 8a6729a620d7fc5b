"""Where voxels lie in the world, and transforms between world points."""

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._calls import PerAxis, check, positive, text, type_name, xyz
from ._itk_transforms import is_itk_transform, itk_matrix
from ._native import ffi, lib

Floats: TypeAlias = NDArray[np.float64]
TransformLike: TypeAlias = Any
"""A homogeneous matrix, a Registration, or a linear transform of SimpleITK."""


def check_rank(shape: tuple[int, ...]) -> None:
    if len(shape) not in (2, 3) or min(shape) < 1:
        raise ValueError(
            f"the shape is {shape}; use 2 axes (y, x) or 3 axes (z, y, x), none of them empty"
        )


def homogeneous_matrix(matrix: TransformLike) -> Floats:
    """4x4, or 3x3 in 2-D."""
    if is_itk_transform(matrix):
        return itk_matrix(matrix)
    try:
        rows = np.ascontiguousarray(matrix, float)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"{type_name(matrix)} is not a matrix; for a file, use read_transform"
        ) from error
    if rows.shape not in ((3, 3), (4, 4)):
        raise ValueError(f"the matrix has shape {rows.shape}; use 4x4, or 3x3 in 2-D")
    return rows


def c_transform(matrix: TransformLike) -> Any:
    rows = homogeneous_matrix(matrix)
    transform = ffi.new("vxk_transform *")
    check(lib.vxk_transform_from_matrix(ffi.from_buffer("double[]", rows), len(rows), transform))
    return transform


def c_transforms(batch: Sequence[TransformLike] | Floats) -> Any:
    """An array of vxk_transform."""
    if isinstance(batch, np.ndarray):
        if batch.ndim != 3:
            raise ValueError(f"the transforms have shape {batch.shape}; use (n, 4, 4)")
        # A large batch skips the call for each matrix, unless C has something to say of one.
        if batch.shape[1:] == (4, 4) and (batch[:, 3] == (0, 0, 0, 1)).all():
            return ffi.from_buffer("vxk_transform[]", np.ascontiguousarray(batch[:, :3], float))
    each = [c_transform(matrix) for matrix in batch]
    return ffi.new("vxk_transform[]", [transform[0] for transform in each])


def matrix_of(transform: Any) -> Floats:
    return np.array([*map(list, transform.m), [0, 0, 0, 1]], float)


def _world(parameter: str, values: ArrayLike, leading: tuple[int, ...]) -> Floats:
    """Vectors of x, y and perhaps z, with z filled in."""
    given = np.asarray(values, float)
    if given.shape not in ((*leading, 2), (*leading, 3)):
        raise ValueError(f"{parameter} has shape {given.shape}; use {(*leading, 3)}")
    vectors = np.zeros((*leading, 3))
    vectors[..., : given.shape[-1]] = given
    return vectors


def world_vector(parameter: str, values: ArrayLike) -> list[float]:
    return list(_world(parameter, values, ()))


def rigid_transform(
    rotation: ArrayLike = (0, 0, 0),
    translation: ArrayLike = (0, 0, 0),
    centre: ArrayLike = (0, 0, 0),
) -> Floats:
    """The 4x4 matrix that turns about `centre`, and then translates.

    `rotation` is the axis, times the angle in radians. To compose, invert and apply matrices, use
    NumPy's `@` and `np.linalg.inv`.
    """
    if np.shape(rotation) != (3,):
        raise ValueError(f"rotation has shape {np.shape(rotation)}; use (3,), or (0, 0, a) in 2-D")
    given = {"rotation": rotation, "centre": centre, "translation": translation}
    return matrix_of(lib.vxk_transform_rigid(*(world_vector(*item) for item in given.items())))


class Grid:
    """A shape, placed in the world. It never changes.

    Whatever has one entry for each array axis is in NumPy's order: `shape`, `spacing` and the rows
    of `direction`. A point or vector in the world is (x, y, z), in LPS millimetres. The centre of
    the voxel at `index` is `origin + (index * spacing) @ direction`.
    """

    def __init__(
        self,
        shape: Sequence[int],
        spacing: PerAxis = 1.0,
        origin: ArrayLike = (0, 0, 0),
        direction: ArrayLike | None = None,
    ) -> None:
        self._shape = tuple(map(operator.index, shape))
        check_rank(self._shape)
        ndim = len(self._shape)
        axes = np.eye(3)
        if direction is not None:
            axes[:ndim] = _world("direction", direction, (ndim,))[::-1]
            if ndim == 2:
                axes[2] = np.cross(axes[0], axes[1])
            if not axes.any():  # C would take it for the identity.
                raise ValueError("the direction matrix is all zeros")
        steps = [positive("spacing", step) for step in xyz("spacing", spacing, ndim)]
        self._geometry: dict[str, Any] = {
            "origin": _world("origin", origin, ()).tolist(),
            "spacing": [*steps, 1.0][:3],
            "direction": axes.T.tolist(),
        }

    @classmethod
    def centred(cls, shape: Sequence[int], spacing: PerAxis = 1.0) -> "Grid":
        """A grid whose middle is the world's origin, as cone-beam volumes and detectors want."""
        geometry = lib.vxk_geometry_centred(cls(shape, spacing)._desc(), len(shape))
        return cls._from_c(shape, geometry)

    @classmethod
    def _from_c(cls, shape: Sequence[int], geometry: Any) -> "Grid":
        grid = cls(shape)
        grid._geometry = {
            "origin": list(geometry.origin),
            "spacing": list(geometry.spacing),
            "direction": [list(row) for row in geometry.direction],
        }
        return grid

    def _desc(self, pixel_type: int = 0) -> Any:
        fields = {"type": pixel_type, "size": self._shape[::-1], "geometry": self._geometry}
        return ffi.new("vxk_image_desc *", fields)

    @property
    def shape(self) -> tuple[int, ...]:
        """Voxels along each axis, in NumPy's order."""
        return self._shape

    @property
    def spacing(self) -> tuple[float, ...]:
        """Millimetres between voxels along each axis, in NumPy's order."""
        return tuple(self._geometry["spacing"][: len(self._shape)][::-1])

    @property
    def origin(self) -> tuple[float, ...]:
        """The first voxel's centre: x, y, z in LPS millimetres."""
        return tuple(self._geometry["origin"])

    @property
    def direction(self) -> Floats:
        """A row for each array axis: its unit vector in the world."""
        return np.array(self._geometry["direction"]).T[: len(self._shape)][::-1]

    @property
    def orientation(self) -> str:
        """The side of the patient that x, y and z run most nearly towards, as in "LPS"."""
        letters = ffi.new("char[4]")
        lib.vxk_name_orientation(ffi.new("vxk_geometry *", self._geometry), letters)
        return text(letters)

    def moved(self, transform: TransformLike) -> "Grid":
        """The grid on which an image, with its pixels unchanged, lies where `resample` with this
        transform would show it. Pass it to `with_grid`."""
        geometry = ffi.new("vxk_geometry *", self._geometry)
        check(lib.vxk_geometry_move(geometry, c_transform(transform), geometry))
        return self._from_c(self._shape, geometry)

    def with_spacing(self, spacing: PerAxis) -> "Grid":
        """A grid about the same middle, of as many such voxels as come nearest to covering it."""
        steps = [positive("spacing", step) for step in xyz("spacing", spacing, len(self._shape))]
        return self._changed(lib.vxk_grid_with_spacing, steps)

    def with_shape(self, shape: Sequence[int]) -> "Grid":
        """A grid that covers exactly the same space with this many voxels."""
        other = Grid(shape).shape
        if len(other) != len(self._shape):
            raise ValueError(f"shape is {other}, but the grid has {len(self._shape)} axes")
        return self._changed(lib.vxk_grid_with_size, other[::-1])

    def _changed(self, function: Any, wanted: Sequence[float]) -> "Grid":
        desc = self._desc()
        check(function(desc, [*wanted, 0][:3], desc))
        return Grid._from_c(tuple(desc.size)[: len(self._shape)][::-1], desc.geometry)

    def to_world(self, indices: ArrayLike) -> Floats:
        """The world points of array indices, which lie along the last axis."""
        points: Floats = (np.asarray(indices, float) * self.spacing) @ self.direction + self.origin
        return points

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Grid) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self._shape, *self._geometry["spacing"], *self._geometry["origin"]))

    def __repr__(self) -> str:
        return f"Grid({self.shape}, {self.spacing}, {self.origin}, {self.direction.tolist()})"
