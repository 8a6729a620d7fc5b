"""Cutting a Dask array into blocks with halos."""

import itertools
import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from .._calls import is_instance_of
from .._dtypes import held_dtype
from .._grid import check_rank
from .._image import Image
from .._operation import with_geometry

Volume: TypeAlias = Any
"""A Dask array, a Zarr array, the path of one, or anything that dask.array.from_array takes."""

Index: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class Tiling:
    """Cores that tile a volume, each in a block with its halo."""

    edges: tuple[tuple[int, ...], ...]
    halo: tuple[int, ...]
    wrap: bool

    def core(self, index: Index) -> tuple[slice, ...]:
        return tuple(slice(e[i], e[i + 1]) for e, i in zip(self.edges, index, strict=True))

    def span(self, axis: int, i: int) -> slice:
        edges, halo = self.edges[axis], self.halo[axis]
        start, stop = edges[i] - halo, edges[i + 1] + halo
        return slice(start, stop) if self.wrap else slice(max(start, 0), min(stop, edges[-1]))

    def block(self, index: Index) -> tuple[slice, ...]:
        return tuple(self.span(axis, i) for axis, i in enumerate(index))

    def core_in_block(self, index: Index) -> tuple[slice, ...]:
        pairs = zip(self.core(index), self.block(index), strict=True)
        return tuple(slice(core.start - b.start, core.stop - b.start) for core, b in pairs)

    def block_chunks(self) -> tuple[tuple[int, ...], ...]:
        spans = ([self.span(a, i) for i in range(len(e) - 1)] for a, e in enumerate(self.edges))
        return tuple(tuple(span.stop - span.start for span in axis) for axis in spans)


def open_volume(volume: Volume, chunks: Any) -> tuple[Any, Any]:
    """The volume as a Dask array without empty chunks, and any Zarr array behind it."""
    if isinstance(volume, str | os.PathLike):
        import zarr

        volume = zarr.open_array(os.fspath(volume), mode="r")
    volume = with_geometry(volume)
    if isinstance(volume, Image):
        volume = np.array(volume)
    store = volume if is_instance_of(volume, "zarr", "Array") else None
    if store is not None:
        array = da.from_zarr(store, chunks=chunks)
    elif isinstance(volume, da.Array):
        array = volume if chunks is None else volume.rechunk(chunks)
    else:
        array = da.from_array(volume, chunks="auto" if chunks is None else chunks)
    if any(math.isnan(n) for n in array.shape):
        raise ValueError("the array's chunk sizes are unknown; call compute_chunk_sizes() first")
    check_rank(array.shape)
    held_dtype(array.dtype)
    return array.rechunk(tuple(tuple(filter(None, sizes)) for sizes in array.chunks)), store


def _tile(array: Any, halo: Iterable[int], wrap: bool) -> Tiling:
    edges = tuple((0, *itertools.accumulate(sizes)) for sizes in array.chunks)
    return Tiling(edges, tuple(halo), wrap)


def map_named(label: str, function: Any, *arrays: Any, chunks: tuple[Any, ...], dtype: Any) -> Any:
    """map_blocks, under a name that tells in the dashboard what the tasks do."""
    name = f"voxkern-{label}-{dask.base.tokenize(function, *arrays)}"
    meta = np.empty((0,) * len(chunks), dtype)
    return da.map_blocks(function, *arrays, chunks=chunks, meta=meta, name=name)


def _read_block(store: Any, tiling: Tiling, block_id: Index = ()) -> NDArray[Any]:
    return np.asarray(store[tiling.block(block_id)])


def with_halos(array: Any, store: Any, halo: Iterable[int], wrap: bool) -> tuple[Any, Tiling]:
    """An array whose chunks are the blocks. Where the volume ends, the kernel's border applies."""
    if store is not None and not wrap:
        # Each task reads its own halo, so none waits in memory for its neighbours.
        tiling = _tile(array, halo, wrap)
        read = partial(_read_block, store, tiling)
        return map_named("read", read, chunks=tiling.block_chunks(), dtype=array.dtype), tiling

    # Dask takes a halo from the next chunk alone.
    depths = list(halo)
    chunks = [
        (n,) if depth >= n else da.overlap.ensure_minimum_chunksize(max(depth, 1), sizes)
        for n, depth, sizes in zip(array.shape, depths, array.chunks, strict=True)
    ]
    array = array.rechunk(tuple(chunks))
    # An axis that is not cut has no neighbours, and the kernel applies its border, wrap included.
    needed = (depth if len(sizes) > 1 else 0 for depth, sizes in zip(depths, chunks, strict=True))
    tiling = _tile(array, needed, wrap)
    boundary = "periodic" if wrap else "none"
    return da.overlap.overlap(array, dict(enumerate(tiling.halo)), boundary), tiling
