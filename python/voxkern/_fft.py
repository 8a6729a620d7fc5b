"""Fourier transforms, products of spectra, and shifts by cross-correlation."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._calls import (
    PerAxis,
    check,
    created,
    expect,
    is_instance_of,
    positive,
    struct,
    xyz,
    zero_as_off,
)
from ._context import Context
from ._grid import Grid
from ._image import Image, ImageLike
from ._native import ffi, lib
from ._operation import Operation, Output, with_geometry

Axes: TypeAlias = int | Sequence[int] | None

_workspaces: WeakKeyDictionary[Context, Any] = WeakKeyDictionary()


class ComplexImage:
    """Complex numbers that stay on the device. `np.array(image)` is a complex64 copy.

    `parts` is a float32 Image twice as wide, with each real part before its imaginary part.
    `a * b` is `multiply_spectra(a, b)`, and `ComplexImage(a.parts + b.parts)` their sum.
    """

    __slots__ = ("_real_grid", "parts", "shape")
    __array_priority__ = 1  # So that an array times this comes to __rmul__.
    dtype = np.dtype(np.complex64)

    def __init__(self, parts: Image) -> None:
        *others, width = expect("parts", parts, Image).shape
        if parts.dtype != np.float32 or width % 2:
            raise ValueError(f"parts is {parts}; use float32, with an even last axis")
        self.parts, self.shape = parts, (*others, width // 2)
        self._real_grid: Grid | None = None  # Of the image that a real transform came from.

    @property
    def ndim(self) -> int:
        """2 or 3."""
        return len(self.shape)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        view = self.parts.numpy().view(self.dtype).reshape(self.shape)
        return np.asarray(view, dtype) if copy is None else np.array(view, dtype, copy=copy)

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index].copy()

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        ours = {"shape": self.shape, "typestr": self.dtype.str, "strides": None}
        return self.parts.__cuda_array_interface__ | ours

    def __mul__(self, other: Any) -> "ComplexImage":
        other = _as_array(other)
        other_is_larger = (len(other.shape), math.prod(other.shape)) > (
            self.ndim,
            math.prod(self.shape),
        )
        return multiply_spectra(other, self) if other_is_larger else multiply_spectra(self, other)

    __rmul__ = __mul__

    def __repr__(self) -> str:
        return f"<voxkern.ComplexImage {self.shape}>"


def _workspace(op: Operation) -> Any:
    context = op.context
    if context not in _workspaces:
        made = created("vxk_fft **", lib.vxk_fft_release, lib.vxk_fft_create, context._handle)
        _workspaces.setdefault(context, made)
    return _workspaces[context]


def _as_array(source: Any) -> Any:
    """Something with a shape and a dtype, on the device where it is."""
    source = with_geometry(source)
    return source if hasattr(source, "shape") and hasattr(source, "dtype") else np.asarray(source)


def _is_complex(array: Any) -> bool:
    return "complex" in str(array.dtype)


def _read_real(op: Operation, array: Any) -> Image:
    if _is_complex(array):
        raise TypeError(f"the image is {array.dtype}, but must be real")
    return op.read(array[None] if len(array.shape) == 1 else array)


def _read_complex(op: Operation, array: Any) -> Image:
    """The parts of an array's numbers, which may be real."""
    if isinstance(array, ComplexImage):
        return op.read(array.parts)
    if is_instance_of(array, "torch", "Tensor"):
        parts = array.cfloat().resolve_conj().contiguous()
        parts = parts.view(parts.real.dtype)
    else:
        array = array if is_instance_of(array, "cupy", "ndarray") else np.asarray(array)
        parts = array.astype(np.complex64, order="C", copy=False).view(np.float32)
    return _read_real(op, parts)


def _axis_flags(axes: Axes, ndim: int) -> int:
    listed = range(ndim) if axes is None else [operator.index(a) for a in np.atleast_1d(axes)]
    flags = {1 << (ndim - 1 - axis % ndim) for axis in listed if -ndim <= axis < ndim}
    if not flags or len(flags) != len(listed):
        raise ValueError(f"axes is {axes}; name some of the {ndim} axes, each once")
    return sum(flags)


