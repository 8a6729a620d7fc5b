"""Filters, detection and registration over Dask arrays and Zarr stores.

Tasks use the default context of the process that runs them, so each worker opens one. Give a
worker its GPU by starting it with VXK_DEVICE or CUDA_VISIBLE_DEVICES.
"""

import inspect
import itertools
import math
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, TypeAlias

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from . import _detect, _filters
from ._calls import PerAxis, check, choice, expect, is_instance_of, positive, struct, xyz
from ._detect import Peaks
from ._dtypes import held_dtype
from ._files import read_image
from ._filters import Mode, Units
from ._grid import Grid, check_rank
from ._image import Image, ImageLike
from ._native import ffi, lib
from ._operation import with_geometry
from ._register import Registration, register

__all__ = ["detect", "dog", "gaussian", "register_pairs"]

Volume: TypeAlias = Any
"""A Dask array, a Zarr array, the path of one, or anything that dask.array.from_array takes."""

_Index: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class _Tiling:
    """Cores that tile a volume, each in a block with its halo."""

    edges: tuple[tuple[int, ...], ...]
    halo: tuple[int, ...]
    wrap: bool

    def core(self, index: _Index) -> tuple[slice, ...]:
        return tuple(slice(e[i], e[i + 1]) for e, i in zip(self.edges, index, strict=True))

    def span(self, axis: int, i: int) -> slice:
        edges, halo = self.edges[axis], self.halo[axis]
        start, stop = edges[i] - halo, edges[i + 1] + halo
        return slice(start, stop) if self.wrap else slice(max(start, 0), min(stop, edges[-1]))

    def block(self, index: _Index) -> tuple[slice, ...]:
        return tuple(self.span(axis, i) for axis, i in enumerate(index))

    def core_in_block(self, index: _Index) -> tuple[slice, ...]:
        pairs = zip(self.core(index), self.block(index), strict=True)
        return tuple(slice(core.start - b.start, core.stop - b.start) for core, b in pairs)

    def block_chunks(self) -> tuple[tuple[int, ...], ...]:
        spans = ([self.span(a, i) for i in range(len(e) - 1)] for a, e in enumerate(self.edges))
        return tuple(tuple(span.stop - span.start for span in axis) for axis in spans)


def _open(volume: Volume, chunks: Any) -> tuple[Any, Any]:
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


def _tile(array: Any, halo: Iterable[int], wrap: bool) -> _Tiling:
    edges = tuple((0, *itertools.accumulate(sizes)) for sizes in array.chunks)
    return _Tiling(edges, tuple(halo), wrap)


def _map(label: str, function: Any, *arrays: Any, chunks: tuple[Any, ...], dtype: Any) -> Any:
    """map_blocks, under a name that tells in the dashboard what the tasks do."""
    name = f"voxkern-{label}-{dask.base.tokenize(function, *arrays)}"
    meta = np.empty((0,) * len(chunks), dtype)
    return da.map_blocks(function, *arrays, chunks=chunks, meta=meta, name=name)


def _read_block(store: Any, tiling: _Tiling, block_id: _Index = ()) -> NDArray[Any]:
    return np.asarray(store[tiling.block(block_id)])


def _with_halos(array: Any, store: Any, halo: Iterable[int], wrap: bool) -> tuple[Any, _Tiling]:
    """An array whose chunks are the blocks. Where the volume ends, the kernel's border applies."""
    if store is not None and not wrap:
        # Each task reads its own halo, so none waits in memory for its neighbours.
        tiling = _tile(array, halo, wrap)
        read = partial(_read_block, store, tiling)
        return _map("read", read, chunks=tiling.block_chunks(), dtype=array.dtype), tiling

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


def _filter_block(
    function: Callable[[Any], Any], tiling: _Tiling, block: Any, block_id: _Index = ()
) -> Any:
    return function(block)[tiling.core_in_block(block_id)]


