"""Aligning cryo-EM movies."""

import os
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._calls import (
    Path,
    Progress,
    c_path,
    check,
    created,
    positive,
    struct,
    text,
    warn,
    xyz,
)
from ._context import Context, handle_or_null
from ._files import read_image, read_options
from ._grid import Floats, Grid
from ._image import Image, ImageLike, image_handle
from ._native import ffi, lib
from ._operation import Operation, Output
from .errors import VoxkernError

Orientation: TypeAlias = Literal[
    "find",
    "as-stored",
    "flip-x",
    "flip-y",
    "turn-90",
    "turn-180",
    "turn-270",
    "transpose",
    "antitranspose",
]
GainUse: TypeAlias = Literal["find", "multiplies", "divides"]

_GAIN_USES = ["find", "multiplies", "divides"]


def _orientations() -> list[str]:
    codes = sorted(ffi.typeof("vxk_orientation").elements)
    return [text(lib.vxk_orientation_name(code)) for code in codes]


def _code(parameter: str, name: str | None, names: list[str]) -> int:
    if name is not None and name not in names:
        raise ValueError(f"{parameter} is {name!r}; use one of {', '.join(names)}")
    return names.index(name or "find")


def _shift_table(shifts: ArrayLike) -> Floats:
    """In C's order, with x first."""
    table = np.asarray(shifts, np.float64)
    if table.ndim != 2 or table.shape[1] != 2:
        raise ValueError(f"shifts has shape {table.shape}; give a row of y and x for each frame")
    return np.ascontiguousarray(table[:, ::-1])


def _copied(numbers: Any, count: int, dtype: type) -> NDArray[Any]:
    return np.array(ffi.unpack(numbers, count) if count else [], dtype)


@dataclass(frozen=True, eq=False)
class MovieMotion:
    """RELION's model of motion: aligned[y, x] = frame[y - sy, x - sx], in unbinned pixels."""

    shape: tuple[int, ...]
    """The movie's frames, height and width."""
    shifts: Floats = field(repr=False)
    """Of each whole frame, as (frames, 2), with y before x."""
    local: Floats = field(default_factory=lambda: np.zeros((2, 6, 3)), repr=False)
    """For y and for x, the factors of 1, X, X^2, Y, Y^2 and X Y, times t, t^2 and t^3. There
    X = x / width - 0.5, Y = y / height - 0.5, and t counts the frames from 0."""

    def at(self, y: ArrayLike, x: ArrayLike) -> Floats:
        """The whole shifts of these pixels, as (frames, 2, ...), with y before x."""
        v, u = np.broadcast_arrays(np.divide(y, self.shape[1]), np.divide(x, self.shape[2]))
        u, v = u - 0.5, v - 0.5
        powers = np.arange(self.shape[0])[:, None] ** np.arange(1.0, 4)
        factors = np.einsum("ain,tn->tai", self.local, powers)
        factors[..., 0] += self.shifts
        return np.tensordot(factors, np.array([1 + 0 * u, u, u * u, v, v * v, u * v]), 1)

    def _to_c(self, op: Operation) -> Any:
        table = _shift_table(self.shifts)
        if len(self.shape) != 3 or len(table) != self.shape[0] or np.shape(self.local) != (2, 6, 3):
            raise ValueError(
                f"the motion has {len(table)} shifts and a local model of shape "
                f"{np.shape(self.local)}; a movie of {self.shape} needs one a frame, and (2, 6, 3)"
            )
        shifts = op.keep(ffi.from_buffer("double[]", table))
        return {
            "size": self.shape[::-1],
            "shifts": shifts,
            "local": np.flip(self.local, 0).tolist(),
        }


