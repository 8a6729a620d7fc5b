"""Matching two clouds of points."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._calls import check, choice, enum_names, positive, struct
from .._grid import Floats, matrix_of
from .._native import ffi, lib

ViewModel: TypeAlias = Literal["affine", "rigid"]


@dataclass(frozen=True, eq=False)
class PointMatch:
    """Which points of two clouds are the same."""

    transform: Floats | None
    """The 4x4 matrix from fixed points to moving points, or None if they do not match."""
    pairs: NDArray[np.int64]
    """A row for each pair: the index of its fixed point, and of its moving point."""
    residual: float
    """The root mean square distance that is left within the pairs."""
    doubts: tuple[str, ...]
    """Empty, or one of few_points, no_match, ambiguous, mirrored and coplanar."""


def doubt_names(bits: int) -> tuple[str, ...]:
    return tuple(name for bit, name in enum_names("vxk_view_doubt").items() if bits & bit)


def point_rows(parameter: str, points: ArrayLike) -> Floats:
    rows = np.ascontiguousarray(points, float)
    if rows.ndim != 2 or rows.shape[1] != 3:
        raise ValueError(f"{parameter} has shape {rows.shape}; use (n, 3)")
    return rows


def match_points(
    fixed: ArrayLike,
    moving: ArrayLike,
    *,
    model: ViewModel = "affine",
    mirrored: bool = False,
    search_distance: float | None = None,
) -> PointMatch:
    """Pairs two clouds of (x, y, z) at any rotation, where a third of the points have a partner.

    Both have one unit along all axes, as `Peaks.world` has. `mirrored` says that one is the other's
    mirror image. `search_distance` limits how far the points may move. A doubt is also a warning.
    """
    clouds = point_rows("fixed", fixed), point_rows("moving", moving)
    opts = struct(
        "vxk_match_opts",
        model=choice("model", model, "vxk_view_model"),
        mirrored=bool(mirrored),
        search_distance=positive("search_distance", search_distance),
    )
    partners, result = np.empty(len(clouds[0]), np.int64), struct("vxk_match_result")
    given = [part for rows in clouds for part in (ffi.from_buffer("double[]", rows), len(rows))]
    check(lib.vxk_match_points(*given, opts, ffi.from_buffer("int64_t[]", partners), result))
    paired = np.flatnonzero(partners >= 0)
    return PointMatch(
        transform=matrix_of(result.transform) if result.pairs else None,
        pairs=np.column_stack([paired, partners[paired]]),
        residual=result.residual,
        doubts=doubt_names(result.doubts),
    )
