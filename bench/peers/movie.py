"""MotionCor's and RELION's method, in CuPy or NumPy: whole frames, then 5 x 5 patches, each against
the sum of the rest, and RELION's polynomial. It keeps only the low frequencies, batches its
transforms over the frames, and builds phases from their two axes. Like voxkern it applies a gain,
repairs hot pixels, and interpolates once with cubic splines.

The movie has the same motion and dose as voxkern's, but a scene of its own.
"""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import Array, Job, Output, Peer, arrays, shape_of

PATCHES, B_FACTOR, MOST_ROUNDS, SETTLED = 5, 150, 10, 0.02


def terms(x: Array, y: Array) -> list[Array]:
    return [1 + 0 * x, x, x * x, y, y * y, x * y]


def factors(shifts: Array, local: Array, t: int) -> Array:
    """Of the six terms, for x and for y."""
    return local @ [t, t * t, t**3] + np.outer(shifts[t], np.eye(6)[0])


def field(of: Array, side: int, sign: int, xp: Any) -> Array:
    """Each pixel's row and column, plus or minus its shift."""
    x = xp.arange(side, dtype="f4")
    u, v = x / side - 0.5, (x / side - 0.5)[:, None]
    places = xp.empty((2, side, side), "f4")
    for place, own, c in zip(places, (x[:, None], x), (sign * of[::-1]).tolist(), strict=True):
        xp.add(
            (c[0] + c[1] * u + c[2] * u * u + c[5] * u * v) + own, c[3] * v + c[4] * v * v, place
        )
    return places


@functools.lru_cache(maxsize=1)
def simulate(side: int, on_gpu: bool, shifts: tuple[float, ...], local: tuple[float, ...]) -> Array:
    xp, ndimage = arrays(on_gpu)
    motion = np.reshape(shifts, (-1, 2)), np.reshape(local, (2, 6, 3))
    random = xp.random.RandomState(1)
    scene = ndimage.gaussian_filter(random.standard_normal((side, side)).astype("f4"), 2)
    scene = 1 + scene * (0.08 / float(scene.std()))
    movie = xp.empty((len(motion[0]), side, side), "u1")
    for t, frame in enumerate(movie):
        places = field(factors(*motion, t), side, 1, xp)
        frame[:] = random.poisson(ndimage.map_coordinates(scene, places, order=1, mode="mirror"))
    return movie


def correct(movie: Array, gain: Array, xp: Any) -> Array:
    frames = movie * gain
    total = frames.sum(0)
    rows, columns = xp.nonzero(total > total.mean() + 6 * total.std())
    frames[:, rows, columns] = frames[:, rows, (columns + 2) % movie.shape[2]]
    return frames


