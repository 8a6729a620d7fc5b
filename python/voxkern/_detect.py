"""Finding beads and spots."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ._calls import PerAxis, Progress, check, choice, created, positive, struct, xyz, zero_as_off
from ._context import Context
from ._filters import Mode, Units, block_opts
from ._grid import Floats, Grid
from ._image import ImageLike, dense_array, pixel_type
from ._native import ffi, lib
from ._operation import Operation

_FIELDS = {
    "position": "3f8",
    "world": "3f8",
    "voxel": "3i4",
    "value": "f4",
    "kind": "i4",
    "fit": "i4",
}
_PEAK = np.dtype(
    {
        "names": list(_FIELDS),
        "formats": list(_FIELDS.values()),
        "offsets": [ffi.offsetof("vxk_peak", name) for name in _FIELDS],
        "itemsize": ffi.sizeof("vxk_peak"),
    }
)


@dataclass(frozen=True, eq=False)
class Peaks:
    """A row for each peak, sorted by `voxel`. `np.asarray(peaks)` gives the positions."""

    position: Floats
    """In voxels, in NumPy's axis order."""
    voxel: NDArray[np.int64]
    """The index at which the fit ended."""
    world: Floats
    """x, y, z in LPS millimetres."""
    value: NDArray[np.float32]
    """Of the difference of Gaussians: positive for a bright blob."""
    bright: NDArray[np.bool_]
    """True for a bright blob, and false for a dark one."""
    converged: NDArray[np.bool_]
    """False if the fit failed or was skipped, and the peak is on its voxel."""
    range: tuple[float, float]
    """The intensities that were scaled to 0 and 1."""

    def __len__(self) -> int:
        return len(self.value)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.position, dtype)


def _scale_opts(
    ndim: int, sigma: PerAxis | None, image_sigma: PerAxis, units: str, fit: bool
) -> Any:
    """The options that decide how far a peak's evidence reaches."""
    sigmas = [] if sigma is None else list(xyz("sigma", sigma, ndim))
    for in_plane in sigmas[:2]:
        positive("sigma", in_plane)
    return struct(
        "vxk_detect_opts",
        sigma=sigmas,
        image_sigma=[zero_as_off("image_sigma", s) for s in xyz("image_sigma", image_sigma, ndim)],
        units=choice("units", units, "vxk_units"),
        skip_fit=not fit,
    )


def detect_halo(
    grid: Grid, sigma: PerAxis | None, image_sigma: PerAxis, units: Units, fit: bool
) -> tuple[int, ...]:
    ndim, halo = len(grid.shape), ffi.new("int64_t[3]")
    opts = _scale_opts(ndim, sigma, image_sigma, units, fit)
    check(lib.vxk_detect_halo(grid._desc(lib.VXK_F32), opts, halo))
    return tuple(halo)[:ndim][::-1]


def intensity_range(values: Any) -> tuple[float, float]:
    if np.shape(values) != (2,):
        raise ValueError(f"range is {values}; give a low and a high intensity")
    return float(values[0]), float(values[1])


def detect_opts(
    ndim: int,
    *,
    sigma: PerAxis | None,
    threshold: float,
    find: str = "bright",
    range: tuple[float, float] | None = None,
    image_sigma: PerAxis = 0.5,
    fit: bool = True,
    mode: str = "mirror",
    cval: float = 0.0,
    units: str = "voxels",
    core: tuple[Sequence[int], Sequence[int]] | None = None,
) -> Any:
    opts = _scale_opts(ndim, sigma, image_sigma, units, fit)
    opts.threshold = threshold or sys.float_info.min
    opts.find = choice("find", find, "vxk_peak_kind")
    opts.border, opts.border_value = choice("mode", mode, "vxk_border"), cval
    if range is not None:
        opts.range = intensity_range(range)
    if core is not None:
        opts.core_start = [int(n) for n in xyz("core", core[0], ndim)]
        opts.core_size = [int(positive("core", n)) for n in xyz("core", core[1], ndim)]
    return opts