def _real_opts(axes: Axes, ndim: int) -> Any:
    flags = _axis_flags(axes, ndim)
    if axes is not None and np.atleast_1d(axes)[-1] % ndim != ndim - 1:
        raise ValueError(f"axes is {axes}, but must end with the last axis, which is halved")
    return struct("vxk_fft_opts", axes=flags)


def _new_complex(op: Operation, shape: tuple[int, ...], grid: Grid | None = None) -> ComplexImage:
    floats = (*(shape[:-1] or (1,)), 2 * shape[-1])
    image = ComplexImage(Image.empty(floats, context=op.context))
    image.shape, image._real_grid = shape, grid
    return image


def _complex_transform(
    function: Any, source: Any, axes: Axes, context: Context | None
) -> ComplexImage:
    array = _as_array(source)
    with Operation(context) as op:
        src = _read_complex(op, array) if _is_complex(array) else _read_real(op, array)
        opts = struct("vxk_fft_opts", axes=_axis_flags(axes, len(array.shape)))
        result = _new_complex(op, tuple(array.shape))
        check(function(_workspace(op), result.parts._handle, src._handle, opts))
    return result


def fftn(image: Any, *, axes: Axes = None, context: Context | None = None) -> ComplexImage:
    """`numpy.fft.fftn` in complex64, for 1 to 3 axes. Those not in `axes` count a batch."""
    return _complex_transform(lib.vxk_fftn, image, axes, context)


def ifftn(spectrum: Any, *, axes: Axes = None, context: Context | None = None) -> ComplexImage:
    """The inverse of `fftn`."""
    return _complex_transform(lib.vxk_ifftn, spectrum, axes, context)


