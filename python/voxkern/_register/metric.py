"""How well two images agree, for many transforms at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._calls import check, choice, created, positive, struct, zero_as_off
from .._context import Context
from .._grid import Floats, TransformLike, c_transforms
from .._image import Image, ImageLike
from .._native import ffi, lib
from .._operation import Operation, with_geometry
from ..errors import ArgumentError

MetricKind: TypeAlias = Literal["orientation", "mi", "ncc"]
Padding: TypeAlias = Literal["zero", "none"] | float


def mask_handle(op: Operation, mask: ImageLike | None, image: Image) -> Any:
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


def padding_fields(padding: Padding) -> dict[str, Any]:
    rule, threshold = (padding, 0.0) if isinstance(padding, str) else ("below", padding)
    return {"padding": choice("padding", rule, "vxk_padding"), "threshold": threshold}


@dataclass(frozen=True, eq=False)
class Scores:
    """An entry for each transform of a batch. `np.asarray(scores)` gives `score`."""

    score: Floats
    """Higher is better. See `Metric` for each kind's scale."""
    overlap: Floats
    """The fraction of the samples that land on the moving image's data."""

    def __len__(self) -> int:
        return len(self.score)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.score, dtype)


class Metric:
    """Samples of `fixed`, and `moving` ready to be looked up, on one device. Threads may share it.

    It keeps what it needs of the images. `kind` is one of:

    - "orientation": the mean of cos^`exponent` of the angle between the two gradients, which is 1
      for a perfect match. It suits any two modalities that show the same edges.
    - "mi": mutual information over `bins` intensities, in nats.
    - "ncc": normalised correlation, from -1 to 1.

    `sigma` is the blur in millimetres: by default the larger voxel size, and 0 for none.
    `percentile` is the fraction of the fixed voxels, those of weakest gradient, that cannot be
    samples: by default 0.8 for orientation, and otherwise 0. About `sample_count` (32768) of the
    others are kept, at random from `seed` or on a lattice, unless `sampling` is "full". Masks and
    `padding` are as for `register`.
    """

    def __init__(
        self,
        fixed: ImageLike,
        moving: ImageLike,
        kind: MetricKind = "orientation",
        *,
        fixed_mask: ImageLike | None = None,
        moving_mask: ImageLike | None = None,
        padding: Padding = "zero",
        sigma: float | None = None,
        percentile: float | None = None,
        sampling: Literal["random", "grid", "full"] = "random",
        sample_count: int | None = None,
        seed: int = 0,
        exponent: int | None = None,
        bins: int | None = None,
        context: Context | None = None,
    ) -> None:
        with Operation(context) as op:
            fixed, moving = op.read(fixed), op.read(moving)
            opts = struct(
                "vxk_metric_opts",
                kind=choice("kind", kind, "vxk_metric_kind"),
                fixed_mask=mask_handle(op, fixed_mask, fixed),
                moving_mask=mask_handle(op, moving_mask, moving),
                sigma=zero_as_off("sigma", sigma),
                percentile=zero_as_off("percentile", percentile),
                sampling=choice("sampling", sampling, "vxk_sampling"),
                sample_count=positive("sample_count", sample_count),
                seed=seed,
                exponent=positive("exponent", exponent),
                bins=positive("bins", bins),
                **padding_fields(padding),
            )
            args = op.ctx, fixed._handle, moving._handle, opts
            self._handle = created(
                "vxk_metric **", lib.vxk_metric_release, lib.vxk_metric_create, *args
            )
            self.context = op.context

    def evaluate(self, transforms: Sequence[TransformLike] | Floats) -> Scores:
        """Scores transforms from fixed to moving points: a list, or an array of shape (n, 4, 4).

        A batch costs little more than one, and a score does not depend on the rest of its batch.
        """
        batch = c_transforms(transforms)
        scores = Scores(np.empty(len(batch)), np.empty(len(batch)))
        columns = (ffi.from_buffer("double[]", c) for c in (scores.score, scores.overlap))
        if len(batch):
            check(lib.vxk_metric_evaluate(self._handle, batch, len(batch), *columns))
        return scores

    def __call__(self, transform: TransformLike) -> float:
        """The score of one transform, as an optimiser wants it."""
        return float(self.evaluate([transform]).score[0])

    @property
    def sample_count(self) -> int:
        """How many samples were kept."""
        return int(lib.vxk_metric_sample_count(self._handle))

    def sample_points(self) -> Floats:
        """The world's x, y and z of each sample."""
        points = np.empty((self.sample_count, 3))
        check(lib.vxk_metric_sample_points(self._handle, ffi.from_buffer("double[]", points)))
        return points

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Metric lives on its device, and cannot be sent to another process")
