"""Lending tensors to the library, one item of a batch at a time."""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import chain, product
from operator import itemgetter
from typing import Any, TypeAlias

import torch

from .._calls import check, created, type_name
from .._context import Context, cuda_context, default_context, given_context
from .._exchange._dlpack import LEGACY_STREAM
from .._grid import Grid
from .._native import ffi, lib
from .._operation import grid_of

Tensor: TypeAlias = Any
GridLike: TypeAlias = Grid | Sequence[int]

_BYTES, _HANDLE, _NULL = ffi.typeof("char *"), ffi.typeof("vxk_image **"), ffi.NULL


def check_tensor(parameter: str, tensor: Tensor) -> None:
    if not isinstance(tensor, torch.Tensor):
        raise TypeError(f"{parameter} is {type_name(tensor)}; pass a torch.Tensor")
    if tensor.is_complex():
        raise TypeError(f"{parameter} is {tensor.dtype}; pass its real and imaginary parts")
    if tensor.device.type not in ("cpu", "cuda"):
        raise ValueError(f"{parameter} is on {tensor.device}; move it to the CPU or to CUDA")


@lru_cache
def _grid_of_shape(shape: tuple[int, ...], centred: bool) -> Grid:
    return Grid.centred(shape) if centred else Grid(shape)


def as_grid(like: GridLike, centred: bool = False) -> Grid:
    if isinstance(like, tuple):
        return _grid_of_shape(like, centred)
    return grid_of(like, Grid.centred if centred else Grid)


def grid_under(
    parameter: str, tensor: Tensor, grid: GridLike | None, centred: bool = False
) -> Grid:
    """The grid of the tensor's last axes."""
    check_tensor(parameter, tensor)
    shape = tuple(tensor.shape)
    if grid is None and len(shape) > 3:
        raise ValueError(
            f"{parameter} has shape {shape}, which may be a batch of images or of volumes; "
            f"pass grid={shape[-2:]} or grid={shape[-3:]}"
        )
    found = as_grid(shape if grid is None else grid, centred)
    if shape[-len(found.shape) :] != found.shape:
        raise ValueError(f"{parameter} has shape {shape}, but its grid has {found.shape}")
    return found


def batch_of(tensor: Tensor, axes: int) -> tuple[int, ...]:
    return tuple(tensor.shape[:-axes])


def items_of(batch: tuple[int, ...]) -> list[tuple[int, ...]]:
    """np.ndindex, at a small part of its cost."""
    return list(product(*map(range, batch)))


def item_of(tensor: Tensor, item: tuple[int, ...]) -> Tensor:
    return tensor[item] if item else tensor


def result_type(*tensors: Tensor | None) -> Any:
    has_doubles = any(t is not None and t.dtype == torch.float64 for t in tensors)
    return torch.float64 if has_doubles else torch.float32


@lru_cache
def _desc(grid: Grid, dtype: Any) -> Any:
    return grid._desc(lib.VXK_F64 if dtype == torch.float64 else lib.VXK_F32)


class Loans:
    """The images, fields and chains of one call, over float tensors that are on one device.

    Its work waits for the current stream, and leaving the `with` waits for its work. Wrapping a
    tensor's address costs a small part of what DLPack does, which matters with ten to a call.
    """

    def __init__(self, device: Any, context: Context | None) -> None:
        context = given_context(context)
        self._device = device
        self._cuda = cuda_context(device.index, context) if device.type == "cuda" else None
        self._context = context or self._cuda or default_context()
        self._tensors: list[Tensor] = []
        self._handles: list[Any] = []
        self._images: list[Any] = []  # Places for bare handles, which cost less than ffi.gc.
        self._wrap_memory = (
            partial(lib.vxk_cuda_wrap, self._cuda._handle) if self._cuda else lib.vxk_image_wrap
        )

    def __enter__(self) -> "Loans":
        return self

    def __exit__(self, *raised: object) -> None:
        images = map(lib.vxk_image_release, map(itemgetter(0), self._images))
        # Unlike a loop, this is not cut short by Ctrl-C.
        list(chain(map(ffi.release, self._handles), images))

    def create(self, pointer: str, release: Any, function: Any, *args: Any) -> Any:
        self._handles.append(created(pointer, release, function, *args))
        return self._handles[-1]

    def _wrap(self, tensor: Tensor, grid: Grid, access: int, count: int) -> list[Any]:
        self._tensors.append(tensor)
        desc, memory = _desc(grid, tensor.dtype), ffi.cast(_BYTES, tensor.data_ptr())
        step = tensor.nbytes // count
        places = [ffi.new(_HANDLE) for _ in range(count)]
        self._images += places
        for number, place in enumerate(places):
            check(self._wrap_memory(desc, memory + number * step, access, _NULL, _NULL, place))
        return [place[0] for place in places]

    def reading(self, tensor: Tensor, grid: Grid) -> Any:
        """The handle of an image over one item."""
        return self._wrap(tensor.resolve_neg().contiguous(), grid, lib.VXK_READ, 1)[0]

    def writing(self, tensor: Tensor, grid: Grid) -> Any:
        """The same, for an item of a new tensor."""
        return self._wrap(tensor, grid, lib.VXK_WRITE, 1)[0]

    def field(self, tensor: Tensor, grid: Grid, access: int) -> Any:
        """The handle of a field over one item, whose first axis has the components."""
        count = len(grid.shape)
        components = self._wrap(tensor.resolve_neg().contiguous(), grid, access, count)
        args = lib.vxk_field_from_components, components, count
        return self.create("vxk_field **", lib.vxk_field_release, *args)

    def run(self, function: Any, *args: Any) -> None:
        """Calls a C function whose first parameter is the context."""
        if self._cuda:
            stream = torch.cuda.current_stream(self._device).cuda_stream or LEGACY_STREAM
            check(lib.vxk_cuda_wait_for(self._cuda._handle, ffi.cast("void *", stream)))
        check(function(self._context._handle, *args))
