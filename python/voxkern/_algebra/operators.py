"""The arithmetic operators of `Image`. Each is one call of `evaluate`."""

from collections.abc import Callable
from typing import Any

import numpy as np

Operator = Callable[[Any, Any], Any]


def _evaluate(formula: str, output: Any = None, **operands: Any) -> Any:
    from .expression import evaluate  # It needs Image, which needs this module.

    return evaluate(formula, output=output, **operands)


def _combine(formula: str, image: Any, other: Any, output: Any = None) -> Any:
    """NumPy's arrays and scalars are left to NumPy, which answers with an array."""
    is_number = isinstance(other, (int, float)) and not isinstance(other, np.generic)
    if not (is_number or isinstance(other, Operators)):
        return NotImplemented
    if formula == "a ** b" and is_number and other == 2:
        return _evaluate("a ** 2", output, a=image)
    return _evaluate(formula, output, a=image, b=other)


def _forward(symbol: str) -> Operator:
    return lambda image, other: _combine(f"a {symbol} b", image, other)


def _comparison(symbol: str) -> Operator:
    def compare(image: Any, other: Any) -> Any:
        from .expression import Comparison

        result = _combine(f"a {symbol} b", image, other, np.uint8)
        if result is not NotImplemented:
            result.__class__ = Comparison
        return result

    return compare


def _reflected(symbol: str) -> Operator:
    return lambda image, other: _combine(f"b {symbol} a", image, other)


def _in_place(symbol: str) -> Operator:
    return lambda image, other: _combine(f"a {symbol} b", image, other, image)


class Operators:
    """`==` is not among them: images stay hashable, and equal only to themselves."""

    __slots__ = ()

    __add__, __radd__, __iadd__ = _forward("+"), _reflected("+"), _in_place("+")
    __sub__, __rsub__, __isub__ = _forward("-"), _reflected("-"), _in_place("-")
    __mul__, __rmul__, __imul__ = _forward("*"), _reflected("*"), _in_place("*")
    __truediv__, __rtruediv__, __itruediv__ = _forward("/"), _reflected("/"), _in_place("/")
    __mod__, __rmod__, __imod__ = _forward("%"), _reflected("%"), _in_place("%")
    __pow__, __rpow__, __ipow__ = _forward("**"), _reflected("**"), _in_place("**")
    __lt__, __le__ = _comparison("<"), _comparison("<=")
    __gt__, __ge__ = _comparison(">"), _comparison(">=")

    def __float__(self) -> float:
        """For an image of one voxel, such as the result of a reduction. It waits."""
        image: Any = self
        if max(image.shape) > 1:
            raise TypeError(f"an image of shape {image.shape} is not one number")
        return float(image.numpy().item())

    def __neg__(self) -> Any:
        return _evaluate("-a", a=self)

    def __abs__(self) -> Any:
        return _evaluate("abs(a)", a=self)
