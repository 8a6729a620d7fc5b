"""Lending tensors to the library, one item of a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import torch

from .._calls import type_name
from .._context import Context, cuda_context
from .._grid import Grid
from .._operation import Operation, grid_of

Tensor: TypeAlias = Any
GridLike: TypeAlias = Grid | Sequence[int]


def check_tensor(parameter: str, tensor: Tensor) -> None:
    if not isinstance(tensor, torch.Tensor):
        raise TypeError(f"{parameter} is {type_name(tensor)}; pass a torch.Tensor")
    if tensor.is_complex():
        raise TypeError(f"{parameter} is {tensor.dtype}; pass its real and imaginary parts")
    if tensor.device.type not in ("cpu", "cuda"):
        raise ValueError(f"{parameter} is on {tensor.device}; move it to the CPU or to CUDA")


def grid_under(
    parameter: str, tensor: Tensor, grid: GridLike | None, for_shape: Callable[[Any], Grid] = Grid
) -> Grid:
    """The grid of the tensor's last axes."""
    check_tensor(parameter, tensor)
    shape = tuple(tensor.shape)
    if grid is None and len(shape) > 3:
        raise ValueError(
            f"{parameter} has shape {shape}, which may be a batch of images or of volumes; "
            f"pass grid={shape[-2:]} or grid={shape[-3:]}"
        )
    found = grid_of(shape if grid is None else grid, for_shape)
    if shape[-len(found.shape) :] != found.shape:
        raise ValueError(f"{parameter} has shape {shape}, but its grid has {found.shape}")
    return found


def batch_of(tensor: Tensor, axes: int) -> tuple[int, ...]:
    return tuple(tensor.shape[:-axes])


def result_type(*tensors: Tensor | None) -> Any:
    has_doubles = any(t is not None and t.dtype == torch.float64 for t in tensors)
    return torch.float64 if has_doubles else torch.float32


@contextmanager
def operation_for(tensor: Tensor, context: Context | None) -> Iterator[Operation]:
    """DLPack makes our work wait for the current stream, and leaving waits for our work."""
    if not tensor.is_cuda:
        with Operation(context) as op:
            yield op
        return
    with torch.cuda.device(tensor.device):
        with Operation(context or cuda_context(tensor.device.index, None)) as op:
            yield op


def reading(op: Operation, tensor: Tensor, grid: Grid) -> Any:
    """The handle of an image over one item."""
    return op.placed(op.read(tensor.detach().resolve_neg().contiguous()), grid)._handle


def writing(op: Operation, tensor: Tensor, grid: Grid) -> Any:
    """The same, for an item of a new tensor."""
    return op.placed(op.write(tensor if tensor.is_cuda else tensor.numpy()), grid)._handle
