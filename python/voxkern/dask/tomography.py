"""CT reconstruction, with a task for each slab of slices."""

import os
from dataclasses import astuple, replace
from typing import Any

import dask
import numpy as np

from .. import _calls
from .._conebeam import raw_ct
from .._conebeam.preprocess import Repairs
from .._conebeam.raw_ct import Reconstruction
from .._grid import Grid
from .stores import new_zarr, path_of_new_zarr

_SLAB_SLICES = 32
_CHUNK_SIDE = 512


def _survey(raw: Any, options: dict[str, Any]) -> tuple[Reconstruction, list[str]]:
    with _calls.gathered_warnings() as warnings:
        return raw_ct.survey_scan(raw, **options), warnings


def _reconstruct_slab(
    raw: Any, options: dict[str, Any], grid: Grid, store: Any, slices: slice
) -> tuple[Repairs, list[str]]:
    """It writes whole chunks of its own, so running it again after a worker's death is harmless."""
    shape = (slices.stop - slices.start, *grid.shape[1:])
    part = Grid(shape, grid.spacing, grid.to_world((slices.start, 0, 0)), grid.direction)
    slab = np.empty(shape, np.float32)
    with _calls.gathered_warnings() as warnings:
        repairs = raw_ct.reconstruct(raw, slab, like=part, **options).repairs
    store[slices] = slab
    return repairs, warnings


def _settled(options: dict[str, Any], survey: Reconstruction) -> dict[str, Any]:
    """The options under which every slab takes the survey's findings, and seeks none itself."""
    settled = {k: v for k, v in options.items() if k not in ("across", "shape", "spacing", "like")}
    settled.update(drift=survey.drift, keep_drift=survey.drift is None, trust_angles=True)
    if survey.axis.mismatch is not None:
        settled["axis"] = survey.axis.column
    return settled


def _run_slabs(
    raw: Any, options: dict[str, Any], grid: Grid, store: Any, slab: int
) -> tuple[Repairs, list[str]]:
    if tuple(store.shape) != grid.shape or not np.can_cast(np.float32, store.dtype):
        raise ValueError(
            f"output is {store.dtype} of shape {store.shape}; the volume is float32 of {grid.shape}"
        )
    depth = (store.shards or store.chunks)[0]
    slab = max(slab // depth, 1) * depth
    shared = [dask.delayed(value, traverse=False) for value in (raw, options, grid, store)]
    tasks = [
        dask.delayed(_reconstruct_slab)(*shared, slice(first, min(first + slab, grid.shape[0])))
        for first in range(0, grid.shape[0], slab)
    ]
    results = dask.compute(*tasks)
    totals = np.sum([astuple(repairs) for repairs, _ in results], 0).tolist()
    # The slabs would all say much the same. The one that lost most pixels may have more to say.
    worst = max(results, key=lambda result: astuple(result[0])[::-1])
    return Repairs(*totals), [*results[len(results) // 2][1], *worst[1]]


def _check_method(options: dict[str, Any]) -> None:
    method = options.get("method", "fdk")
    joining = [name for name in ("scan", "sdd", "like") if options.get(name) is not None]
    joining += [name for name in ("tilt", "spacing", "shape") if np.any(options.get(name, 0))]
    joining += sorted({"start", "weights"} & (options.get("solver") or {}).keys())
    if not options.get("across", True):
        joining.append("across=False")
    if method == "tv" or (method != "fdk" and joining):
        cause = f"{method} with {joining[0]}" if joining else method
        raise ValueError(f"the slabs of {cause} may depend on each other; use method='fdk'")


def reconstruct(
    raw: Any, output: Any, *, slab: int | None = None, **options: Any
) -> Reconstruction:
    """`voxkern.reconstruct`, with a task for each `slab` of slices (32). It waits for them.

    One task surveys the scan, so all slabs share its axis and drift. The slices lie across the
    axis, unless `like` is given. With parallel rays a task reads only its own rows; with a cone,
    all of them. The method is FDK, or for parallel rays on the default grid also SART or CGLS.

    `raw` is the path of HDF5 or Zarr, or a Zarr array. `output` is a Zarr array, or the path of a
    new OME-Zarr. Every worker must reach both.
    """
    _check_method(options)
    if unsent := {"context", "more_contexts", "progress"} & options.keys():
        raise ValueError(f"{min(unsent)} cannot be sent to workers, which use their own devices")
    slab = int(_calls.positive("slab", slab)) or _SLAB_SLICES
    path = path_of_new_zarr(output)
    if isinstance(raw, str | os.PathLike):
        raw = os.path.abspath(raw)
    if options.get("like") is None:
        options.setdefault("across", True)

    inputs = (dask.delayed(value, traverse=False) for value in (raw, options))
    survey: Reconstruction
    survey, found = dask.delayed(_survey)(*inputs).compute()
    for line in found:
        _calls.warn(line)
    work = raw, _settled(options, survey), survey.grid
    if path:
        depth, *sides = survey.grid.shape
        chunks = (min(slab, depth), *(min(_CHUNK_SIDE, n) for n in sides))
        with new_zarr(path, survey.grid, chunks, np.float32) as store:
            repairs, later = _run_slabs(*work, store, slab)
    else:
        repairs, later = _run_slabs(*work, output, slab)
    for line in dict.fromkeys(later):
        if line not in found:
            _calls.warn(line)
    return replace(survey, volume=output, repairs=repairs)
