"""Fusion of overlapping views or tiles into one volume."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from ._calls import (
    PerAxis,
    Progress,
    c_path,
    callback,
    check,
    created,
    positive,
    struct,
    xyz,
    zero_as_off,
)
from ._context import Context
from ._dtypes import DTYPES, held_dtype, in_held_type, pixel_type
from ._files import read_options
from ._grid import Floats, Grid, TransformLike, c_transform, matrix_of
from ._image import Image, ImageLike
from ._native import ffi, lib
from ._operation import grid_of, with_geometry
from .stream.blocks import BlockPlan, Blocks, Schedule
from .stream.ends import Ends, Target, _is_in_memory, _may_overlap

Box: TypeAlias = tuple[slice, ...]


@dataclass(frozen=True)
class FusionView:
    """A view with more than its pixels, for `fuse`."""

    source: Any
    """The name of a file, an image, or an array that can be sliced, such as Zarr's or h5py's."""
    grid: Grid | None = None
    """Its place in its own world, if not that of the image. A bare array has unit voxels."""
    weights: ImageLike | None = None
    """On any grid in the view's world; a bare array has the view's. It multiplies the
    view's weight, and where it is 0 the view has no data."""
    gain: float = 1.0
    """A pixel counts as gain * pixel + offset."""
    offset: float = 0.0
    """See `gain`."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """For a file: those of `read_image`, such as `channel`."""


@dataclass(frozen=True)
class Fused:
    """What `fuse` made."""

    volume: Any
    """A new Image, or the `output` that was given. None if only the plan was asked for."""
    grid: Grid
    """Where the volume lies, in the world that the transforms start from."""
    dtype: np.dtype[Any]
    """Of the volume."""
    gains: tuple[float, ...]
    """Of each view: as given, or as `equalise` found them."""
    offsets: tuple[float, ...]
    """Likewise. A pixel counts as gain * pixel + offset."""
    levels: tuple[int, ...]
    """The level of each view's pyramid that was read, from the one that was opened."""
    bins: tuple[tuple[int, ...], ...]
    """How many of that level's voxels were averaged along each axis; 0 for a view off the grid."""
    plan: BlockPlan | None
    """The blocks and their memory. None from `voxkern.dask.fuse`."""


def as_views(views: Sequence[Any]) -> list[FusionView]:
    if isinstance(views, str | os.PathLike):
        raise TypeError(f"views is the one name {views!r}; pass a list")
    return [view if isinstance(view, FusionView) else FusionView(view) for view in views]


def _c_part(box: Box | None) -> Any:
    if box is None:
        return ffi.NULL
    start, size = [s.start for s in box[::-1]], [s.stop - s.start for s in box[::-1]]
    return ffi.new("vxk_fusion_part *", {"start": start, "size": [*size, 1][:3]})


def _box(start: Any, size: Any, ndim: int) -> Box:
    return tuple(slice(start[axis], start[axis] + size[axis]) for axis in reversed(range(ndim)))


