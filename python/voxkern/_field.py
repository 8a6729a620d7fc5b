"""Displacement fields, and their algebra."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._calls import Path, PerAxis, c_path, check, created, expect, positive, struct, type_name, xyz
from ._context import Context, default_context, handle_or_null
from ._convert import simpleitk_placement
from ._filters import Mode, Units, _gaussian_opts
from ._grid import Floats, Grid
from ._image import PIXEL_TYPES, Image, ImageLike, is_nibabel, is_simpleitk, pixel_type
from ._native import ffi, lib
from ._operation import Operation, Output, grid_of, with_geometry

GridLike: TypeAlias = Any
"""A Grid, a Field, an image or a shape."""
Outside: TypeAlias = Literal["constant", "nearest"]


def clamps_to_edge(mode: Outside) -> bool:
    if mode not in ("constant", "nearest"):
        raise ValueError(f"mode is {mode!r}; use constant or nearest")
    return mode == "nearest"


def field_opts(mode: Outside) -> Any:
    return struct("vxk_field_opts", clamp_to_edge=clamps_to_edge(mode))


def field_grid(like: GridLike) -> Grid:
    return like.grid if isinstance(like, Field) else grid_of(like)


def mapped_points(function: Any, handle: Any, points: ArrayLike) -> Floats:
    """Points of x and y alone lie in the plane z = 0, and come back without z."""
    given = np.asarray(points, float)
    if given.ndim == 0 or given.shape[-1] not in (2, 3):
        raise ValueError(f"points has shape {given.shape}; its last axis must hold x, y and z")
    world = np.zeros((*given.shape[:-1], 3))
    world[..., : given.shape[-1]] = given
    numbers = ffi.from_buffer("double[]", world)
    check(function(handle, numbers, world.size // 3, numbers))
    if given.shape[-1] == 2 and np.any(np.abs(world[..., 2]) > 0):
        raise ValueError("the points have only x and y, but move along z; give all three")
    return world[..., : given.shape[-1]]


def _as_real(vectors: Any) -> NDArray[Any]:
    array = np.asarray(vectors)
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{type_name(vectors)} holds no displacements; for a file, use read_field")
    return array if array.dtype == np.float64 else array.astype(np.float32, copy=False)


@dataclass(frozen=True)
class Residual:
    """How well an inverse holds: how far from each node a trip there and back ends, in mm."""

    max: float
    """The worst node."""
    mean: float
    """Over the nodes."""
    unsolved: int
    """Nodes left above the tolerance, as where the field holds NaN."""
    outside: int
    """Nodes that lead outside the field. They are extrapolated, and not in `max` or `mean`."""
    folded: int
    """Nodes at which the field folds, so that it has no true inverse."""


class Field:
    """Displacements in LPS millimetres, which move world point p to p + field(p).

    `Field(vectors)` copies an array of shape (z, y, x, 3) or (y, x, 2), whose last axis holds the
    world's x, y and z; the other arguments are those of `Grid`. It also takes a vector image of
    SimpleITK. `np.array(field)` gives such an array back.

    A field is linear between its nodes and 0 outside, or with `mode="nearest"` keeps its edge
    values there. Each method returns a new one, or fills the Field given as `output`, which may be
    an input. `like` is a Grid, an image or a Field.
    """

    __slots__ = ("_context", "_handle", "residual")
    _handle: Any
    _context: Context | None
    residual: Residual | None
    """Set on the result of `invert`."""

    def __init__(
        self,
        vectors: ArrayLike,
        spacing: PerAxis = 1.0,
        origin: ArrayLike = (0, 0, 0),
        direction: ArrayLike | None = None,
    ) -> None:
        if isinstance(vectors, (Field, Image)) or is_nibabel(vectors):
            raise TypeError("that would lose its geometry; use from_components or read_field")
        if is_simpleitk(vectors):
            import SimpleITK

            spacing, origin, direction = simpleitk_placement(vectors)
            array = _as_real(SimpleITK.GetArrayViewFromImage(vectors))
        else:
            array = _as_real(vectors)
        if array.ndim not in (3, 4) or array.shape[-1] not in (2, 3):
            raise ValueError(f"the vectors have shape {array.shape}; use (z, y, x, 3) or (y, x, 2)")
        self.__setstate__((array, Grid(array.shape[:-1], spacing, origin, direction)))

    def __getstate__(self) -> tuple[NDArray[Any], Grid]:
        return np.array(self), self.grid

    def __setstate__(self, state: tuple[NDArray[Any], Grid]) -> None:
        vectors, grid = state
        made = Field.from_components(list(np.moveaxis(vectors, -1, 0)), grid)
        self._handle, self._context, self.residual = made._handle, None, None

    @classmethod
    def _adopt(cls, handle: Any, context: Context | None) -> "Field":
        field = cls.__new__(cls)
        field._handle, field._context, field.residual = handle, context, None
        return field

    @classmethod
    def from_components(
        cls, components: Sequence[ImageLike], like: GridLike | None = None
    ) -> "Field":
        """From the displacements along the world's x, y and, in 3-D, z.

        It shares the pixels of Images, and copies arrays. `like` replaces their geometry.
        """
        parts = [with_geometry(part) for part in components]
        images = [part if isinstance(part, Image) else Image(_as_real(part)) for part in parts]
        if like is not None:
            images = [image.with_grid(field_grid(like)) for image in images]
        handles = [image._handle for image in images]
        handle = created(
            "vxk_field **",
            lib.vxk_field_release,
            lib.vxk_field_from_components,
            handles or ffi.NULL,
            len(handles),
        )
        return cls._adopt(handle, images[0]._context)

    @classmethod
    def _empty(
        cls, grid: Grid, dimension: int, dtype: DTypeLike, context: Context | None
    ) -> "Field":
        desc, home = grid._desc(pixel_type(dtype)), handle_or_null(context)
        handle = created(
            "vxk_field **", lib.vxk_field_release, lib.vxk_field_create, home, desc, dimension
        )
        return cls._adopt(handle, context)

    @classmethod
    def zeros(
        cls, like: GridLike, dtype: DTypeLike = np.float32, *, context: Context | None = None
    ) -> "Field":
        """The field that moves nothing. `Chain.field` makes one of any transform."""
        grid, context = field_grid(like), context or default_context()
        field = cls._empty(grid, len(grid.shape), dtype, context)
        check(lib.vxk_field_from_transform(context._handle, field._handle, ffi.NULL))
        return field

    @property
    def components(self) -> tuple[Image, ...]:
        """The displacements along the world's x, y and, in 3-D, z. They share its pixels."""
        images = []
        for axis in range(lib.vxk_field_dimension(self._handle)):
            borrowed = lib.vxk_field_component(self._handle, axis)
            handle = ffi.gc(lib.vxk_image_retain(borrowed), lib.vxk_image_release)
            ndim = 2 if lib.vxk_image_describe(handle).size[2] == 1 else 3
            images.append(Image._adopt(handle, ndim, self._context))
        return tuple(images)

    @property
    def grid(self) -> Grid:
        """Where its nodes lie."""
        return self.components[0].grid

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of each component."""
        return self.components[0].dtype

    @property
    def context(self) -> Context:
        """The context on which its methods run."""
        return self._context or default_context()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a Field keeps its components apart, so an array of it is a copy")
        return np.asarray(np.stack([part.numpy() for part in self.components], -1), dtype)

    def __repr__(self) -> str:
        parts = self.components
        return f"<voxkern.Field {parts[0].shape} {parts[0].dtype}, {len(parts)} components>"

    def _result(self, like: GridLike | None, output: "Field | None", *others: "Field") -> "Field":
        if output is not None:
            if like is not None:
                raise ValueError("output has a grid of its own, so give no `like`")
            expect("output", output, Field).residual = None
            return output
        dtype = np.result_type(self.dtype, *(other.dtype for other in others))
        dimension = lib.vxk_field_dimension(self._handle)
        grid = field_grid(self if like is None else like)
        return Field._empty(grid, dimension, dtype, self.context)

    def compose(
        self,
        inner: "Field",
        like: GridLike | None = None,
        *,
        mode: Outside = "constant",
        output: "Field | None" = None,
    ) -> "Field":
        """The field that moves a point by `inner` and then by this one, by default on its grid.

        Resampling through it is resampling through this one, and then through `inner`.
        """
        inner = expect("inner", inner, Field)
        result = self._result(inner if like is None and output is None else like, output, inner)
        ctx, opts = self.context._handle, field_opts(mode)
        check(lib.vxk_field_compose(ctx, result._handle, self._handle, inner._handle, opts))
        return result

    def regrid(
        self,
        like: GridLike | None = None,
        *,
        mode: Outside = "constant",
        output: "Field | None" = None,
    ) -> "Field":
        """The same displacements on another grid. Nothing is smoothed."""
        result, opts = self._result(like, output), field_opts(mode)
        check(lib.vxk_field_regrid(self.context._handle, result._handle, self._handle, opts))
        return result

    def invert(
        self,
        like: GridLike | None = None,
        *,
        tolerance: float | None = None,
        residuals: Image | None = None,
        output: "Field | None" = None,
    ) -> "Field":
        """The inverse, whose `residual` says how well it holds. It warns of any doubt.

        For a registration, `like` is the moving image. `tolerance` is in millimetres, and by
        default 1/1000 of the finest spacing. `residuals`, a float32 Image, receives each node's.
        """
        result, found = self._result(like, output), struct("vxk_invert_result")
        opts = struct("vxk_invert_opts", tolerance=positive("tolerance", tolerance))
        with Operation(self.context) as op:
            if residuals is not None:
                opts.residuals = op.write(expect("residuals", residuals, Image))._handle
            check(lib.vxk_field_invert(op.ctx, result._handle, self._handle, opts, found))
        result.residual = Residual(
            found.max_residual, found.mean_residual, found.unsolved, found.outside, found.folded
        )
        return result

    def exponentiate(
        self, time: float = 1.0, *, steps: int | None = None, output: "Field | None" = None
    ) -> "Field":
        """Where points flow in `time`, if this is a steady velocity. -1 gives the inverse.

        Each of the `steps`, by default 6, is one pass, and quarters the error of the integration.
        """
        result, ctx = self._result(None, output), self.context._handle
        opts = struct("vxk_exponential_opts", steps=positive("steps", steps), time=time)
        if time == 0:  # Which C would take for the default.
            check(lib.vxk_field_from_transform(ctx, result._handle, ffi.NULL))
        else:
            check(lib.vxk_field_exponentiate(ctx, result._handle, self._handle, opts))
        return result

    def smooth(
        self,
        sigma: PerAxis,
        *,
        mode: Mode = "mirror",
        truncate: float = 3.0,
        units: Units = "voxels",
        output: "Field | None" = None,
    ) -> "Field":
        """`gaussian` of each component."""
        result, sigmas = self._result(None, output), xyz("sigma", sigma, len(self.grid.shape))
        opts = _gaussian_opts(sigmas, str(mode), 0.0, float(truncate), str(units))
        check(lib.vxk_field_smooth(self.context._handle, result._handle, self._handle, opts))
        return result

    def jacobian(self, *, output: Output = None) -> Image | Any:
        """The factor by which volumes grow, at each node. The field folds where it is <= 0."""
        with Operation(self.context, output) as op:
            dst = op.output(self.components[0], PIXEL_TYPES[self.dtype])
            check(lib.vxk_field_jacobian(op.ctx, dst, self._handle))
        return op.result

    def map_points(self, points: ArrayLike) -> Floats:
        """Moves world points, whose x, y and z lie along the last axis. It warns of any outside."""
        return mapped_points(lib.vxk_field_map_points, self._handle, points)


def read_field(
    path: Path, *, dtype: DTypeLike | None = None, context: Context | None = None
) -> Field:
    """Reads a displacement field as ITK does, and as `voxkern resample --field` does.

    Unlike `read_image`, it turns RAS vectors (NIfTI's intent 1006) to LPS. `dtype` is float32 or
    float64; by default float64 only if the file needs it.
    """
    opts = struct("vxk_read_opts", type=0 if dtype is None else pixel_type(dtype))
    home = handle_or_null(context)
    handle = created(
        "vxk_field **", lib.vxk_field_release, lib.vxk_read_field, home, c_path(path), opts
    )
    return Field._adopt(handle, context)
