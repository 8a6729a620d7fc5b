"""The transforms of a set of views: a folder of ITK files, or BigStitcher's XML."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._calls import Path, PerAxis, c_path, check, struct, xyz
from .._files import _desc
from .._grid import Floats, Grid, TransformLike, c_transforms, matrix_of
from .._native import ffi, lib


@dataclass(frozen=True)
class ViewFile:
    """A view whose path alone does not describe it."""

    path: Path
    """Its stem names the view's transform."""
    grid: Grid | None = None
    """By default that of the file's header. With a grid, the file need not exist."""
    frame: int = 0
    """Within the file. With `channel`, it tells apart the views of one file."""
    channel: int = 0
    """Within the file."""
    spacing: PerAxis | None = None
    """For a new project: the true voxel size as (z, y, x), if the file lacks it."""


class _ViewSet:
    """The first four arguments of each C call, and what they point into."""

    def __init__(
        self,
        path: Path,
        views: Sequence[ViewFile | Path],
        timepoint: int | None,
        project: Path | None = None,
    ) -> None:
        if isinstance(views, (str, os.PathLike)):
            raise TypeError(f"views is {views!r}; pass a list of views")
        files = [view if isinstance(view, ViewFile) else ViewFile(view) for view in views]
        self._paths = [c_path(file.path) for file in files]
        self._project = ffi.NULL if project is None else c_path(project)
        array = ffi.new("vxk_view_file[]", len(files))
        for entry, file, name in zip(array, files, self._paths, strict=True):
            desc = _desc(file.path if file.grid is None else file.grid)
            entry.path, entry.desc = name, desc[0]
            entry.frame, entry.channel = file.frame, file.channel
            if file.spacing is not None:
                entry.spacing = xyz("spacing", file.spacing, 3)
        opts = struct(
            "vxk_view_files_opts",
            timepoint_chosen=timepoint is not None,
            timepoint=timepoint or 0,
            project=self._project,
        )
        self.arguments: tuple[Any, ...] = c_path(path), array, len(files), opts


def read_view_transforms(
    path: Path,
    views: Sequence[ViewFile | Path],
    *,
    timepoint: int | None = None,
    allow_unplaced: bool = False,
) -> list[Floats | None]:
    """Each view's 4x4 matrix, from a folder of STEM.tfm or from BigStitcher's .xml.

    It takes a common world to the view's own; from XML, that is the first view's world. A view that
    has none raises DataError, or with `allow_unplaced` gets None.
    """
    described = _ViewSet(path, views, timepoint)
    transforms = ffi.new("vxk_transform[]", len(views))
    placed = ffi.new("int32_t[]", [1] * len(views))
    flags = placed if allow_unplaced else ffi.NULL
    check(lib.vxk_read_view_transforms(*described.arguments, transforms, flags))
    return [matrix_of(t) if has else None for t, has in zip(transforms, placed, strict=True)]


def read_view_spacings(
    path: Path, views: Sequence[ViewFile | Path], *, timepoint: int | None = None
) -> list[tuple[float, ...] | None]:
    """The voxel size that BigStitcher's .xml gives each view, as (z, y, x) in mm, or None."""
    described, spacings = _ViewSet(path, views, timepoint), np.empty((len(views), 3))
    check(lib.vxk_read_view_spacings(*described.arguments, ffi.from_buffer("double[]", spacings)))
    return [tuple(row[::-1].tolist()) if row.any() else None for row in spacings]


def write_view_transforms(
    path: Path,
    views: Sequence[ViewFile | Path],
    transforms: Sequence[TransformLike | None],
    *,
    project: Path | None = None,
    timepoint: int | None = None,
) -> None:
    """Writes a folder of STEM.tfm, or BigStitcher's .xml: a new one, or a copy of `project`.

    A view whose transform is None loses any earlier file, and XML lists it as missing.
    """
    described = _ViewSet(path, views, timepoint, project)
    if len(transforms) != len(views):
        raise ValueError(f"there are {len(views)} views, but {len(transforms)} transforms")
    matrices = c_transforms([np.eye(4) if t is None else t for t in transforms])
    placed = [t is not None for t in transforms]
    check(lib.vxk_write_view_transforms(*described.arguments, matrices, placed))


def check_view_transforms_output(
    path: Path,
    views: Sequence[ViewFile | Path],
    *,
    project: Path | None = None,
    timepoint: int | None = None,
) -> None:
    """Raises, before long work, what `write_view_transforms` would. Creates nothing."""
    described = _ViewSet(path, views, timepoint, project)
    check(lib.vxk_check_view_transforms_output(*described.arguments))
