"""To and from the images of SimpleITK and nibabel, with their geometry."""

from typing import Any

import numpy as np

from ._calls import check, type_name
from ._grid import Grid, c_transform, matrix_of
from ._image import Image, is_nibabel, is_simpleitk
from ._native import ffi, lib

_FLIP_LPS_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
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


def simpleitk_placement(image: Any) -> tuple[Any, Any, Any]:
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
    return Image(SimpleITK.GetArrayViewFromImage(image), *simpleitk_placement(image))


def to_simpleitk(image: Image) -> Any:
    """Copies to a SimpleITK image. One in 2-D keeps only the x and y of its geometry."""
    import SimpleITK

    grid, ndim = _own_image(image).grid, image.ndim
    result: Any = SimpleITK.GetImageFromArray(image.numpy(), isVector=False)
    result.SetSpacing(grid.spacing[::-1])
    result.SetOrigin(grid.origin[:ndim])
    result.SetDirection(grid.direction[::-1].T[:ndim].ravel().tolist())
    return result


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
