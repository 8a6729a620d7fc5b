"""Aligning the views of a multi-view microscope by their beads."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from .._calls import (
    PerAxis,
    Progress,
    c_string,
    check,
    choice,
    created,
    enum_names,
    positive,
    struct,
    xyz,
)
from .._context import Context, context_list
from .._grid import Floats, Grid, TransformLike, c_transform, matrix_of
from .._native import ffi, lib
from .._operation import Operation
from ..stream.ends import Ends, Source
from .match import ViewModel, doubt_names, point_rows


@dataclass(frozen=True, eq=False)
class BeadView:
    """One view for `align_views`, with what its pixels do not tell."""

    source: Source
    """The name of a file, a `stream.Reader`, an image, or an array that can be sliced along z. With
    `beads`, a Grid will do."""
    mirrored: bool = False
    """Whether it is a mirror image of the views without this, as from an opposed camera."""
    start: TransformLike | None = None
    """A transform as in the result, of which that is then a correction."""
    spacing: PerAxis | None = None
    """The true voxel size as (z, y, x), where the source's is missing or wrong. Transforms still go
    between the sources' own worlds."""
    beads: ArrayLike | None = None
    """Beads that are known already, as rows of (x, y, z) in the view's world, the surest first."""
    name: str | None = None
    """For warnings. By default the file's name, or the view's index."""


@dataclass(frozen=True, eq=False)
class AlignedView:
    """What became of one view."""

    transform: Floats | None
    """The 4x4 matrix from the first view's world to this one's, or None if it is not placed."""
    beads: int
    """How many it has."""
    uncertainty: float
    """The expected error of the transform over the view, as a root mean square in millimetres."""
    doubts: tuple[str, ...]
    """Why it is not placed: few_points, no_match, ambiguous, mirrored, calibration or detached. Or
    why its place is doubtful: coplanar, conflict, misfit, imprecise."""


@dataclass(frozen=True)
class ViewLink:
    """Two views whose beads match."""

    views: tuple[int, int]
    """Their indices, the lower first."""
    pairs: int
    """How many beads they share."""
    residual: float
    """The root mean square distance within those pairs, in millimetres."""
    state: str
    """One of used; dropped, if it disagrees with the others; and detached from the first view."""


@dataclass(frozen=True, eq=False)
class ViewAlignment:
    """Where the views lie, and the evidence for it."""

    views: tuple[AlignedView, ...]
    """In the order in which they were given."""
    links: tuple[ViewLink, ...]
    """Sorted by their views."""

    @property
    def transforms(self) -> list[Floats | None]:
        """Each view's `transform`, as `write_view_transforms` takes them."""
        return [view.transform for view in self.views]

    @property
    def doubtful(self) -> bool:
        """Whether any view is not placed, or has a doubtful place."""
        return any(view.doubts for view in self.views)


def _c_view(view: BeadView, op: Operation, sources: ExitStack, context: Context | None) -> Any:
    if isinstance(view.source, Grid):
        source = struct("vxk_source", desc=view.source._desc(lib.VXK_F32)[0])
    else:
        ends = sources.enter_context(Ends(view.source, context))
        source = ends.source
        if op._context is None:  # As elsewhere, the first image that has a device chooses.
            op._context = ends.op._context
    is_file = isinstance(view.source, (str, os.PathLike))
    name = os.fspath(view.source) if view.name is None and is_file else view.name
    described = struct(
        "vxk_bead_view",
        mirrored=bool(view.mirrored),
        name=op.keep(c_string(name)),
        source=op.keep(source),
    )
    if view.start is not None:
        described.start = op.keep(c_transform(view.start))
    if view.spacing is not None:
        described.spacing = [positive("spacing", step) for step in xyz("spacing", view.spacing, 3)]
    if view.beads is not None:
        rows = point_rows("beads", view.beads)
        described.beads = op.keep(ffi.from_buffer("double[]", rows))
        described.bead_count = len(rows)
    return described


def _view_at(alignment: Any, index: int) -> AlignedView:
    view = struct("vxk_aligned_view")
    check(lib.vxk_view_alignment_view(alignment, index, view))
    transform = matrix_of(view.transform) if view.placed else None
    return AlignedView(transform, view.beads, view.uncertainty, doubt_names(view.doubts))


def _link_at(alignment: Any, index: int) -> ViewLink:
    link = struct("vxk_view_link")
    check(lib.vxk_view_alignment_link(alignment, index, link))
    state = enum_names("vxk_view_link_state")[link.state]
    return ViewLink((link.views[0], link.views[1]), link.pairs, link.residual, state)


def align_views(
    views: Sequence[BeadView | Source],
    *,
    model: ViewModel = "affine",
    sigma: PerAxis | None = None,
    threshold: float | None = None,
    search_distance: float | None = None,
    memory: int | None = None,
    host_memory: int | None = None,
    more_contexts: Sequence[Context] = (),
    progress: Progress | None = None,
    context: Context | None = None,
) -> ViewAlignment:
    """Detects each view's beads, matches them at any rotation, and solves all views together.

    A view is a `BeadView`, or just its source. Files stream through, within `memory` on the device
    and `host_memory`. `sigma` is the beads' scale in voxels, and `threshold` how far they stand
    above the noise, by default 5 deviations. `search_distance` limits how far they lie from where
    the starts or the headers put them, in millimetres. Each doubt about a view is also a warning.
    """
    if isinstance(views, (str, os.PathLike)):
        raise TypeError(f"views is {views!r}; pass a list of views")
    given = [view if isinstance(view, BeadView) else BeadView(view) for view in views]
    with Operation(context) as op, ExitStack() as sources:
        described = [_c_view(view, op, sources, context) for view in given]
        blocks = struct(
            "vxk_block_opts",
            device_bytes=int(positive("memory", memory)),
            host_bytes=int(positive("host_memory", host_memory)),
            more_contexts=op.keep(context_list(more_contexts)),
            more_count=len(more_contexts),
        )
        opts = struct(
            "vxk_align_views_opts",
            model=choice("model", model, "vxk_view_model"),
            sigma=[] if sigma is None else [positive("sigma", s) for s in xyz("sigma", sigma, 3)],
            threshold=positive("threshold", threshold),
            search_distance=positive("search_distance", search_distance),
            blocks=blocks,
            progress=lib.on_progress,
            progress_user=op.keep(ffi.new_handle(progress)),
        )
        ctx = op.ctx if any(view.beads is None for view in given) else ffi.NULL
        array = ffi.new("vxk_bead_view[]", [view[0] for view in described])
        release, arguments = lib.vxk_view_alignment_release, (ctx, array, len(given), opts)
        alignment = created("vxk_view_alignment **", release, lib.vxk_align_views, *arguments)
    links = range(lib.vxk_view_alignment_link_count(alignment))
    return ViewAlignment(
        views=tuple(_view_at(alignment, index) for index in range(len(given))),
        links=tuple(_link_at(alignment, index) for index in links),
    )
