"""SimpleITK's transforms, taken apart into matrices and displacement fields."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._calls import is_instance_of


def is_itk_transform(value: object) -> bool:
    return is_instance_of(value, "SimpleITK", "Transform")


def itk_steps(transform: Any) -> list[Any]:
    """The parts of a composite, the first to be applied last, as matrices are multiplied."""
    transform = transform.Downcast()
    if not is_instance_of(transform, "SimpleITK", "CompositeTransform"):
        return [transform]
    parts = map(transform.GetNthTransform, range(transform.GetNumberOfTransforms()))
    return [step for part in parts for step in itk_steps(part)]


def _product(steps: list[Any], dimension: int) -> NDArray[np.float64]:
    product = np.eye(dimension + 1)
    origin = [0.0] * dimension
    for step in steps:
        if not step.IsLinear():
            raise ValueError(
                f"the transform holds a {step.GetName()}, which no matrix can stand for. A "
                "Chain takes displacement fields too, and SimpleITK's "
                "TransformToDisplacementField makes such a field from any transform"
            )
        matrix = np.eye(dimension + 1)
        for axis, unit in enumerate(np.eye(dimension).tolist()):
            matrix[:dimension, axis] = step.TransformVector(unit, origin)
        matrix[:dimension, dimension] = step.TransformPoint(origin)
        product = product @ matrix
    return product


def itk_matrix(transform: Any) -> NDArray[np.float64]:
    """The homogeneous matrix of a linear transform: 4x4, or 3x3 in 2-D."""
    return _product(itk_steps(transform), transform.GetDimension())


def is_itk_field(value: Any) -> bool:
    return is_itk_transform(value) and is_instance_of(
        value.Downcast(), "SimpleITK", "DisplacementFieldTransform"
    )