@dataclass(frozen=True, eq=False)
class MovieAlignment:
    """What `align_movie` made. Check `doubt`."""

    sum: Image
    """Of the aligned frames, in float32."""
    weighted_sum: Image | None
    """The dose-weighted sum, if a dose was given."""
    motion: MovieMotion
    """Exactly what was applied."""
    doubt: str | None
    """Why the alignment should not be trusted, or None if it should."""
    error: float
    """The root mean square error that noise is expected to leave in the motion, in pixels."""
    has_local: bool
    """False if local motion was not asked for, or the patches disagree."""
    patches: tuple[int, int]
    """Those that were measured, along y and x."""
    patches_agreeing: int
    """How many of them follow `motion`."""
    frames_used: NDArray[np.bool_] = field(repr=False)
    """False for a frame that was left out, as blank or not finite."""
    hot_pixels: NDArray[np.int32] = field(repr=False)
    """The y and x of each that was found and repaired."""
    gain_use: str | None
    """As applied: "multiplies" or "divides"; None without a gain."""
    gain_orientation: str | None
    """As applied; None without a gain."""
    dark_orientation: str | None
    """As applied; None without a dark."""
    flip_rows: bool
    """Whether the order of the rows was reversed."""
    pixel_size: float | None
    """Of the movie, in angstroms, if it is known."""
    binning: float
    """Of the sums."""
    dose: float | None
    """Electrons per square angstrom per frame, if given."""
    kilovolts: float
    """Of the microscope."""

    @property
    def doubtful(self) -> bool:
        """Whether there is a `doubt`."""
        return self.doubt is not None

    def write_relion_motion(
        self,
        path: Path,
        *,
        movie_path: Path | None = None,
        gain_path: Path | None = None,
        pre_exposure: float = 0,
    ) -> None:
        """Writes RELION's STAR file. With the two paths, RELION can go back to the frames."""
        with Operation(None) as op:
            places = np.ascontiguousarray(self.hot_pixels[:, ::-1], np.int32)
            result = struct(
                "vxk_movie_result",
                motion=self.motion._to_c(op),
                hot_pixels=op.keep(ffi.from_buffer("int32_t[]", places)),
                hot_pixel_count=len(places),
                has_local=self.has_local,
                flip_rows=self.flip_rows,
                gain_use=_code("gain_use", self.gain_use, _GAIN_USES),
                gain_orientation=_code("gain_orientation", self.gain_orientation, _orientations()),
                pixel_size=self.pixel_size or 0,
                binning=self.binning,
                dose=self.dose or 0,
                kilovolts=self.kilovolts,
            )
            opts = struct(
                "vxk_relion_motion_opts",
                movie_path=ffi.NULL if movie_path is None else op.keep(c_path(movie_path)),
                gain_path=ffi.NULL if gain_path is None else op.keep(c_path(gain_path)),
                pre_exposure=pre_exposure,
            )
            check(lib.vxk_write_relion_motion(c_path(path), result, opts))


def _alignment(result: Any, context: Context) -> MovieAlignment:
    def kept(image: Any) -> Image:
        return Image._adopt(ffi.gc(lib.vxk_image_retain(image), lib.vxk_image_release), 2, context)

    shape, names = tuple(result.motion.size)[::-1], [None, *_orientations()[1:]]
    shifts = _copied(result.motion.shifts, 2 * shape[0], np.float64).reshape(-1, 2)
    local = np.frombuffer(ffi.buffer(result.motion.local)).reshape(2, 6, 3)
    places = _copied(result.hot_pixels, 2 * result.hot_pixel_count, np.int32).reshape(-1, 2)
    return MovieAlignment(
        sum=kept(result.sum),
        weighted_sum=kept(result.weighted_sum) if result.weighted_sum else None,
        motion=MovieMotion(shape, shifts[:, ::-1].copy(), local[::-1].copy()),
        doubt=text(result.doubt) if result.doubt else None,
        error=result.error,
        has_local=bool(result.has_local),
        patches=(result.patches[1], result.patches[0]),
        patches_agreeing=result.patches_agreeing,
        frames_used=_copied(result.frames_used, shape[0], np.bool_),
        hot_pixels=places[:, ::-1].copy(),
        gain_use=_GAIN_USES[result.gain_use] if result.gain_use else None,
        gain_orientation=names[result.gain_orientation],
        dark_orientation=names[result.dark_orientation],
        flip_rows=bool(result.flip_rows),
        pixel_size=result.pixel_size or None,
        binning=result.binning,
        dose=result.dose or None,
        kilovolts=result.kilovolts,
    )


