"""Deformable registration."""

from dataclasses import dataclass
from typing import Literal

from .._calls import Progress, check, choice, enum_names, positive, struct, zero_as_off
from .._context import Context
from .._field import Field
from .._grid import Floats, TransformLike, c_transform, matrix_of
from .._image import ImageLike
from .._native import ffi, lib
from .._operation import Operation
from .metric import MetricKind, Padding, mask_handle, padding_fields


@dataclass(frozen=True, eq=False)
class DeformableRegistration:
    """What a deformable registration found."""

    field: Field
    """The whole mapping on the fixed grid, for `resample(moving, like=fixed, field=...)`."""
    linear: Floats
    """The 4x4 matrix of the linear stage, which the field includes."""
    verdict: str
    """One of trusted, ambiguous and low_overlap."""
    doubts: tuple[str, ...]
    """Why it is doubtful: chance, low_overlap, folded, or a doubt of the linear stage."""
    agreement: float
    """How much better the images match than they do a few voxels off; 1 for equal images."""
    overlap: float
    """The share of the smaller image's data that lies on the other's."""
    least_jacobian: float
    """The greatest shrinking, as a ratio of volumes; negated if `linear` mirrors."""
    greatest_jacobian: float
    """The greatest growth, likewise."""
    log_jacobian_spread: float
    """The standard deviation of the Jacobian's logarithm."""
    folded_voxels: int
    """Where the Jacobian is not positive. Any make the result doubtful."""
    background: float
    """What the moving image holds where it shows nothing: the `cval` for resampling it."""

    @property
    def doubtful(self) -> bool:
        """Whether there is evidence against the result."""
        return bool(self.doubts)


def register_deformable(
    fixed: ImageLike,
    moving: ImageLike,
    *,
    preset: Literal["default", "multimodal", "ultrasound"] = "default",
    linear: Literal["default", "none", "rigid", "affine"] = "default",
    fixed_mask: ImageLike | None = None,
    moving_mask: ImageLike | None = None,
    start: TransformLike | None = None,
    smoothness: float | None = None,
    finest_spacing: float | None = None,
    padding: Padding = "zero",
    metric: MetricKind = "orientation",
    search_distance: float | None = None,
    search_degrees: float | None = None,
    align_centres: bool = False,
    seed: int = 0,
    progress: Progress | None = None,
    context: Context | None = None,
) -> DeformableRegistration:
    """Finds the field that aligns `moving` with `fixed`. Check the result's `doubtful`.

    The default `preset` is for one modality. `linear` is the stage that comes first: affine by
    default, and rigid for ultrasound; use "none" for a body that lay still while its organs moved.
    A `smoothness` above 1 gives a stiffer field. `finest_spacing` is the voxel side of the last
    level, in millimetres. The masks, `start` and the options from `padding` to `seed` are those of
    `register`. Ctrl-C, or an exception from `progress`, stops it.
    """
    user = ffi.new_handle(progress)
    first = ffi.NULL if start is None else c_transform(start)
    linear_opts = struct(
        "vxk_register_opts",
        metric=choice("metric", metric, "vxk_metric_kind"),
        search_distance=zero_as_off("search_distance", search_distance),
        search_degrees=zero_as_off("search_degrees", search_degrees),
        align_centres=align_centres,
        seed=seed,
        **padding_fields(padding),
    )
    r, made = struct("vxk_deformable_result"), ffi.new("vxk_field **")
    with Operation(context) as op:
        fixed, moving = op.read(fixed), op.read(moving)
        opts = struct(
            "vxk_deformable_opts",
            preset=choice("preset", preset, "vxk_deformable_preset"),
            linear=choice("linear", linear, "vxk_linear_stage"),
            fixed_mask=mask_handle(op, fixed_mask, fixed),
            moving_mask=mask_handle(op, moving_mask, moving),
            start=first,
            linear_opts=linear_opts,
            smoothness=positive("smoothness", smoothness),
            finest_spacing=positive("finest_spacing", finest_spacing),
            progress=lib.on_progress,
            progress_user=user,
        )
        check(lib.vxk_register_deformable(op.ctx, fixed._handle, moving._handle, opts, made, r))
        field = Field._adopt(ffi.gc(made[0], lib.vxk_field_release), context)
    return DeformableRegistration(
        field=field,
        linear=matrix_of(r.linear),
        verdict=enum_names("vxk_verdict")[r.verdict],
        doubts=tuple(name for bit, name in enum_names("vxk_doubt").items() if r.doubts & bit),
        agreement=r.agreement,
        overlap=r.overlap,
        least_jacobian=r.least_jacobian,
        greatest_jacobian=r.greatest_jacobian,
        log_jacobian_spread=r.log_jacobian_spread,
        folded_voxels=r.folded_voxels,
        background=r.background,
    )
