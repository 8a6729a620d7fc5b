"""The measures of deformable registration, with their derivatives, for optimisers of your own."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from .._calls import PerAxis, check, struct, xyz
from .._context import Context
from .._image import Image, ImageLike, image_handle
from .._native import ffi, lib
from .._operation import Operation

Range: TypeAlias = tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Similarity:
    """A measure of two images on one grid."""

    sum: float
    """The measure, over all voxels."""
    map: Image
    """Each voxel's term of the sum, or NaN if it has none."""
    derivative: Image
    """Of the sum, by each voxel of the moving image."""


def _floats_like(op: Operation, like: Image) -> Image:
    handle = image_handle(lib.vxk_image_create_like, op.ctx, like._handle, lib.VXK_F32)
    return Image._adopt(handle, like.ndim, op.context)


def _options(ndim: int, sigma: PerAxis | None, **fields: Any) -> Any:
    if sigma is not None:
        fields["sigma"] = xyz("sigma", sigma, ndim)
    return struct("vxk_similarity_opts", **{k: v for k, v in fields.items() if v is not None})


def _measure(
    function: Any,
    images: tuple[ImageLike, ImageLike, ImageLike | None],
    sigma: PerAxis | None,
    context: Context | None,
    **fields: Any,
) -> Similarity:
    total = ffi.new("double *")
    with Operation(context) as op:
        fixed, moving, mask = op.read(images[0]), op.read(images[1]), op.optional(images[2])
        terms, derivative = _floats_like(op, fixed), _floats_like(op, fixed)
        fields |= {"mask": mask, "map": terms._handle, "derivative": derivative._handle}
        opts = _options(fixed.ndim, sigma, **fields)
        check(function(op.ctx, fixed._handle, moving._handle, opts, total))
    return Similarity(total[0], terms, derivative)


def local_correlation(
    fixed: ImageLike,
    moving: ImageLike,
    *,
    sigma: PerAxis | None = None,
    mask: ImageLike | None = None,
    fixed_range: Range = None,
    moving_range: Range = None,
    context: Context | None = None,
) -> Similarity:
    """The correlation in a Gaussian window of `sigma` voxels around each voxel. Higher is better.

    A range gives the intensities that count as 0 and 1, and so what is too faint to matter; by
    default the image's least and greatest. The derivative takes both as constant.
    """
    ranges = {"fixed_range": fixed_range, "moving_range": moving_range}
    return _measure(lib.vxk_local_correlation, (fixed, moving, mask), sigma, context, **ranges)


def descriptor_distance(
    fixed: ImageLike,
    moving: ImageLike,
    *,
    distance: int | None = None,
    sigma: PerAxis | None = None,
    mask: ImageLike | None = None,
    fixed_range: Range = None,
    moving_range: Range = None,
    context: Context | None = None,
) -> Similarity:
    """The mean squared difference of the channels of `self_similarity`. Lower is better."""
    fields = {"distance": distance, "fixed_range": fixed_range, "moving_range": moving_range}
    return _measure(lib.vxk_descriptor_distance, (fixed, moving, mask), sigma, context, **fields)


def self_similarity(
    image: ImageLike,
    *,
    distance: int | None = None,
    sigma: PerAxis | None = None,
    intensity_range: Range = None,
    context: Context | None = None,
) -> tuple[Image, ...]:
    """Twelve channels that say how alike each voxel's neighbours, `distance` voxels away, are.

    They change little with the modality. `sigma` is that of the patches that are compared.
    """
    with Operation(context) as op:
        source = op.read(image)
        channels = tuple(_floats_like(op, source) for _ in range(lib.VXK_DESCRIPTOR_CHANNELS))
        opts = _options(source.ndim, sigma, distance=distance, fixed_range=intensity_range)
        check(lib.vxk_self_similarity(op.ctx, [c._handle for c in channels], source._handle, opts))
    return channels