class MovieAligner:
    """The settings, references and kernels for any number of movies. Lengths are angstroms.

    - Camera: a frame is (raw - `dark`) * `gain`, each an image or a file. How they lie, and whether
      the gain divides, is found from each movie unless it is given. `flip_rows` reverses the order
      of the rows, as RELION does with TIFF movies.
    - Motion: `patches` (along y and x; 1 for global motion alone), `b_factor`, `max_shift`.
      `no_fixed_pattern` promises that there is none, so that a still specimen is not doubted.
    - Sums: `dose` in electrons per square angstrom per frame, `kilovolts`, `binning`.
    """

    def __init__(
        self,
        *,
        pixel_size: float | None = None,
        gain: ImageLike | Path | None = None,
        dark: ImageLike | Path | None = None,
        gain_orientation: Orientation = "find",
        dark_orientation: Orientation = "find",
        gain_use: GainUse = "find",
        keep_hot_pixels: bool = False,
        flip_rows: bool = False,
        patches: int | tuple[int, int] | None = None,
        b_factor: float | None = None,
        max_shift: float | None = None,
        no_fixed_pattern: bool = False,
        dose: float | None = None,
        kilovolts: float | None = None,
        binning: float | None = None,
        progress: Progress | None = None,
        context: Context | None = None,
    ) -> None:
        self._progress, self._lock = ffi.new_handle(progress), threading.Lock()
        counts = () if patches is None else xyz("patches", patches, 2)
        if any(count != int(count) for count in counts):
            raise ValueError(f"patches is {patches}; use whole numbers")
        with Operation(context) as op:
            opts = struct(
                "vxk_movie_opts",
                gain=op.optional(read_image(gain) if isinstance(gain, str | os.PathLike) else gain),
                dark=op.optional(read_image(dark) if isinstance(dark, str | os.PathLike) else dark),
                gain_orientation=_code("gain_orientation", gain_orientation, _orientations()),
                dark_orientation=_code("dark_orientation", dark_orientation, _orientations()),
                gain_use=_code("gain_use", gain_use, _GAIN_USES),
                keep_hot_pixels=keep_hot_pixels,
                flip_rows=flip_rows,
                no_fixed_pattern=no_fixed_pattern,
                pixel_size=positive("pixel_size", pixel_size),
                patches=[int(positive("patches", count)) for count in counts],
                b_factor=positive("b_factor", b_factor),
                max_shift=positive("max_shift", max_shift),
                dose=positive("dose", dose),
                kilovolts=positive("kilovolts", kilovolts),
                binning=positive("binning", binning),
                progress=lib.on_progress,
                progress_user=self._progress,
            )
            self._context = op.context
            self._handle = created(
                "vxk_movie_job **",
                lib.vxk_movie_job_release,
                lib.vxk_movie_job_create,
                op.ctx,
                opts,
            )

    def _align(self, movie: ImageLike, name: str) -> MovieAlignment:
        with self._lock, Operation(self._context) as op:
            result = struct("vxk_movie_result")
            check(lib.vxk_movie_job_run(self._handle, op.read(movie)._handle, result))
            found = _alignment(result, self._context)
        if found.doubt:
            warn(f"the alignment of {name} is doubtful: {found.doubt}")
        return found

    def align(self, movie: ImageLike | Path) -> MovieAlignment:
        """Aligns a file, or an image or array of (frames, y, x). A doubt is also a warning."""
        if isinstance(movie, str | os.PathLike):
            return self._align(read_movie(movie, context=self._context), os.fspath(movie))
        return self._align(movie, "the movie")

    def align_files(
        self, paths: Iterable[Path]
    ) -> Iterator[tuple[Path, MovieAlignment | VoxkernError]]:
        """Yields each path with its alignment, or with its error, while the next file is read."""
        with ThreadPoolExecutor(1) as reader:
            readings = ((p, reader.submit(read_movie, p, context=self._context)) for p in paths)
            upcoming = next(readings, None)
            while upcoming:
                path, reading = upcoming
                upcoming = next(readings, None)
                outcome: MovieAlignment | VoxkernError
                try:
                    outcome = self._align(reading.result(), os.fspath(path))
                except VoxkernError as error:
                    outcome = error.with_traceback(None)  # That would hold on to the movie.
                yield path, outcome


def align_movie(movie: ImageLike | Path, **options: Any) -> MovieAlignment:
    """Aligns a cryo-EM movie to its first frame and adds it up, as `voxkern align-movie` does.

    The options are those of `MovieAligner`, which is faster for several movies.
    """
    return MovieAligner(**options).align(movie)


def read_movie(path: Path, *, context: Context | None = None, **options: Any) -> Image:
    """Reads a movie as (frames, y, x), whether the file calls its frames slices or times.

    The options are those of `read_image`.
    """
    opts, home = read_options(**options), handle_or_null(context)
    return Image._adopt(image_handle(lib.vxk_read_movie, home, c_path(path), opts), 3, context)


def read_shifts(path: Path, frames: int) -> Floats:
    """Reads a table of each frame's x and y, and returns it with y before x."""
    table = np.empty((frames, 2))
    check(lib.vxk_read_shifts(c_path(path), ffi.from_buffer("double[]", table), frames))
    return table[:, ::-1].copy()


def control_points(shifts: ArrayLike) -> tuple[Floats, Floats]:
    """The `shift_y` and `shift_x` with which `warp_movie` moves each frame by its y and x."""
    table = _shift_table(shifts)
    y, x = np.empty((2, len(table) + 3, 4, 4))
    given, *points = (ffi.from_buffer("double[]", array) for array in (table, x, y))
    check(lib.vxk_shifts_to_control_points(given, len(table), *points))
    return y, x


def simulate_movie(
    motion: MovieMotion,
    electrons: float = 1,
    *,
    seed: int = 0,
    output: Output = None,
    context: Context | None = None,
) -> Image | Any:
    """Counts of ring-shaped particles on a grainy film, which `motion` aligns; uint8 by default.

    `electrons` is the mean count of a pixel in a frame.
    """
    with Operation(context, output) as op:
        truth = ffi.new("vxk_movie_motion *", motion._to_c(op))
        movie = op.output(Grid(motion.shape), lib.VXK_U8)
        check(lib.vxk_simulate_movie(op.ctx, movie, truth, electrons, seed))
    return op.result
