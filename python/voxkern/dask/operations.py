"""The operations that run on each block, or on each pair of images."""

import inspect
import math
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import dask
import numpy as np
from numpy.typing import NDArray

from .. import _detect, _filters
from .._calls import PerAxis, check, choice, expect, xyz
from .._detect import Peaks
from .._files import read_image
from .._filters import Mode, Units
from .._grid import Grid
from .._image import Image, ImageLike
from .._native import ffi, lib
from .._operation import with_geometry
from .._register import Registration, register
from .tiling import Index, Tiling, Volume, map_named, open_volume, with_halos


def _filter_block(
    function: Callable[[Any], Any], tiling: Tiling, block: Any, block_id: Index = ()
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
    blocks, tiling = with_halos(array, store, halo, wrap=options["mode"] == "wrap")
    return map_named(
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
    array, store = open_volume(volume, chunks)
    sigmas = xyz("sigma", sigma, array.ndim)
    opts = _filters.gaussian_opts(array.ndim, sigma, mode, cval, truncate, "voxels")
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
    array, store = open_volume(volume, chunks)
    sigmas = xyz("sigma", sigma, array.ndim)
    opts = _filters.dog_opts(array.ndim, sigma, ratio, image_sigma, mode, cval, "voxels")
    halo = _halo(lib.vxk_dog_halo, array, opts)
    options = {"mode": mode, "cval": cval, "ratio": ratio, "image_sigma": image_sigma}
    return _filter(_filters.dog, array, store, halo, sigma=sigmas[::-1], **options)


def _per_chunk(function: Callable[..., Any], array: Any, label: str) -> list[Any]:
    """Computes `function(chunk, index)` for every chunk, fused with the task that makes it."""

    def boxed(chunk: Any, block_id: Index = ()) -> NDArray[Any]:
        box = np.empty((1,) * chunk.ndim, object)
        box.flat[0] = (function(chunk, block_id),)
        return box

    boxes = map_named(label, boxed, array, chunks=(1,) * array.ndim, dtype=object)
    return [result for (result,) in boxes.compute().flat]


def _measure_range(array: Any) -> tuple[float, float] | None:
    """None if the volume is flat, or not all finite."""
    ranges = np.array(
        _per_chunk(lambda chunk, _: (chunk.min(), chunk.max()), array, "range"), float
    )
    low, high = float(ranges.min()), float(ranges.max())
    return (low, high) if -math.inf < low < high < math.inf else None


def _detect_block(
    tiling: Tiling, spacing: tuple[float, ...], options: dict[str, Any], block: Any, index: Index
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
    array, store = open_volume(volume, chunks)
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
        blocks, tiling = with_halos(array, store, halo, wrap=False)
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
