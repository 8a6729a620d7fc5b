"""To and from SimpleITK's transforms, linear or of a displacement field."""

from typing import Any, Literal

import numpy as np

from ._calls import type_name
from ._convert import to_simpleitk
from ._field import Field
from ._grid import Floats, TransformLike, c_transform, homogeneous_matrix, matrix_of
from ._itk_transforms import is_itk_field, is_itk_transform

_PLANE_TOLERANCE = 1e-9  # Far above the rounding of doubles, and far below any real tilt.


def from_simpleitk_transform(transform: Any) -> Floats | Field:
    """A 4x4 matrix for a linear transform, composite or not; a `Field` for a field transform."""
    if not is_itk_transform(transform):
        raise TypeError(f"{type_name(transform)} is not a SimpleITK transform")
    if not is_itk_field(transform):
        return matrix_of(c_transform(transform))
    owner = transform.Downcast()  # Of the pixels, which the image below only points to.
    return Field(owner.GetDisplacementField())


def _field_to_simpleitk(field: Field) -> Any:
    import SimpleITK

    parts = [to_simpleitk(component) for component in field.components]
    if len(parts) != parts[0].GetDimension():
        raise ValueError("the field has 3 components on one slice, which SimpleITK cannot take")
    vectors = SimpleITK.Cast(SimpleITK.Compose(parts), SimpleITK.sitkVectorFloat64)
    return SimpleITK.DisplacementFieldTransform(vectors)


def to_simpleitk_transform(
    transform: TransformLike | Field, *, dimensions: Literal[2, 3] | None = None
) -> Any:
    """An AffineTransform, or for a `Field` a DisplacementFieldTransform.

    2-D images need a 2-D transform, which a 3x3 matrix or `dimensions=2` gives.
    """
    import SimpleITK

    if dimensions not in (None, 2, 3):
        raise ValueError(f"dimensions is {dimensions!r}; use 2 or 3")
    if isinstance(transform, Field):
        if dimensions not in (None, len(transform.components)):
            raise ValueError(f"dimensions is {dimensions}, which the field does not have")
        return _field_to_simpleitk(transform)
    size = dimensions or len(homogeneous_matrix(transform)) - 1
    matrix = matrix_of(c_transform(transform))
    mixes_with_z = [*matrix[:2, 2], *matrix[2, :2], matrix[2, 3]]
    if size == 2 and np.abs(mixes_with_z).max() > _PLANE_TOLERANCE:
        raise ValueError("dimensions is 2, but the transform leaves the plane of x and y")
    return SimpleITK.AffineTransform(
        matrix[:size, :size].ravel().tolist(), matrix[:size, 3].tolist()
    )
