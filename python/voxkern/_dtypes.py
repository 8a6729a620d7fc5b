"""The pixel types that images hold, and how arrays of the other real types become one of them."""

import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._calls import warn
from ._native import lib

PIXEL_TYPES: dict[np.dtype[Any], int] = {
    np.dtype(np.uint8): lib.VXK_U8,
    np.dtype(np.int8): lib.VXK_I8,
    np.dtype(np.uint16): lib.VXK_U16,
    np.dtype(np.int16): lib.VXK_I16,
    np.dtype(np.uint32): lib.VXK_U32,
    np.dtype(np.int32): lib.VXK_I32,
    np.dtype(np.float32): lib.VXK_F32,
    np.dtype(np.float64): lib.VXK_F64,
}
DTYPES = {code: dtype for dtype, code in PIXEL_TYPES.items()}

# As the file readers convert them. By name, which NumPy, CuPy and PyTorch share.
_HELD_AS = {
    "bool": "uint8",
    "float16": "float32",
    "bfloat16": "float32",
    "int64": "float64",
    "uint64": "float64",
    "float96": "float64",
    "float128": "float64",
}
# The greatest integers round up to these, and casting them back is undefined.
_PAST_THE_RANGE = {"int64": 2.0**63, "uint64": 2.0**64}


def pixel_type(dtype: DTypeLike) -> int:
    """For a result, whose type must be one that an image holds."""
    code = PIXEL_TYPES.get(np.dtype(dtype).newbyteorder("="))
    if code is None:
        raise TypeError(
            f"the pixel type is {np.dtype(dtype)}, which no image holds; "
            f"use one of {', '.join(map(str, PIXEL_TYPES))}"
        )
    return code


def held_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type of the image that an array of this type becomes."""
    held = np.dtype(_HELD_AS.get(dtype.name, dtype)).newbyteorder("=")
    if held not in PIXEL_TYPES:
        advice = "take its real part or magnitude" if dtype.kind == "c" else "convert it"
        raise TypeError(f"the array's type is {dtype}, but pixels are real numbers; {advice}")
    return held


def _dtype_name(array: Any) -> str:
    dtype = getattr(array, "dtype", None)
    return dtype.name if isinstance(dtype, np.dtype) else str(dtype).removeprefix("torch.")


def refuse_conversion(array: Any) -> None:
    """For a user's kernel, which expects the bytes that it was given."""
    if (dtype_name := _dtype_name(array)) in _HELD_AS and dtype_name != "bool":
        raise TypeError(
            f"a kernel cannot take an array of {dtype_name}; convert it, or view it as one of "
            f"{', '.join(map(str, PIXEL_TYPES))}"
        )


def _cast(array: Any, dtype_name: str) -> Any:
    if hasattr(array, "astype"):
        return array.astype(dtype_name)
    return array.to(getattr(sys.modules["torch"], dtype_name))


def _warn_if_rounded(array: Any, doubles: Any, dtype_name: str) -> None:
    changed = _cast(doubles, dtype_name) != array
    if dtype_name in _PAST_THE_RANGE:
        changed |= doubles == _PAST_THE_RANGE[dtype_name]
    else:
        changed &= ~np.isnan(array)
    if count := int(changed.sum()):
        warn(f"the {dtype_name} array is read as float64, which changes {count} of its values")


def in_held_type(array: Any) -> Any:
    """An array of NumPy, CuPy or PyTorch, converted by its own library if no image holds its type.

    A tensor on a GPU stays there. Anything else comes back as it is.
    """
    dtype_name = _dtype_name(array)
    if dtype_name not in _HELD_AS:
        return array
    with np.errstate(all="ignore"):
        converted = _cast(array, _HELD_AS[dtype_name])
        if _HELD_AS[dtype_name] == "float64":
            _warn_if_rounded(array, converted, dtype_name)
    return converted


def narrowed_to_int32(source: Any) -> Any:
    """For the integer filters: an array of wider integers as int32, which must hold its values."""
    if isinstance(source, (list, tuple)):
        source = np.asarray(source)
    dtype_name = _dtype_name(source)
    is_array = hasattr(source, "min")  # Images are not narrowed.
    if not is_array or dtype_name not in ("uint32", "int64", "uint64") or 0 in source.shape:
        return source
    narrowed = _cast(source, "int32")
    # A large unsigned value wraps to a negative one, which would cast back unchanged.
    has_wrapped = dtype_name != "int64" and bool((narrowed < 0).any())
    if has_wrapped or bool((_cast(narrowed, dtype_name) != source).any()):
        raise ValueError(
            f"the {dtype_name} array has values beyond int32, in which the integer filters work; "
            "scale it down, or use a Gaussian"
        )
    return narrowed
