"""Chains of linear transforms and displacement fields."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._calls import check, created
from ._context import Context, default_context
from ._field import Field, GridLike, Outside, field_grid, field_opts, mapped_points
from ._grid import Floats, TransformLike, c_transform, homogeneous_matrix
from ._itk_fields import from_simpleitk_transform
from ._itk_transforms import is_itk_field, is_itk_transform, itk_steps
from ._native import lib

Link = tuple[Field | Floats, Outside]


def _links(step: Any, mode: Outside) -> Iterator[Link]:
    if isinstance(step, Chain):
        yield from step._links
    elif isinstance(step, Field):
        yield step, mode
    elif is_itk_transform(step):
        for part in reversed(itk_steps(step)):
            is_field = is_itk_field(part)
            yield (from_simpleitk_transform(part) if is_field else homogeneous_matrix(part)), mode
    else:
        yield homogeneous_matrix(step).copy(), mode


def _keeps_z(step: Field | Floats) -> bool:
    if isinstance(step, Field):
        return len(step.components) == 2
    return len(step) == 3 or np.array_equal(step[2], [0, 0, 1, 0])


class Chain:
    """A mapping of fixed points to moving points, which `resample` applies with one interpolation.

    A point passes the `steps` in the order given, as with ANTs' `-t`: `Chain(field, A)` takes p to
    A(p + field(p)). Each is a Field, a matrix, a Registration, a transform of SimpleITK or a Chain.
    With `mode="nearest"`, fields keep their edge values outside their grids.
    """

    __slots__ = ("_handle", "_links")

    def __init__(self, *steps: "Field | TransformLike | Chain", mode: Outside = "constant") -> None:
        self.__setstate__({"links": [link for step in steps for link in _links(step, mode)]})

    def __getstate__(self) -> dict[str, list[Link]]:
        return {"links": self._links}

    def __setstate__(self, state: dict[str, list[Link]]) -> None:
        self._links = state["links"]
        self._handle = created("vxk_chain **", lib.vxk_chain_release, lib.vxk_chain_create)
        for step, mode in self._links:
            if isinstance(step, Field):
                check(lib.vxk_chain_append_field(self._handle, step._handle, field_opts(mode)))
            else:
                check(lib.vxk_chain_append_transform(self._handle, c_transform(step)))

    @property
    def steps(self) -> tuple[Field | Floats, ...]:
        """Its fields and matrices."""
        return tuple(step if isinstance(step, Field) else step.copy() for step, _ in self._links)

    def _first_field(self) -> Field | None:
        """The first step if that is a field, since it then lies on the fixed image's grid."""
        first = self._links[0][0] if self._links else None
        return first if isinstance(first, Field) else None

    def field(
        self,
        like: GridLike | None = None,
        dtype: DTypeLike = np.float32,
        *,
        context: Context | None = None,
    ) -> Field:
        """The whole mapping as one Field, by default on the grid of a Field that comes first."""
        first = self._first_field()
        if like is None and first is None:
            raise ValueError("the chain does not start with a Field, so give it a grid as `like`")
        grid = field_grid(first if like is None else like)
        context = context or (first.context if first else default_context())
        planar = len(grid.shape) == 2 and all(_keeps_z(step) for step, _ in self._links)
        result = Field._empty(grid, 2 if planar else 3, dtype, context)
        check(lib.vxk_field_from_chain(context._handle, result._handle, self._handle))
        return result

    def map_points(self, points: ArrayLike) -> Floats:
        """As `Field.map_points`."""
        return mapped_points(lib.vxk_chain_map_points, self._handle, points)

    def __repr__(self) -> str:
        kinds = ("field" if isinstance(step, Field) else "matrix" for step, _ in self._links)
        return f"<voxkern.Chain of {', '.join(kinds) or 'nothing'}>"
