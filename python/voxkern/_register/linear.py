"""Linear registration."""

from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._calls import Progress, check, choice, created, enum_names, positive, struct, zero_as_off
from .._context import Context
from .._grid import Floats, TransformLike, c_transform, matrix_of
from .._image import Image, ImageLike
from .._native import ffi, lib
from .._operation import Operation
from .metric import MetricKind, Padding, mask_handle, padding_fields

Model: TypeAlias = Literal["rigid", "similarity", "affine"]


@dataclass(frozen=True, eq=False)
class Registration:
    """What a registration found. It can be passed wherever a transform is wanted."""

    transform: Floats
    """The 4x4 matrix from fixed points to moving points, in LPS millimetres."""
    verdict: str
    """One of trusted, ambiguous, low_overlap and unchecked."""
    score: float
    """The metric over the overlap, at the last level."""
    overlap: float
    """The fraction of the smaller image's samples that lie on the other's data."""
    margin: float
    """Its score above chance, over that of the best different optimum. Under 1.15 is ambiguous."""
    poses_scored: int
    """How many transforms were tried."""
    doubts: tuple[str, ...] = ()
    """Why it is doubtful: rival, low_overlap, beyond_search, better_elsewhere, mirrored, chance."""
    significance: float = 0.0
    """How far the edges' agreement stands above that at wrong poses, in standard deviations."""
    background: float = 0.0
    """What the moving image holds where it shows nothing: the `cval` for resampling it."""
    start: Floats = field(default_factory=lambda: np.eye(4))
    """Where the search began, after any joining of the centres."""

    @property
    def doubtful(self) -> bool:
        """Whether the search met evidence against its own result."""
        return self.verdict in ("ambiguous", "low_overlap")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.transform, dtype)


def _search_fields(
    op: Operation,
    model: Model,
    start: TransformLike | None,
    search_distance: float | None,
    search_degrees: float | None,
    align_centres: bool,
    seed: int,
    progress: Progress | None,
) -> dict[str, Any]:
    """The options that a prepared image leaves open."""
    return {
        "model": choice("model", model, "vxk_model"),
        "start": ffi.NULL if start is None else op.keep(c_transform(start)),
        "search_distance": zero_as_off("search_distance", search_distance),
        "search_degrees": zero_as_off("search_degrees", search_degrees),
        "align_centres": align_centres,
        "seed": seed,
        "progress": lib.on_progress,
        "progress_user": op.keep(ffi.new_handle(progress)),
    }


def _level_fields(metric: MetricKind, finest_sigma: float | None) -> dict[str, Any]:
    """The options that decide what is prepared."""
    return {
        "metric": choice("metric", metric, "vxk_metric_kind"),
        "finest_sigma": positive("finest_sigma", finest_sigma),
    }


def unpack_registration(r: Any) -> Registration:
    return Registration(
        matrix_of(r.transform),
        enum_names("vxk_verdict")[r.verdict],
        r.score,
        r.overlap,
        r.margin,
        r.poses_scored,
        doubts=tuple(name for bit, name in enum_names("vxk_doubt").items() if r.doubts & bit),
        significance=r.significance,
        background=r.background,
        start=matrix_of(r.start),
    )


def register(
    fixed: ImageLike,
    moving: ImageLike,
    *,
    model: Model = "rigid",
    metric: MetricKind = "orientation",
    fixed_mask: ImageLike | None = None,
    moving_mask: ImageLike | None = None,
    padding: Padding = "zero",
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
    with Operation(context) as op:
        fixed, moving = op.read(fixed), op.read(moving)
        opts = struct(
            "vxk_register_opts",
            fixed_mask=mask_handle(op, fixed_mask, fixed),
            moving_mask=mask_handle(op, moving_mask, moving),
            **padding_fields(padding),
            **_level_fields(metric, finest_sigma),
            **_search_fields(
                op, model, start, search_distance, search_degrees, align_centres, seed, progress
            ),
        )
        result = struct("vxk_register_result")
        check(lib.vxk_register(op.ctx, fixed._handle, moving._handle, opts, result))
    return unpack_registration(result)


class Prepared:
    """A copy of a fixed image, kept on a device with its blurred levels, for many registrations.

    The options are those of `register`. Threads that share it take turns.
    """

    def __init__(
        self,
        fixed: ImageLike,
        *,
        metric: MetricKind = "orientation",
        fixed_mask: ImageLike | None = None,
        padding: Padding = "zero",
        finest_sigma: float | None = None,
        context: Context | None = None,
    ) -> None:
        self._levels, self._padding = _level_fields(metric, finest_sigma), padding
        with Operation(context) as op:
            fixed = op.read(fixed)
            opts = struct(
                "vxk_register_opts",
                fixed_mask=mask_handle(op, fixed_mask, fixed),
                **padding_fields(padding),
                **self._levels,
            )
            args = op.ctx, fixed._handle, opts
            self._handle = created(
                "vxk_prepared **", lib.vxk_prepared_release, lib.vxk_prepared_create, *args
            )
            self.context = op.context

    def register(
        self,
        moving: ImageLike,
        *,
        model: Model = "rigid",
        moving_mask: ImageLike | None = None,
        padding: Padding | None = None,
        start: TransformLike | None = None,
        search_distance: float | None = None,
        search_degrees: float | None = None,
        align_centres: bool = False,
        seed: int = 0,
        progress: Progress | None = None,
    ) -> Registration:
        """`register`, with the same result. `padding` is by default that of the fixed image."""
        with Operation(self.context) as op:
            moving = op.read(moving)
            opts = struct(
                "vxk_register_opts",
                moving_mask=mask_handle(op, moving_mask, moving),
                **padding_fields(self._padding if padding is None else padding),
                **self._levels,
                **_search_fields(
                    op, model, start, search_distance, search_degrees, align_centres, seed, progress
                ),
            )
            result = struct("vxk_register_result")
            check(lib.vxk_register_prepared(self._handle, moving._handle, opts, result))
        return unpack_registration(result)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Prepared lives on its device, and cannot be sent to another process")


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