class Fusion(Ends):
    """A vxk_fusion, with its views' files open and their arrays borrowed until it is left."""

    def __init__(
        self,
        views: Sequence[FusionView],
        transforms: Sequence[TransformLike] | None,
        context: Context | None,
        **options: Any,
    ) -> None:
        if transforms is not None and len(transforms) != len(views):
            raise ValueError(f"there are {len(views)} views, but {len(transforms)} transforms")
        self._views, self._transforms, self._options = views, transforms, options
        super().__init__(None, context)

    def _open_source(self, source: object, for_shape: object) -> None:
        self._given = [view.source for view in self._views]
        self.view_grids: list[Grid] = []
        c_views = self.op.keep(ffi.new("vxk_fusion_view[]", len(self._views)))
        for number, view in enumerate(self._views):
            c_views[number].struct_size = ffi.sizeof("vxk_fusion_view")
            self.view_grids.append(self._open_pixels(view, c_views + number))
            self._describe_view(number, c_views + number)
        ndim = max((len(grid.shape) for grid in self.view_grids), default=3)
        arguments = c_views, len(c_views), self._c_options(ndim, **self._options)
        self._handle = created(
            "vxk_fusion **", lib.vxk_fusion_release, lib.vxk_fusion_create, *arguments
        )
        self.callback(ffi.release, self._handle)
        desc, like = lib.vxk_fusion_describe(self._handle), self._options.get("like")
        ndim = 3 if desc.size[2] > 1 else ndim if like is None else len(grid_of(like).shape)
        self.grid = Grid._from_c(tuple(desc.size)[:ndim][::-1], desc.geometry)
        self.dtype = DTYPES[desc.type]

    def _open_pixels(self, view: FusionView, c_view: Any) -> Grid:
        source = with_geometry(view.source)
        if isinstance(source, str | os.PathLike):
            if view.grid is not None:
                raise ValueError(f"{source} has a grid of its own; move it by its transform")
            self.callback(lib.vxk_fusion_view_close, c_view)
            check(lib.vxk_fusion_view_open(c_path(source), read_options(**view.options), c_view))
            desc = c_view.levels[0]
            return Grid._from_c(
                tuple(desc.size)[: 3 if desc.size[2] > 1 else 2][::-1], desc.geometry
            )
        if view.options:
            raise ValueError(f"the options {dict(view.options)} are for a file, not for an array")
        if _is_in_memory(source):
            image = self.op.read(source)
            image = image if view.grid is None else self.op.placed(image, view.grid)
            c_view.image = image._handle
            return image.grid

        grid, dtype = view.grid or Grid(source.shape), held_dtype(np.dtype(source.dtype))
        if grid.shape != tuple(source.shape):
            raise ValueError(f"a view has shape {source.shape}, but its grid {grid.shape}")

        def read(user: Any, level: int, start: Any, size: Any, pixels: Any, length: int) -> int:
            box = np.asarray(source[_box(start, size, len(grid.shape))])
            np.frombuffer(ffi.buffer(pixels, length), dtype).reshape(box.shape)[...] = in_held_type(
                box
            )
            return int(lib.VXK_OK)

        c_view.read = self.op.keep(callback("vxk_read_box_fn", read, lib.VXK_ERR_IO))
        c_view.levels, c_view.level_count = self.op.keep(grid._desc(pixel_type(dtype))), 1
        return grid

    def _describe_view(self, number: int, c_view: Any) -> None:
        view = self._views[number]
        if view.gain == 0:  # C would take it for 1.
            raise ValueError(f"view {number} has a gain of 0; leave it out instead")
        c_view.gain, c_view.offset = view.gain, view.offset
        if self._transforms is not None:
            if self._transforms[number] is None:
                raise ValueError(f"view {number} has no transform; align it, or leave it out")
            c_view.transform = self.op.keep(c_transform(self._transforms[number]))
        if view.weights is not None:
            given = with_geometry(view.weights)
            weights = self.op.read(given)
            if not isinstance(given, Image):
                weights = self.op.placed(weights, self.view_grids[number])
            c_view.weights = weights._handle

    def _c_options(
        self,
        ndim: int,
        like: Grid | ImageLike | None = None,
        spacing: PerAxis | None = None,
        dtype: DTypeLike | None = None,
        blend: float | None = None,
        fill: float = 0.0,
        content: bool = False,
        content_sigma: float | None = None,
        equalise: bool = False,
        voxel_size: PerAxis | None = None,
    ) -> Any:
        steps = () if spacing is None else xyz("spacing", spacing, ndim)
        sides = () if voxel_size is None else xyz("voxel_size", voxel_size, ndim)
        if content_sigma is not None and not content:
            raise ValueError("content_sigma needs content=True")
        return struct(
            "vxk_fusion_opts",
            type=0 if dtype is None else pixel_type(dtype),
            grid=ffi.NULL if like is None else self.op.keep(grid_of(like)._desc()),
            spacing=[positive("spacing", step) for step in steps],
            voxel_size=[positive("voxel_size", side) for side in sides],
            blend_width=zero_as_off("blend", blend),
            fill=fill,
            by_content=content,
            equalise=equalise,
            content_sigma=positive("content_sigma", content_sigma),
        )

    def _share(self, number: int, part: Box | None = None) -> Any:
        share = struct("vxk_fusion_share")
        check(lib.vxk_fusion_get_share(self._handle, number, _c_part(part), share))
        return share

    def box_of_view(self, number: int, part: Box) -> Box | None:
        """What `part` of the grid reads of the view, at the level that it reads; or None."""
        share = self._share(number, part)
        ndim = len(self.view_grids[number].shape)
        return _box(share.start, share.size, ndim) if share.size[0] else None

    def transform_of(self, number: int) -> Floats:
        """From the fused world, which `voxel_size` may have stretched."""
        share = self._share(number)
        return matrix_of(share.transform)

    def surveyed_views(self) -> list[FusionView]:
        """The views with the gains, offsets and weights that the options ask for."""
        if self._options.get("content") or self._options.get("equalise"):
            schedule = Schedule(self, None, None)
            check(lib.vxk_fusion_survey(self.op.ctx, self._handle, schedule.opts))
        surveyed = []
        for number, view in enumerate(self._views):
            share, weights = self._share(number), None
            if share.weights:
                handle = ffi.gc(lib.vxk_image_retain(share.weights), lib.vxk_image_release)
                held = Image._adopt(handle, 3, None)
                weights = Image(np.array(held)).with_grid(held.grid)
            surveyed.append(replace(view, gain=share.gain, offset=share.offset, weights=weights))
        return surveyed

    def result(self, volume: Any, plan: BlockPlan | None) -> Fused:
        shares = [self._share(number) for number in range(len(self._views))]
        gains, offsets = (tuple(s.gain for s in shares), tuple(s.offset for s in shares))
        levels = tuple(share.level for share in shares)
        bins = tuple(
            tuple(share.bin)[: len(grid.shape)][::-1]
            for share, grid in zip(shares, self.view_grids, strict=True)
        )
        return Fused(volume, self.grid, self.dtype, gains, offsets, levels, bins, plan)

    def run(
        self,
        output: Target | None,
        blocks: Blocks | None,
        progress: Progress | None,
        part: Box | None = None,
    ) -> Fused:
        schedule, code = Schedule(self, blocks, progress), pixel_type(self.dtype)
        grid = self.grid if part is None else Grid([s.stop - s.start for s in part])
        if any(_may_overlap(source, output) for source in self._given):
            raise ValueError("the output is one of the views, or overlaps it; give another")
        if output is None and not schedule.plan_only:
            self.op.output(grid, code)
            output = self.op.result
        sink = self.sink(output, grid, code, schedule.plan_only)
        if schedule.plan_only and sink.write:  # Files and arrays take boxes too.
            sink.write_box = self.op.keep(callback("vxk_write_box_fn", lambda *_: lib.VXK_OK))
        # Without options, C keeps on the device what is there already.
        in_memory = output is not None and all(map(_is_in_memory, [output, *self._given]))
        is_whole = in_memory and blocks is None and progress is None
        opts = ffi.NULL if is_whole else schedule.opts
        check(lib.vxk_fuse(self.op.ctx, sink, self._handle, _c_part(part), opts, schedule.c_plan))
        return self.result(None if schedule.plan_only else output, schedule.plan())


