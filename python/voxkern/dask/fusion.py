"""Fusion of views, with a task for each chunk of the result."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from .._fusion import Box, Fused, Fusion, FusionView, as_views
from .._grid import Grid, TransformLike
from .._image import Image
from .._operation import with_geometry
from ..stream.blocks import Blocks
from .stores import new_zarr, path_of_new_zarr
from .tiling import open_volume

_CHUNK_SIDES = {2: 2048, 3: 256}


@dataclass(frozen=True)
class _Window:
    """A whole view, of which only the box that one task needs is here."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    box: Box
    pixels: NDArray[Any]

    def __getitem__(self, box: Box) -> NDArray[Any]:
        pairs = zip(box, self.box, strict=True)
        return self.pixels[tuple(slice(b.start - at.start, b.stop - at.start) for b, at in pairs)]


@dataclass(frozen=True)
class _Parcel:
    """What tasks need of a view. An Image cannot be sent, so its weights go as an array."""

    view: FusionView
    transform: Any
    weights: tuple[NDArray[Any], Grid] | None

    def opened(self, box: Box, pixels: NDArray[Any] | None) -> FusionView:
        view = self.view
        if pixels is not None and view.grid:
            view = replace(view, source=_Window(view.grid.shape, pixels.dtype, box, pixels))
        if self.weights:
            view = replace(view, weights=Image(self.weights[0]).with_grid(self.weights[1]))
        return view


def _fuse_chunk(
    options: dict[str, Any], part: Box, pieces: list[tuple[_Parcel, Box, Any]]
) -> NDArray[Any]:
    shape = tuple(s.stop - s.start for s in part)
    chunk = np.full(shape, options["fill"], options["dtype"])
    if pieces:
        views = [parcel.opened(box, pixels) for parcel, box, pixels in pieces]
        with Fusion(
            views, [parcel.transform for parcel, _, _ in pieces], None, **options
        ) as fusion:
            # As one block, so that each file is read once.
            fusion.run(chunk, Blocks(core_shape=shape), None, part)
    return chunk


def _reachable(view: FusionView) -> FusionView:
    """With a source that workers read themselves, or else a Dask array."""
    source = with_geometry(view.source)
    if isinstance(source, str | os.PathLike):
        return replace(view, source=os.path.abspath(source))
    array, store = open_volume(source, None)
    grid = view.grid or (source.grid if isinstance(source, Image) else Grid(array.shape))
    return replace(view, source=array if store is None else store, grid=grid)


def _parcel(view: FusionView, transform: TransformLike) -> Any:
    weights = (np.array(view.weights), view.weights.grid) if view.weights is not None else None
    source = None if isinstance(view.source, da.Array) else view.source
    bare = replace(view, source=source, weights=None)
    return dask.delayed(_Parcel(bare, transform, weights), traverse=False)


def _cut(source: Any, box: Box) -> Any:
    """A box of a Dask array, as one task that shares the array's own. Workers read any other."""
    if not isinstance(source, da.Array):
        return None
    return source[box].rechunk(-1).to_delayed(optimize_graph=False).item()


def _lazy_volume(fusion: Fusion, options: dict[str, Any], chunks: Any) -> Any:
    views, grid, dtype = fusion.surveyed_views(), fusion.grid, fusion.dtype
    parcels = [_parcel(view, fusion.transform_of(number)) for number, view in enumerate(views)]
    settled = {"like": grid, "dtype": dtype, "blend": options.get("blend")}
    shared = dask.delayed({**settled, "fill": options.get("fill", 0)}, traverse=False)
    sizes = da.core.normalize_chunks(chunks, grid.shape, dtype=dtype)
    edges = [(0, *itertools.accumulate(along)) for along in sizes]
    blocks = np.empty([len(along) for along in sizes], object)
    for index in np.ndindex(blocks.shape):
        part = tuple(slice(e[i], e[i + 1]) for e, i in zip(edges, index, strict=True))
        pieces = [
            (parcel, box, _cut(view.source, box))
            for number, (view, parcel) in enumerate(zip(views, parcels, strict=True))
            if (box := fusion.box_of_view(number, part))
        ]
        task = dask.delayed(_fuse_chunk)(shared, part, pieces)
        blocks[index] = da.from_delayed(task, [s.stop - s.start for s in part], dtype)
    return da.block(blocks.tolist())


def fuse(
    views: Sequence[Any],
    transforms: Sequence[TransformLike] | None = None,
    *,
    output: Any = None,
    chunks: Any = None,
    **options: Any,
) -> Fused:
    """`voxkern.fuse`, with a task for each chunk (256 voxels wide; 2048 in 2-D) and the same bits.

    A view may also be a Dask array. Each task reads only its own box of each view, so every worker
    must reach the files; Zarr, HDF5 and uncompressed TIFF are read without waste.

    Without an `output`, the result's `volume` is a lazy Dask array. Otherwise this waits, and fills
    a Zarr array, or a new OME-Zarr at that path. For `content` and `equalise`, the calling process
    first reads each view once, on its own device.
    """
    if unsent := {"context", "blocks", "progress"} & options.keys():
        raise ValueError(f"{min(unsent)} cannot be sent to workers, which use their own devices")
    path = path_of_new_zarr(output)
    reachable = [_reachable(view) for view in as_views(views)]
    with Fusion(reachable, transforms, None, **options) as fusion:
        grid, dtype = fusion.grid, fusion.dtype
        if output is not None and not path:
            if tuple(output.shape) != grid.shape or not np.can_cast(dtype, output.dtype):
                raise ValueError(
                    f"output is {output.dtype} of shape {output.shape}; "
                    f"the volume is {dtype} of {grid.shape}"
                )
            if chunks is not None:
                raise ValueError("the tasks follow the chunks of `output`; leave out `chunks`")
            chunks = output.shards or output.chunks
        chunks = _CHUNK_SIDES[len(grid.shape)] if chunks is None else chunks
        volume = _lazy_volume(fusion, options, chunks)
        result = fusion.result(volume if output is None else output, None)
    # Each task writes whole chunks of its own, so none needs a lock.
    if path:
        if any(len(set(along[:-1])) > 1 or along[-1] > along[0] for along in volume.chunks):
            raise ValueError(f"chunks is {chunks}; those of a Zarr must be of one size")
        with new_zarr(path, grid, volume.chunksize, dtype) as store:
            da.store(volume, store, lock=False)
    elif output is not None:
        da.store(volume, output, lock=False)
    return result
