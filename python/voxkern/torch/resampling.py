"""Resampling, with gradients by the image, the transform and the displacement field."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch

from .._adjoint import sampling_opts
from .._calls import check
from .._context import Context
from .._grid import Floats, Grid, TransformLike, c_transform, homogeneous_matrix
from .._native import ffi, lib
from .tensors import (
    GridLike,
    Loans,
    Tensor,
    as_grid,
    batch_of,
    check_tensor,
    grid_under,
    item_of,
    items_of,
    result_type,
)

# Of a matrix's last row from (0, 0, 0, 1). Rounding and gradcheck's steps stay below it.
_LAST_ROW_TOLERANCE = 1e-3
_IN_PLANE = [0, 1, 3]  # The columns of a 3-D matrix that a 2-D one has.
_MATRIX = Grid((3, 4))
_IDENTITY = c_transform(np.eye(4))


@dataclass(frozen=True)
class _Plan:
    source: Grid
    target: Grid
    nodes: Grid  # Of the field.
    opts: Any
    context: Context | None


def _read_field(loans: Loans, field: Tensor | None, item: tuple[int, ...], grid: Grid) -> Any:
    return ffi.NULL if field is None else loans.field(item_of(field, item), grid, lib.VXK_READ)


def _chain(loans: Loans, field: Any, transform: Any) -> Any:
    chain = loans.create("vxk_chain **", lib.vxk_chain_release, lib.vxk_chain_create)
    if field:
        check(lib.vxk_chain_append_field(chain, field, ffi.NULL))
    check(lib.vxk_chain_append_transform(chain, transform))
    return chain


def _on_host(transform: Tensor) -> Floats:
    """Homogeneous matrices, from those with or without their last row."""
    given = transform.detach().cpu().numpy()
    side = given.shape[-1]
    matrices = np.zeros((*given.shape[:-2], side, side))
    matrices[..., :-1, :], matrices[..., -1, -1] = given[..., : side - 1, :], 1
    if (
        given.shape[-2] == side
        and not (abs(given - matrices)[..., -1, :] <= _LAST_ROW_TOLERANCE).all()
    ):
        raise ValueError("the transform's last row is not 0 ... 0 1; it must be affine")
    return matrices


def _c_transforms(transform: Tensor | None, batch: tuple[int, ...]) -> dict[tuple[int, ...], Any]:
    if transform is None:
        return dict.fromkeys(items_of(batch), _IDENTITY)
    matrices = _on_host(transform)
    return {item: c_transform(matrices[item]) for item in items_of(batch)}


def _shaped_like(transform: Tensor, rows: Tensor) -> Tensor:
    """The gradient of `transform`, from those by the three rows of a 3-D matrix."""
    if transform.shape[-1] == 3:
        rows = rows[..., :2, _IN_PLANE]
    gradient = transform.new_zeros(transform.shape)
    gradient[..., : rows.shape[-2], :] = rows
    return gradient


class _Resample(torch.autograd.Function):  # type: ignore[misc]
    """The three tensors have one batch."""

    @staticmethod
    def forward(
        ctx: Any, image: Tensor, transform: Tensor | None, field: Tensor | None, plan: _Plan
    ) -> Tensor:
        ctx.save_for_backward(image, transform, field)
        batch = batch_of(image, len(plan.source.shape))
        ctx.plan, ctx.transforms = plan, _c_transforms(transform, batch)
        result = image.new_empty((*batch, *plan.target.shape))
        with Loans(image.device, plan.context) as loans:
            for item, moved in ctx.transforms.items():
                src = loans.reading(item_of(image, item), plan.source)
                vectors = _read_field(loans, field, item, plan.nodes)
                chain = _chain(loans, vectors, moved)
                dst = loans.writing(item_of(result, item), plan.target)
                loans.run(lib.vxk_resample_chain, dst, src, chain, plan.opts)
        return result

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (image, transform, field), plan = ctx.saved_tensors, ctx.plan
        wants_image, wants_transform, wants_field, _ = ctx.needs_input_grad
        batch = batch_of(image, len(plan.source.shape))
        by_image = image.new_empty(image.shape) if wants_image else None
        by_rows = image.new_empty((*batch, *_MATRIX.shape)) if wants_transform else None
        by_field = field.new_empty(field.shape) if wants_field else None
        with Loans(image.device, plan.context) as loans:
            for item, moved in ctx.transforms.items():
                weights = loans.reading(item_of(gradient, item), plan.target)
                vectors = _read_field(loans, field, item, plan.nodes)
                dst_field, dst_rows = ffi.NULL, ffi.NULL
                if by_image is not None:
                    dst = loans.writing(item_of(by_image, item), plan.source)
                    chain = _chain(loans, vectors, moved)
                    loans.run(lib.vxk_resample_adjoint, dst, weights, chain, plan.opts)
                if by_field is not None:
                    dst_field = loans.field(item_of(by_field, item), plan.nodes, lib.VXK_WRITE)
                if by_rows is not None:
                    dst_rows = loans.writing(item_of(by_rows, item), _MATRIX)
                if dst_field or dst_rows:
                    inputs = (
                        weights,
                        loans.reading(item_of(image, item), plan.source),
                        vectors,
                        moved,
                    )
                    loans.run(lib.vxk_resample_derivatives, dst_field, dst_rows, *inputs, plan.opts)
        by_transform = None if by_rows is None else _shaped_like(transform, by_rows)
        return by_image, by_transform, by_field, None


def _as_matrices(transform: Tensor | TransformLike | None) -> Tensor | None:
    if transform is None:
        return None
    if not isinstance(transform, torch.Tensor):
        return torch.from_numpy(homogeneous_matrix(transform).copy())
    check_tensor("transform", transform)
    if transform.shape[-2:] not in ((4, 4), (3, 4), (3, 3), (2, 3)):
        raise ValueError(
            f"transform has shape {tuple(transform.shape)}; end it in 4x4 or 3x4, "
            "or in 2-D in 3x3 or 2x3"
        )
    return transform.double()


def _check_field(field: Tensor, image: Tensor, nodes: Grid) -> None:
    check_tensor("field", field)
    shape = (len(nodes.shape), *nodes.shape)
    if field.shape[-len(shape) :] != shape:
        raise ValueError(
            f"field has shape {tuple(field.shape)}, but must end in {shape}: the components, and "
            "then the output's grid or `field_grid`"
        )
    if field.device != image.device:
        raise ValueError(f"field is on {field.device}, but the image is on {image.device}")


def _expanded(tensors: list[tuple[Tensor | None, int]]) -> list[Tensor | None]:
    """Each, given with the axes of one item, over the batch that all of them broadcast to."""
    batches = [batch_of(tensor, axes) for tensor, axes in tensors if tensor is not None]
    if not any(batches):
        return [tensor for tensor, _ in tensors]
    try:
        batch = np.broadcast_shapes(*batches)
    except ValueError:
        raise ValueError(f"the batches of image, transform and field differ: {batches}") from None
    return [None if t is None else t.expand(*batch, *t.shape[-axes:]) for t, axes in tensors]


def resample(
    image: Tensor,
    transform: Tensor | TransformLike | None = None,
    like: GridLike | None = None,
    *,
    grid: GridLike | None = None,
    field: Tensor | None = None,
    field_grid: GridLike | None = None,
    order: Literal[0, 1, 3] = 1,
    mode: Literal["constant", "nearest"] = "constant",
    cval: float = 0.0,
    context: Context | None = None,
) -> Tensor:
    """`voxkern.resample`, with first derivatives by the image, the transform and the field.

    The voxel of `like` at world point p takes the image's value at transform(p + field(p)).
    `transform` is a matrix, with or without its last row, and is best kept on the CPU. `field` has
    the shape (3, z, y, x) or (2, y, x): displacements along the world's x, y and z, in millimetres.
    It lies on `like`, unless it has a `field_grid`. `like` is by default that grid, or else the
    image's. The batches of the three are broadcast.
    """
    source = grid_under("image", image, grid)
    target = as_grid(next(g for g in (like, field_grid, source) if g is not None))
    nodes = target if field_grid is None else as_grid(field_grid)
    if field is not None:
        _check_field(field, image, nodes)
    matrices, real = _as_matrices(transform), result_type(image, field)
    field = None if field is None else field.to(real)
    moves = any(t is not None and t.requires_grad for t in (matrices, field))
    if order == 0 and moves and torch.is_grad_enabled():
        raise ValueError("order 0 has no gradient by the transform or field; detach them")
    if order not in (0, 1, 3):
        raise ValueError(f"order is {order!r}; use 0, 1 or 3")
    plan = _Plan(source, target, nodes, sampling_opts(order, mode, None, cval), context)
    items = [(image.to(real), len(source.shape)), (matrices, 2), (field, 1 + len(nodes.shape))]
    return _Resample.apply(*_expanded(items), plan)