def fuse(
    views: Sequence[Any],
    transforms: Sequence[TransformLike] | None = None,
    *,
    output: Target | None = None,
    like: Grid | ImageLike | None = None,
    spacing: PerAxis | None = None,
    dtype: DTypeLike | None = None,
    blend: float | None = None,
    fill: float = 0.0,
    content: bool = False,
    content_sigma: float | None = None,
    equalise: bool = False,
    voxel_size: PerAxis | None = None,
    blocks: Blocks | None = None,
    progress: Progress | None = None,
    context: Context | None = None,
) -> Fused:
    """The weighted mean of overlapping views, each interpolated once, with blended seams.

    A view is the name of a file, an image, an array that can be sliced, or a `FusionView`. Its
    transform takes the fused world to its own, as `align_views` and `read_view_transforms` give
    them. Without transforms, the views lie where their grids say. NaN and infinity mean no data.

    `output` is the name of a file, or an array or image to fill; by default it is a new Image. Only
    the box of each view that a block needs is read, so neither end has to fit in memory.

    The grid is `like`, or else lies around all views at their finest spacing; `spacing` covers it
    with other voxels. On a coarser grid, views are averaged first. `dtype` is that of the views,
    or float32 if they differ or get other gains. `fill` is for where no view has data.

    A view's weight rises over `blend` of its finest voxels from each face (40); 0 gives the plain
    mean. `content` favours the views with more detail, on a scale of `content_sigma` voxels (20).
    `equalise` matches each view's gain and offset to the first's, by their overlaps.

    `voxel_size` is the first view's true spacing, if it lacks its own, as `align_views` got it.
    """
    with Fusion(
        as_views(views),
        transforms,
        context,
        like=like,
        spacing=spacing,
        dtype=dtype,
        blend=blend,
        fill=fill,
        content=content,
        content_sigma=content_sigma,
        equalise=equalise,
        voxel_size=voxel_size,
    ) as fusion:
        return fusion.run(output, blocks, progress)