def _halo(ask: Callable[..., int], array: Any, opts: Any) -> tuple[int, ...]:
    """What the C function `ask` says that a filter needs round each core, in NumPy's order."""
    halo = ffi.new("int64_t[3]")
    check(ask(Grid(array.shape)._desc(lib.VXK_F32), opts, halo))
    return tuple(halo)[: array.ndim][::-1]


def _filter(
    function: Callable[..., Any], array: Any, store: Any, halo: Iterable[int], **options: Any
) -> Any:
    blocks, tiling = _with_halos(array, store, halo, wrap=options["mode"] == "wrap")
    return _map(
        function.__name__,
        partial(_filter_block, partial(function, **options), tiling),
        blocks,
        chunks=tuple(tuple(np.diff(edges).tolist()) for edges in tiling.edges),
        dtype=np.float32,
    )


def gaussian(
    volume: Volume,
    sigma: PerAxis,
    *,
    mode: Mode = "mirror",
    cval: float = 0.0,
    truncate: float = 3.0,
    chunks: Any = None,
) -> Any:
    """`voxkern.gaussian` as a lazy Dask array. `chunks` are by default the volume's own."""
    array, store = _open(volume, chunks)
    sigmas = xyz("sigma", sigma, array.ndim)
    opts = struct(
        "vxk_gaussian_opts",
        sigma=sigmas,
        border=choice("mode", mode, "vxk_border"),
        truncate=positive("truncate", truncate),
    )
    halo = _halo(lib.vxk_gaussian_halo, array, opts)
    options = {"sigma": sigmas[::-1], "mode": mode, "cval": cval, "truncate": truncate}
    return _filter(_filters.gaussian, array, store, halo, **options)


def dog(
    volume: Volume,
    sigma: PerAxis,
    *,
    ratio: float = 2**0.25,
    image_sigma: PerAxis = 0.0,
    mode: Mode = "mirror",
    cval: float = 0.0,
    chunks: Any = None,
) -> Any:
    """`voxkern.dog` as a lazy Dask array. `chunks` are by default the volume's own."""
    array, store = _open(volume, chunks)
    sigmas = xyz("sigma", sigma, array.ndim)
    opts = struct(
        "vxk_dog_opts",
        sigma=sigmas,
        ratio=positive("ratio", ratio),
        image_sigma=xyz("image_sigma", image_sigma, array.ndim),
        border=choice("mode", mode, "vxk_border"),
    )
    halo = _halo(lib.vxk_dog_halo, array, opts)
    options = {"mode": mode, "cval": cval, "ratio": ratio, "image_sigma": image_sigma}
    return _filter(_filters.dog, array, store, halo, sigma=sigmas[::-1], **options)


def _per_chunk(function: Callable[..., Any], array: Any, label: str) -> list[Any]:
    """Computes `function(chunk, index)` for every chunk, fused with the task that makes it."""

    def boxed(chunk: Any, block_id: _Index = ()) -> NDArray[Any]:
        box = np.empty((1,) * chunk.ndim, object)
        box.flat[0] = (function(chunk, block_id),)
        return box

    boxes = _map(label, boxed, array, chunks=(1,) * array.ndim, dtype=object)
    return [result for (result,) in boxes.compute().flat]


def _measure_range(array: Any) -> tuple[float, float] | None:
    """None if the volume is flat, or not all finite."""
    ranges = np.array(
        _per_chunk(lambda chunk, _: (chunk.min(), chunk.max()), array, "range"), float
    )
    low, high = float(ranges.min()), float(ranges.max())
    return (low, high) if -math.inf < low < high < math.inf else None


def _detect_block(
    tiling: _Tiling, spacing: tuple[float, ...], options: dict[str, Any], block: Any, index: _Index
) -> tuple[Peaks, float]:
    core = tiling.core_in_block(index)
    box = [s.start for s in core], [s.stop - s.start for s in core]
    opts = _detect.detect_opts(block.ndim, core=box, **options)
    peaks, support = _detect.detect_chunk(block, spacing, opts)
    start = [s.start for s in tiling.block(index)]
    return replace(peaks, position=peaks.position + start, voxel=peaks.voxel + start), support