def align(cuts: Array, start: Array, xp: Any) -> Array:
    """The shifts of the frames, as x and y, measured on a quarter of their frequencies."""
    count, side, half = len(cuts), cuts.shape[1], cuts.shape[1] // 4
    taper = xp.minimum(
        1, (side / 2 - abs(xp.arange(side, dtype="f4") - (side - 1) / 2)) * 10 / side
    )
    whole = xp.fft.rfft2((cuts - cuts.mean((1, 2), keepdims=True)) * (taper * taper[:, None]))
    spectra = xp.concatenate([whole[:, :half, : half + 1], whole[:, -half:, : half + 1]], 1)
    del whole
    kx, ky = xp.arange(half + 1, dtype="f4") / side, xp.fft.fftfreq(2 * half, 2).astype("f4")
    weight = xp.exp(-B_FACTOR * (kx**2 + ky[:, None] ** 2) / 2)
    reach, every = min(half // 2, 50), xp.arange(count)
    near = xp.arange(-reach, reach + 1)
    shifts = step = xp.asarray(start, "f4")
    for _ in range(MOST_ROUNDS):
        spectra *= xp.exp(-2j * np.pi * step[:, 0, None] * kx)[:, None, :]
        spectra *= xp.exp(-2j * np.pi * step[:, 1, None] * ky)[:, :, None]
        maps = xp.fft.irfft2((spectra.sum(0) - spectra) * spectra.conj() * weight)
        window = maps[:, near[:, None], near].reshape(count, -1)
        y, x = (place - reach for place in xp.divmod(window.argmax(1), len(near)))
        top, offsets = maps[every, y, x], []
        for place, dx, dy in ((x, 1, 0), (y, 0, 1)):
            before, after = maps[every, y - dy, x - dx], maps[every, y + dy, x + dx]
            offsets.append(place + (before - after) / (2 * (before - 2 * top + after)))
        step = (xp.stack(offsets, 1) * (side / (2 * half) * (count - 1) / count)).astype("f4")
        shifts = shifts + step
        if float(abs(step).max()) < SETTLED:
            break
    return (shifts - shifts[0]).get() if hasattr(shifts, "get") else shifts - shifts[0]


def find_local(frames: Array, shifts: Array, xp: Any) -> Array:
    count, side = frames.shape[:2]
    size, whole = side // 4, np.round(shifts).astype(int)
    margin = abs(whole).max()
    corners = np.linspace(margin, side - size - margin, PATCHES).astype(int)
    t = np.arange(count)[:, None] ** np.arange(1, 4)
    rows, tracks = [], []
    for top in corners:
        for left in corners:
            cuts = [
                f[top - y :, left - x :][:size, :size]
                for f, (x, y) in zip(frames, whole, strict=True)
            ]
            track = align(xp.stack(cuts), shifts - whole, xp) + whole - shifts
            row = np.kron(terms(*(np.array([left, top]) + size / 2) / side - 0.5), t)
            rows.append(row - row.mean(0))
            tracks.append(track - track.mean(0))
    return np.linalg.lstsq(np.vstack(rows), np.vstack(tracks), rcond=None)[0].T.reshape(2, 6, 3)


def add_up(frames: Array, shifts: Array, local: Array, dose: float, on_gpu: bool) -> list[Array]:
    xp, ndimage = arrays(on_gpu)
    side = frames.shape[1]
    total, weighted, squares = xp.zeros_like(frames[0]), 0, 0
    if dose:
        k = xp.hypot(xp.fft.rfftfreq(side), xp.fft.fftfreq(side)[:, None]).astype("f4") + 1e-9
        rate = -dose / (2 * (0.245 * k**-1.665 + 2.81))
    for t, frame in enumerate(frames):
        places = field(factors(shifts, local, t), side, -1, xp)
        coefficients = ndimage.spline_filter(frame, output=np.float32, mode="reflect")
        aligned = ndimage.map_coordinates(coefficients, places, mode="reflect", prefilter=False)
        total += aligned
        if dose:
            weight = xp.exp(rate * (t + 1))
            weighted += weight * xp.fft.rfft2(aligned)
            squares += weight * weight
    return [total, xp.fft.irfft2(weighted / xp.sqrt(squares))] if dose else [total]


def distance(ours: Output, theirs: Any) -> float:
    """From the true motion, which voxkern's own check has held it to."""
    truth = np.reshape(ours["shifts"], (-1, 2)), np.reshape(ours["local"], (2, 6, 3))
    basis = np.reshape(terms(*np.meshgrid(*[np.linspace(-0.45, 0.45, 9)] * 2)), (6, -1))
    times = range(len(truth[0]))
    error = np.array(
        [(factors(theirs[0], theirs[1], t) - factors(*truth, t)) @ basis for t in times]
    )
    return float(np.sqrt(((error - error.mean(0)) ** 2).sum(1).mean()))


def peers(name: str, on_gpu: bool) -> Iterator[Peer]:
    def prepare(ours: Output) -> Job:
        xp, side = arrays(on_gpu)[0], shape_of(name)[0]
        movie = simulate(side, on_gpu, tuple(ours["shifts"]), tuple(np.ravel(ours["local"])))
        gain = xp.ones((side, side), "f4")

        def run() -> Any:
            frames = correct(movie, gain, xp)
            shifts = align(frames, np.zeros((len(frames), 2)), xp)
            local = find_local(frames, shifts, xp)
            return shifts, local, add_up(frames, shifts, local, "dose" in name, on_gpu)

        return Job(run, distance)

    yield Peer("CuPy" if on_gpu else "NumPy", 0.3, prepare)
