"""Motion correction of a series."""

import threading
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._calls import Progress, check, created, enum_names, expect, struct, warn
from .._context import Context
from .._grid import Floats, TransformLike, matrix_of
from .._image import Image, ImageLike
from .._native import ffi, lib
from .._operation import Operation, with_geometry
from .._register.linear import Model, _level_fields, _search_fields
from .._register.metric import MetricKind, Padding, mask_handle, padding_fields
from .._resample import _sampling
from .series import Series


@dataclass(frozen=True, eq=False)
class FrameMotion:
    """How one frame lies against the reference. It can be passed wherever a transform is wanted."""

    transform: Floats
    """The 4x4 matrix from points of the reference to points of the frame."""
    shift: Floats
    """Of the middle of the reference's grid: (x, y, z), in LPS millimetres."""
    rotation: Floats
    """About that point: the axis, times the angle in degrees."""
    displacement: float
    """How far the transform moves the reference's voxels: the root mean square, in millimetres."""
    step: float
    """The same for the change since the previous frame."""
    verdict: str
    """As that of a `Registration`."""
    doubts: tuple[str, ...]
    """Why it is doubtful, as for a `Registration`."""
    score: float
    """NaN if the frame could not be registered."""
    background: float
    """The `cval` for resampling the frame."""

    @property
    def doubtful(self) -> bool:
        """Whether to distrust the transform."""
        return bool(self.doubts)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.transform, dtype)


def _unpack(m: Any) -> FrameMotion:
    return FrameMotion(
        transform=matrix_of(m.transform),
        shift=np.array(list(m.shift)),
        rotation=np.array(list(m.rotation)),
        displacement=m.displacement,
        step=m.step,
        verdict=enum_names("vxk_verdict")[m.verdict],
        doubts=tuple(name for bit, name in enum_names("vxk_doubt").items() if m.doubts & bit),
        score=m.score,
        background=m.background,
    )


def _options(
    op: Operation,
    reference: Image,
    frame: Image,
    *,
    model: Model = "rigid",
    metric: MetricKind | None = None,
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
) -> Any:
    usual: Any = enum_names("vxk_metric_kind")[lib.VXK_MOTION_METRIC]
    return struct(
        "vxk_register_opts",
        fixed_mask=mask_handle(op, fixed_mask, reference),
        moving_mask=mask_handle(op, moving_mask, frame),
        **padding_fields(padding),
        **_level_fields(metric or usual, finest_sigma),
        **_search_fields(
            op, model, start, search_distance, search_degrees, align_centres, seed, progress
        ),
    )


class Tracker:
    """Registers frames to `reference` one at a time, for a series that is streamed.

    The options are those of `register`, but the default metric is "ncc".
    """

    def __init__(
        self, reference: ImageLike, *, context: Context | None = None, **options: Any
    ) -> None:
        # C keeps these two, so they must not be arrays that are only lent for this call.
        self._given, self._reference = reference, _own(reference)
        if (mask := with_geometry(options.get("moving_mask"))) is not None:
            placed = isinstance(mask, Image)
            options["moving_mask"] = mask if placed else _own(mask).with_grid(self._reference.grid)
        with Operation(context) as op:
            image = op.read(self._reference)
            opts = _options(op, image, image, **options)
            args = lib.vxk_tracker_create, op.ctx, image._handle, opts
            self._handle = created("vxk_tracker **", lib.vxk_tracker_release, *args)
            self.context, self._kept = op.context, op._kept  # With the progress callback.
        self._lock = threading.Lock()

    def track(self, frame: ImageLike) -> FrameMotion:
        """The motion of the next frame. Check its `doubtful`."""
        motion = struct("vxk_frame_motion")
        with self._lock, Operation(self.context) as op:
            image = op.read(self._reference if frame is self._given else frame)
            check(lib.vxk_tracker_next(self._handle, image._handle, motion))
        return _unpack(motion)


def _own(source: ImageLike) -> Image:
    return Series.from_images([source])[0]


def correct_motion(
    series: Series,
    reference: int | ImageLike = 0,
    *,
    channel: int = 0,
    order: Literal[0, 1, 3] = 1,
    fill: float | None = None,
    dtype: DTypeLike | None = None,
    progress: Progress | None = None,
    context: Context | None = None,
    **options: Any,
) -> tuple[Series, list[FrameMotion]]:
    """Aligns every frame with one of them, or with an image. Warns of doubtful frames.

    Returns the corrected series, on the reference's grid, and the motion of each frame. That is
    measured in `channel`, and applied to all. `fill` is by default each frame's background.
    The other options are those of `register`, but the default metric is "ncc".
    """
    first = expect("series", series, Series)[0, channel]
    if isinstance(reference, Integral):
        reference = series[int(reference), channel]
    reference = with_geometry(reference)
    motions = ffi.new("vxk_frame_motion[]", series.frames)
    motions[0].struct_size = ffi.sizeof("vxk_frame_motion")
    with Operation(context or series._context) as op:
        fixed = op.read(reference)
        if not isinstance(reference, Image):  # A bare array has no place in the world.
            fixed = op.placed(fixed, series.grid)
        corrected = Series.empty(
            fixed.grid,
            series.dtype if dtype is None else dtype,
            frames=series.frames,
            channels=series.channels,
            time_step=series.time_step,
            time_origin=series.time_origin,
            context=op.context,
        )
        opts = struct(
            "vxk_motion_opts",
            interpolation=_sampling(order, None, None)["interpolation"],
            channel=channel % series.channels,
            registration=op.keep(_options(op, fixed, first, progress=progress, **options)),
            fill=ffi.NULL if fill is None else op.keep(ffi.new("double *", fill)),
        )
        handles = corrected._handle, series._handle, fixed._handle
        check(lib.vxk_correct_motion(op.ctx, *handles, opts, motions))
    found = [_unpack(motion) for motion in motions]
    if doubtful := [str(frame) for frame, motion in enumerate(found) if motion.doubtful]:
        warn(f"the motion of these frames is doubtful: {', '.join(doubtful)}")
    return corrected, found