def rfftn(image: ImageLike, *, axes: Axes = None, context: Context | None = None) -> ComplexImage:
    """`numpy.fft.rfftn` in complex64, for 1 to 3 axes. `axes` must end with the last one."""
    array = _as_array(image)
    with Operation(context) as op:
        src = _read_real(op, array)
        opts = _real_opts(axes, len(array.shape))
        result = _new_complex(op, (*array.shape[:-1], array.shape[-1] // 2 + 1), src.grid)
        check(lib.vxk_rfftn(_workspace(op), result.parts._handle, src._handle, opts))
    return result


def _real_grid(spectrum: Any, shape: Sequence[int] | None, axes: Axes) -> Grid:
    """Where the inverse lies. A line gets a grid of one row."""
    *others, half = spectrum.shape
    known: Grid | None = spectrum._real_grid if isinstance(spectrum, ComplexImage) else None
    length = known.shape[-1] if known else max(2 * (half - 1), 1)
    if shape is not None:
        given = tuple(map(operator.index, shape))
        length = given[-1] if given else 0
        whole = (*others, length)
        along_axes = whole if axes is None else tuple(whole[a] for a in np.atleast_1d(axes))
        if length // 2 + 1 != half or given not in (whole, along_axes):
            raise ValueError(
                f"shape is {given}, but a spectrum of shape {tuple(spectrum.shape)} comes from "
                f"{(*others, 2 * half - 2)} or {(*others, 2 * half - 1)}"
            )
    return known if known and known.shape[-1] == length else Grid((*(others or [1]), length))


def irfftn(
    spectrum: Any,
    shape: Sequence[int] | None = None,
    *,
    axes: Axes = None,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """The inverse of `rfftn`: a float32 Image, or for one axis an array.

    `shape` tells an odd last axis from an even one. A spectrum from `rfftn`, and its products,
    know their image's shape and grid. For others the default is even, as in NumPy.
    """
    array = _as_array(spectrum)
    is_line = len(array.shape) == 1
    target = output[None] if is_line and len(getattr(output, "shape", ())) == 1 else output
    with Operation(context, target) as op:
        src = _read_complex(op, array)
        opts = _real_opts(axes, len(array.shape))
        dst = op.output(_real_grid(array, shape, axes), lib.VXK_F32)
        check(lib.vxk_irfftn(_workspace(op), dst, src._handle, opts))
    if target is not output:
        return output
    return op.result[0] if is_line else op.result


def multiply_spectra(
    a: Any, b: Any, *, conjugate: bool = False, context: Context | None = None
) -> ComplexImage:
    """`a * b`, or with `conjugate`, `a * conj(b)`. `b` may be real, and is broadcast to `a`."""
    first, second = _as_array(a), _as_array(b)
    if len(second.shape) > len(first.shape):
        raise ValueError(f"a has shape {tuple(first.shape)}, but b has {tuple(second.shape)}")
    with Operation(context) as op:
        left = _read_complex(op, first)
        is_real = not _is_complex(second)
        second = second if second.shape else second.reshape(1)
        right = _read_real(op, second) if is_real else _read_complex(op, second)
        grid = first._real_grid if isinstance(first, ComplexImage) else None
        result = _new_complex(op, tuple(first.shape), grid)
        opts = struct("vxk_multiply_spectra_opts", conjugate=bool(conjugate), b_is_real=is_real)
        dst = result.parts._handle
        check(lib.vxk_multiply_spectra(_workspace(op), dst, left._handle, right._handle, opts))
    return result


def fft_fast_length(length: int) -> int:
    """The least length from `length` on that has no prime factor above 7, and so is fastest."""
    fast: int = lib.vxk_fft_fast_length(length)
    if not fast:
        raise ValueError(f"length is {length}, which cannot be transformed")
    return fast


@dataclass(frozen=True)
class Shift:
    """How far an image has moved: `fixed[p]` matches `moving[p + shift]`, in voxels.

    For a batch, each field has the batch's axes first.
    """

    shift: NDArray[np.float64]
    """In voxels, in NumPy's axis order."""
    correlation: Any
    """1 for a perfect match."""
    distinctness: Any
    """1 if the correlation has no other peak, and near 0 if another shift fits as well."""
    doubtful: Any
    """Whether to distrust the shift."""


_SHIFT = np.dtype(
    [("shift", "f8", 3), ("correlation", "f8"), ("distinctness", "f8"), ("doubtful", "i4")],
    align=True,
)


def cross_correlate(
    fixed: ImageLike,
    moving: ImageLike,
    *,
    axes: Axes = None,
    max_shift: PerAxis | None = None,
    sigma: float | None = None,
    periodic: bool = False,
    context: Context | None = None,
) -> Shift:
    """Finds the translation between two images, to a fraction of a voxel. Geometry is ignored.

    `axes` are the last one, two or three; the others count a batch, all of which may share one
    `fixed`. `sigma` (default 1) blurs both images, against noise. With `periodic`, what leaves at
    one face comes back at the other; otherwise only the overlap is compared.
    """
    first, second = _as_array(fixed), _as_array(moving)
    with Operation(context) as op:
        images = _read_real(op, first), _read_real(op, second)
        flags = _axis_flags(axes, len(second.shape))
        rank = flags.bit_count()
        reach = () if max_shift is None else xyz("max_shift", max_shift, rank)
        opts = struct(
            "vxk_cross_correlate_opts",
            axes=flags,
            max_shift=[positive("max_shift", voxels) for voxels in reach],
            sigma=zero_as_off("sigma", sigma),
            periodic=bool(periodic),
        )
        found = np.zeros(tuple(second.shape)[:-rank], _SHIFT)
        handles = (image._handle for image in images)
        into = ffi.from_buffer("vxk_shift[]", found)
        check(lib.vxk_cross_correlate(_workspace(op), *handles, opts, into, found.size))
    return Shift(
        shift=found["shift"][..., rank - 1 :: -1].copy(),
        correlation=found["correlation"][()],
        distinctness=found["distinctness"][()],
        doubtful=found["doubtful"].astype(bool)[()],
    )
