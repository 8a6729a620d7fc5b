"""Linear registration."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._calls import Progress, check, choice, enum_names, positive, struct, zero_as_off
from ._context import Context
from ._grid import Floats, TransformLike, c_transform, matrix_of
from ._image import Image, ImageLike
from ._native import ffi, lib
from ._operation import Operation, with_geometry
from .errors import ArgumentError

Model: TypeAlias = Literal["rigid", "similarity", "affine"]


@dataclass(frozen=True, eq=False)
class Registration:
    """What a registration found. It can be passed wherever a transform is wanted."""

    transform: Floats
    """The 4x4 matrix from fixed points to moving points, in LPS millimetres."""
    verdict: str
    """One of trusted, ambiguous, low_overlap and unchecked."""
    score: float
    overlap: float
    margin: float
    poses_scored: int
    doubts: tuple[str, ...] = ()
    """Why it is doubtful: rival, low_overlap, beyond_search, better_elsewhere, mirrored, chance."""
    significance: float = 0.0
    """How far the edges' agreement stands above that at wrong poses, in standard deviations."""
    background: float = 0.0
    """What the moving image holds where it shows nothing: the `fill` for resampling it."""

    @property
    def doubtful(self) -> bool:
        """Whether the search met evidence against its own result."""
        return self.verdict in ("ambiguous", "low_overlap")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.transform, dtype)


def _mask_handle(op: Operation, mask: ImageLike | None, image: Image) -> Any:
    """A bare array has no place in the world, so it takes its image's."""
    if mask is None:
        return ffi.NULL
    mask = with_geometry(mask)
    pixels = op.read(mask)
    if isinstance(mask, Image):
        return pixels._handle
    if pixels.shape != image.shape:
        raise ArgumentError(
            f"a mask has shape {pixels.shape}, but its image has {image.shape}; the sizes must "
            "match, unless the mask is an Image with a geometry"
        )
    return op.placed(pixels, image.grid)._handle


def register(
    fixed: ImageLike,
    moving: ImageLike,
    *,
    model: Model = "rigid",
    metric: Literal["orientation", "mi", "ncc"] = "orientation",
    fixed_mask: ImageLike | None = None,
    moving_mask: ImageLike | None = None,
    padding: Literal["zero", "none"] | float = "zero",
    start: TransformLike | None = None,
    search_distance: float | None = None,
    search_degrees: float | None = None,
    align_centres: bool = False,
    finest_sigma: float | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    context: Context | None = None,
) -> Registration:
    """Finds the transform that aligns `moving` with `fixed`. Check the result's `doubtful`.

    `padding` names the voxels that hold no data, beside NaN: zeros and a scanner's filler, none,
    or those below a number. A mask is placed in the world; a bare array covers its image.
    The search reaches `search_distance` millimetres and `search_degrees` from `start`; 0 turns
    that part off. Ctrl-C, or an exception from `progress`, stops it.
    """
    user = ffi.new_handle(progress)
    first = ffi.NULL if start is None else c_transform(start)
    rule, threshold = (padding, 0.0) if isinstance(padding, str) else ("below", padding)
    with Operation(context) as op:
        fixed, moving = op.read(fixed), op.read(moving)
        opts = struct(
            "vxk_register_opts",
            model=choice("model", model, "vxk_model"),
            metric=choice("metric", metric, "vxk_metric_kind"),
            padding=choice("padding", rule, "vxk_padding"),
            threshold=threshold,
            fixed_mask=_mask_handle(op, fixed_mask, fixed),
            moving_mask=_mask_handle(op, moving_mask, moving),
            start=first,
            search_distance=zero_as_off("search_distance", search_distance),
            search_degrees=zero_as_off("search_degrees", search_degrees),
            align_centres=align_centres,
            finest_sigma=positive("finest_sigma", finest_sigma),
            seed=seed,
            progress=lib.on_progress,
            progress_user=user,
        )
        r = struct("vxk_register_result")
        check(lib.vxk_register(op.ctx, fixed._handle, moving._handle, opts, r))
    verdict = enum_names("vxk_verdict")[r.verdict]
    return Registration(
        matrix_of(r.transform),
        verdict,
        r.score,
        r.overlap,
        r.margin,
        r.poses_scored,
        doubts=tuple(name for bit, name in enum_names("vxk_doubt").items() if r.doubts & bit),
        significance=r.significance,
        background=r.background,
    )


def fit_transform(fixed: ArrayLike, moving: ArrayLike, model: Model = "rigid") -> Floats:
    """The matrix that best takes fixed points to moving points, each of shape (n, 3)."""
    a, b = np.ascontiguousarray(fixed, float), np.ascontiguousarray(moving, float)
    if a.shape != b.shape or a.shape[1:] != (3,):
        raise ValueError(f"the points have shapes {a.shape} and {b.shape}; use (n, 3) for both")
    transform = ffi.new("vxk_transform *")
    points = ffi.from_buffer("double[]", a), ffi.from_buffer("double[]", b)
    check(lib.vxk_transform_fit(choice("model", model, "vxk_model"), *points, len(a), transform))
    return matrix_of(transform)


def registration_phantom(size: int = 64, seed: int = 0) -> tuple[Image, Image]:
    """Two aligned images of one synthetic organ, 64 mm wide: like ultrasound, and like MR."""
    pair = ffi.new("vxk_image *[2]")
    check(lib.vxk_registration_phantom(size, seed, pair, pair + 1))
    ultrasound, mr = (Image._adopt(ffi.gc(h, lib.vxk_image_release), 3, None) for h in pair)
    return ultrasound, mr
