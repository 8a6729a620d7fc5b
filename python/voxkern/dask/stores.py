"""New OME-Zarr stores, whose chunks the tasks write."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import DTypeLike

from .._grid import Grid


def path_of_new_zarr(output: object) -> Path | None:
    """Checks, before long work, an output that is a path. None for any other."""
    if not isinstance(output, str | os.PathLike):
        return None
    path = Path(output).absolute()
    if path.exists():
        raise FileExistsError(f"{path} exists; remove it, or give another name")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {path.parent}")
    return path


def _axis_names(grid: Grid) -> list[str]:
    return list("zyx"[-len(grid.shape) :])


def _ome_metadata(grid: Grid) -> dict[str, Any]:
    translation = (grid.direction @ grid.origin).tolist()
    placement = [
        {"type": "scale", "scale": list(grid.spacing)},
        {"type": "translation", "translation": translation},
    ]
    axes = [{"name": name, "type": "space", "unit": "millimeter"} for name in _axis_names(grid)]
    datasets = [{"path": "0", "coordinateTransformations": placement}]
    return {"ome": {"version": "0.5", "multiscales": [{"axes": axes, "datasets": datasets}]}}


@contextmanager
def new_zarr(path: Path, grid: Grid, chunks: tuple[int, ...], dtype: DTypeLike) -> Iterator[Any]:
    """The array of an OME-Zarr that appears at `path` whole or not at all."""
    import zarr

    folder = Path(tempfile.mkdtemp(prefix=f".{path.name}.", dir=path.parent))
    try:
        group = zarr.open_group(folder / path.name, mode="w-", attributes=_ome_metadata(grid))
        yield group.create_array(
            "0", shape=grid.shape, chunks=chunks, dtype=dtype, dimension_names=_axis_names(grid)
        )
        (folder / path.name).rename(path)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
