"""To and from the images of SimpleITK and nibabel, with their geometry."""

from typing import Any, Literal

import numpy as np

from ._calls import check, created, type_name
from ._field import Field
from ._grid import Floats, Grid, TransformLike, c_transform, homogeneous_matrix, matrix_of
from ._image import Image, is_nibabel, is_simpleitk
from ._itk_transforms import is_itk_field, is_itk_transform
from ._native import ffi, lib

_FLIP_LPS_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
_PLANE_TOLERANCE = 1e-9  # Far above the rounding of doubles, and far below any real tilt.
_MILLIMETRES = {"meter": 1000.0, "micron": 0.001}


def _own_image(image: object) -> Image:
    if isinstance(image, Image):
        return image
    maker = "Image"
    if is_simpleitk(image):
        maker = "from_simpleitk"
    elif is_nibabel(image):
        maker = "from_nibabel"
    raise TypeError(f"image is {type_name(image)}; pass a voxkern.Image, which {maker}() makes")


def _placement(image: Any) -> tuple[Any, Any, Any]:
    """The spacing, origin and direction of a SimpleITK image."""
    ndim = image.GetDimension()
    # ITK's columns are the x, y and z axes; ours are rows, in NumPy's order.
    direction = np.reshape(image.GetDirection(), (ndim, ndim)).T[::-1]
    return image.GetSpacing()[::-1], image.GetOrigin(), direction


def from_simpleitk(image: Any) -> Image:
    """Copies a scalar SimpleITK image."""
    import SimpleITK

    if not is_simpleitk(image):
        raise TypeError(f"{type_name(image)} is not a SimpleITK image")
    if (components := image.GetNumberOfComponentsPerPixel()) != 1:
        raise TypeError(f"the image has {components} components in each pixel; select one")
    return Image(SimpleITK.GetArrayViewFromImage(image), *_placement(image))


def to_simpleitk(image: Image) -> Any:
    """Copies to a SimpleITK image. One in 2-D keeps only the x and y of its geometry."""
    import SimpleITK

    grid, ndim = _own_image(image).grid, image.ndim
    result: Any = SimpleITK.GetImageFromArray(image.numpy(), isVector=False)
    result.SetSpacing(grid.spacing[::-1])
    result.SetOrigin(grid.origin[:ndim])
    result.SetDirection(grid.direction[::-1].T[:ndim].ravel().tolist())
    return result


def from_simpleitk_transform(transform: Any) -> Floats | Field:
    """A 4x4 matrix for a linear transform, composite or not; a `Field` for a field transform."""
    import SimpleITK

    if not is_itk_transform(transform):
        raise TypeError(f"{type_name(transform)} is not a SimpleITK transform")
    if not is_itk_field(transform):
        return matrix_of(c_transform(transform))
    owner = transform.Downcast()  # Of the pixels, which the image below only points to.
    displacements = owner.GetDisplacementField()
    vectors = SimpleITK.GetArrayViewFromImage(displacements)
    desc = Grid(vectors.shape[:-1], *_placement(displacements))._desc(lib.VXK_F64)
    dimension = transform.GetDimension()
    handle = created(
        "vxk_field **", lib.vxk_field_release, lib.vxk_field_create, ffi.NULL, desc, dimension
    )
    for axis in range(dimension):
        pixels = np.ascontiguousarray(vectors[..., axis])
        component = lib.vxk_field_component(handle, axis)
        check(lib.vxk_image_set_pixels(component, ffi.from_buffer(pixels), pixels.nbytes))
    return Field._adopt(handle, None)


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


def from_nibabel(image: Any) -> Image:
    """Copies a nibabel image, with its scaling applied. Its axes (i, j, k) become (k, j, i)."""
    if not is_nibabel(image):
        raise TypeError(f"{type_name(image)} is not a nibabel image")
    pixels = np.asanyarray(image.dataobj)
    while pixels.ndim > 3 and pixels.shape[-1] == 1:  # Such as a time axis of one frame.
        pixels = pixels[..., 0]
    result = Image(pixels.T)
    affine = image.header.get_best_affine() if image.affine is None else image.affine
    to_world = _FLIP_LPS_RAS @ affine
    if hasattr(image.header, "get_xyzt_units"):
        to_world[:3] *= _MILLIMETRES.get(image.header.get_xyzt_units()[0], 1.0)
    geometry = ffi.new("vxk_geometry *")
    check(lib.vxk_geometry_from_transform(c_transform(to_world), geometry))
    return result.with_grid(Grid._from_c(result.shape, geometry))


def to_nibabel(image: Image) -> Any:
    """Copies to a nibabel.Nifti1Image, with axes (i, j, k) and a RAS affine."""
    import nibabel

    grid = _own_image(image).grid
    to_world = lib.vxk_geometry_to_transform(ffi.new("vxk_geometry *", grid._geometry))
    result: Any = nibabel.Nifti1Image(np.array(image).T, _FLIP_LPS_RAS @ matrix_of(to_world))
    result.header.set_xyzt_units("mm")
    return result