def _join(parts: list[Peaks], grid: Grid) -> Peaks:
    names = ("position", "voxel", "value", "bright", "converged")
    columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    # As the whole volume gives them: by voxel, and a bright peak before a dark one.
    order = np.lexsort((~columns["bright"], *columns["voxel"].T[::-1]))
    columns = {name: column[order] for name, column in columns.items()}
    return Peaks(**columns, world=grid.to_world(columns["position"]), range=parts[0].range)


def detect(
    volume: Volume,
    sigma: PerAxis | None = None,
    threshold: float = 0.008,
    *,
    find: Literal["bright", "dark", "both"] = "bright",
    range: tuple[float, float] | None = None,
    image_sigma: PerAxis = 0.5,
    fit: bool = True,
    mode: Literal["mirror", "reflect", "nearest", "constant"] = "mirror",
    cval: float = 0.0,
    units: Units = "voxels",
    grid: Grid | None = None,
    chunks: Any = None,
) -> Peaks:
    """The peaks that `voxkern.detect` finds in the whole volume. It computes them at once.

    Without a `range`, a first pass over the volume measures it; if hot pixels, a filler or the like
    turn out to set it, the volume streams through this process to be searched without them. `grid`
    places the volume in the world, and is by default an image's own. `chunks` are by default the
    volume's own.
    """
    volume = with_geometry(volume)
    own_grid = volume.grid if isinstance(volume, Image) else None
    array, store = _open(volume, chunks)
    grid = (own_grid or Grid(array.shape)) if grid is None else expect("grid", grid, Grid)
    if grid.shape != array.shape:
        raise ValueError(f"the grid has shape {grid.shape}, but the volume has {array.shape}")
    choice("find", find, "vxk_peak_kind")
    if choice("mode", mode, "vxk_border") == choice("mode", "wrap", "vxk_border"):
        raise ValueError("chunks cannot be searched with mode 'wrap'; use another mode")
    halo = _detect.detect_halo(grid, sigma, image_sigma, units, fit)
    options: dict[str, Any] = {
        "sigma": sigma,
        "threshold": threshold,
        "find": find,
        "image_sigma": image_sigma,
        "fit": fit,
        "mode": mode,
        "cval": cval,
        "units": units,
    }
    low, high = (0, 0) if range is None else _detect.intensity_range(range)
    given = low != high and math.isfinite(low) and math.isfinite(high)
    chunk_range = (low, high) if given else _measure_range(array)
    if chunk_range:
        blocks, tiling = _with_halos(array, store, halo, wrap=False)
        search = partial(_detect_block, tiling, grid.spacing, {**options, "range": chunk_range})
        parts, supports = zip(*_per_chunk(search, blocks, "detect"), strict=True)
        if given or sum(supports) > 0:
            return _join(list(parts), grid)
    # The extremes do not serve as the range, and choosing a better one takes the whole volume.
    opts = _detect.detect_opts(array.ndim, range=None, **options)
    return _detect.detect_in_slabs(array, grid, opts)


def _register_pair(fixed: Any, moving: Any, **options: Any) -> Registration:
    def load(source: Any) -> Any:
        return read_image(source) if isinstance(source, str | os.PathLike) else source

    masks = {name: load(options.pop(name, None)) for name in ("fixed_mask", "moving_mask")}
    return register(load(fixed), load(moving), **masks, **options)


def register_pairs(pairs: Iterable[tuple[ImageLike, ImageLike]], **options: Any) -> list[Any]:
    """A Delayed `Registration` for each (fixed, moving), with the options of `voxkern.register`.

    An image or mask may also be a Dask array, a Delayed, or a path, which the worker reads.
    With `client.compute`, each pair has a future of its own, so one failure spoils no other.
    """
    inspect.signature(register).bind(None, None, **options)  # A misspelt option fails here.
    task = dask.delayed(_register_pair)
    return [task(fixed, moving, **options) for fixed, moving in pairs]