def _unpack(found: Any, ndim: int) -> Peaks:
    rows = np.empty(found.count, _PEAK)
    ffi.memmove(rows, found.peaks, rows.nbytes)
    return Peaks(
        position=rows["position"][:, ndim - 1 :: -1].copy(),
        voxel=rows["voxel"][:, ndim - 1 :: -1].astype(np.int64),
        world=rows["world"].copy(),
        value=rows["value"].copy(),
        bright=rows["kind"] == lib.VXK_PEAK_BRIGHT,
        converged=rows["fit"] == lib.VXK_FIT_CONVERGED,
        range=(found.range[0], found.range[1]),
    )


def _search(ctx: Any, src: Any, opts: Any, memory: int | None, progress: Progress | None) -> Any:
    user = ffi.new_handle(progress)

    def run(peaks: Any) -> Any:
        if memory is None and progress is None:
            return lib.vxk_detect(ctx, src, opts, peaks)
        source, blocks = struct("vxk_source", image=src), block_opts(memory, user)
        return lib.vxk_detect_blocks(ctx, source, opts, blocks, peaks, ffi.NULL)

    return created("vxk_peaks **", lib.vxk_peaks_release, run)


def detect_chunk(block: Any, spacing: tuple[float, ...], opts: Any) -> tuple[Peaks, float]:
    """The peaks in a chunk's core, and their range support, which detect.h explains."""
    with Operation(None) as op:
        image = op.read(block)
        placed = op.placed(image, Grid(image.shape, spacing))
        found = _search(op.ctx, placed._handle, opts, None, None)
        return _unpack(found, image.ndim), lib.vxk_peaks_range_support(found)


def detect_in_slabs(volume: Any, grid: Grid, opts: Any) -> Peaks:
    """Searches an array that is read, or computed, a few slices at a time."""
    dtype = dense_array(np.empty((1, 1), volume.dtype)).dtype
    stack = volume if volume.ndim == 3 else volume[None]
    raised: list[BaseException] = []

    def read(user: Any, first: int, count: int, pixels: Any, size: int) -> int:
        slab = np.frombuffer(ffi.buffer(pixels, size), dtype).reshape(count, *stack.shape[1:])
        slab[...] = stack[first : first + count]
        return int(lib.VXK_OK)

    def keep(kind: type, error: BaseException, traceback: object) -> None:
        raised.append(error)

    def run(peaks: Any) -> Any:
        status = lib.vxk_detect_blocks(op.ctx, source, opts, ffi.NULL, peaks, ffi.NULL)
        if raised:
            raise raised[0]
        return status

    reader = ffi.callback("vxk_read_slab_fn", read, lib.VXK_ERR_IO, keep)
    source = struct("vxk_source", read=reader, desc=grid._desc(pixel_type(dtype))[0])
    with Operation(None) as op:
        return _unpack(created("vxk_peaks **", lib.vxk_peaks_release, run), volume.ndim)


def detect(
    image: ImageLike,
    sigma: PerAxis | None = None,
    threshold: float = 0.008,
    *,
    find: Literal["bright", "dark", "both"] = "bright",
    range: tuple[float, float] | None = None,
    image_sigma: PerAxis = 0.5,
    fit: bool = True,
    mode: Mode = "mirror",
    cval: float = 0.0,
    units: Units = "voxels",
    core: tuple[Sequence[int], Sequence[int]] | None = None,
    memory: int | None = None,
    progress: Progress | None = None,
    context: Context | None = None,
) -> Peaks:
    """The peaks of a difference of Gaussians, placed between voxels, with Fiji's defaults.

    `sigma` is 1.8 voxels unless given, and may be 0 along z. `threshold` applies after `range` is
    scaled to 0 and 1. By default that is the image's own, less any hot pixels, filler or bright
    blobs that would hide the beads. `core` is the start and shape of the only box to report.
    """
    with Operation(context) as op:
        src = op.read(image)
        opts = detect_opts(
            src.ndim,
            sigma=sigma,
            threshold=threshold,
            find=find,
            range=range,
            image_sigma=image_sigma,
            fit=fit,
            mode=mode,
            cval=cval,
            units=units,
            core=core,
        )
        return _unpack(_search(op.ctx, src._handle, opts, memory, progress), src.ndim)
