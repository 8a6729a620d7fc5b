"""The operations that are linear, and so have their adjoint as their gradient."""

import weakref
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from .._calls import PerAxis, struct
from .._conebeam.scan import Scan, scan_handle
from .._context import Context
from .._filters import Mode, Units, gaussian_opts
from .._grid import Grid
from .._native import lib
from .tensors import GridLike, Loans, Tensor, as_grid, batch_of, grid_under, result_type

# The pairs of grids with which each scan has had its input checked.
_checked: weakref.WeakKeyDictionary[Scan, set[tuple[Grid, Grid]]] = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class _Map:
    """A C function of (ctx, dst, src, *arguments), which writes float32."""

    function: Any
    arguments: tuple[Any, ...]
    source: Grid
    target: Grid
    context: Context | None

    def __call__(self, tensor: Tensor) -> Tensor:
        batch = batch_of(tensor, len(self.source.shape))
        result = tensor.new_empty((*batch, *self.target.shape))
        with Loans(tensor.device, self.context) as loans:
            for item in np.ndindex(batch):
                src = loans.reading(tensor[item], self.source)
                loans.run(
                    self.function, loans.writing(result[item], self.target), src, *self.arguments
                )
        return result

    def reversed(self, function: Any) -> "_Map":
        return replace(self, function=function, source=self.target, target=self.source)


class _Linear(torch.autograd.Function):  # type: ignore[misc]
    """Applies `first`, which is `linear` but for a constant or a check of its input."""

    @staticmethod
    def forward(ctx: Any, tensor: Tensor, first: _Map, linear: _Map, adjoint: _Map) -> Tensor:
        ctx.linear, ctx.adjoint = linear, adjoint
        return first(tensor)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return _Linear.apply(gradient, ctx.adjoint, ctx.adjoint, ctx.linear), None, None, None


def _apply(tensor: Tensor, first: _Map, linear: _Map, adjoint: _Map) -> Tensor:
    return _Linear.apply(tensor.float(), first, linear, adjoint).to(result_type(tensor))


def gaussian(
    image: Tensor,
    sigma: PerAxis,
    *,
    grid: GridLike | None = None,
    mode: Mode = "mirror",
    cval: float = 0.0,
    truncate: float = 3.0,
    units: Units = "voxels",
    context: Context | None = None,
) -> Tensor:
    """`voxkern.gaussian`, with derivatives of any order by the image. It computes in float32."""
    if any(getattr(number, "requires_grad", False) for number in _flattened(sigma, cval)):
        raise TypeError("there is no gradient by sigma or cval; pass plain numbers")
    on = grid_under("image", image, grid)

    def blur(border_value: float) -> _Map:
        opts = gaussian_opts(len(on.shape), sigma, mode, border_value, truncate, units)
        return _Map(lib.vxk_gaussian, (opts,), on, on, context)

    linear = blur(0.0)
    return _apply(image, blur(cval), linear, linear.reversed(lib.vxk_gaussian_adjoint))


def _flattened(sigma: PerAxis, cval: float) -> list[object]:
    return [*sigma, cval] if isinstance(sigma, (list, tuple)) else [sigma, cval]


def _projector(scan: Scan, volume: Grid, stack: Grid, context: Context | None) -> tuple[_Map, _Map]:
    """The forward projection and its adjoint."""
    opts = struct("vxk_project_opts")
    forward = _Map(lib.vxk_forward_project, (scan_handle(scan), opts), volume, stack, context)
    return forward, forward.reversed(lib.vxk_forward_project_adjoint)


def _checking_once(projector: _Map, scan: Scan) -> _Map:
    """The check takes a pass and a wait, which a training loop should pay only once."""
    grids, seen = (projector.source, projector.target), _checked.setdefault(scan, set())
    if grids in seen:
        return projector
    seen.add(grids)
    opts = struct("vxk_project_opts", check_input=True)
    return replace(projector, arguments=(scan_handle(scan), opts))


def project(
    volume: Tensor,
    scan: Scan,
    like: GridLike,
    *,
    grid: GridLike | None = None,
    context: Context | None = None,
) -> Tensor:
    """`voxkern.project` onto the detector grid `like`. Its gradient is `project_adjoint`.

    A grid that is only a shape is centred, with 1 mm spacing. It computes in float32. The first
    call with each scan and pair of grids warns of input that cannot be right.
    """
    on = grid_under("volume", volume, grid, centred=True)
    forward, adjoint = _projector(scan, on, as_grid(like, centred=True), context)
    return _apply(volume, _checking_once(forward, scan), forward, adjoint)


def project_adjoint(
    projections: Tensor,
    scan: Scan,
    like: GridLike,
    *,
    grid: GridLike | None = None,
    context: Context | None = None,
) -> Tensor:
    """The exact transpose of `project`, onto the volume grid `like`. Its gradient is `project`."""
    on = grid_under("projections", projections, grid, centred=True)
    forward, adjoint = _projector(scan, as_grid(like, centred=True), on, context)
    return _apply(projections, _checking_once(adjoint, scan), adjoint, forward)
