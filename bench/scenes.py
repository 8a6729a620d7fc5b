"""Pairs of images that are aligned as they stand, and the dirt that real files add to them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

import voxkern

Array = Any
Random = np.random.Generator
FIXED_NAMES = ("us", "ct", "fixed", "early", "avg152T1")
ALL_METRICS = ("orientation", "mi", "ncc")


@dataclass(frozen=True)
class Volume:
    """Pixels indexed [z, y, x] or [y, x], and the matrix from (x, y, z) indices to the world."""

    pixels: Array
    to_world: Array

    def image(self) -> voxkern.Image:
        steps = self.to_world[:3, : self.pixels.ndim].T[::-1]
        spacing = np.linalg.norm(steps, axis=1)
        return voxkern.Image(
            self.pixels.astype("f4"), spacing, self.to_world[:3, 3], steps / spacing[:, None]
        )

    def points(self, where: Array, count: int = 300) -> Array:
        indices = np.argwhere(where.reshape(-1, *where.shape[-2:]))[:, ::-1]
        return apply(self.to_world, np.random.default_rng(0).choice(indices, count))


@dataclass(frozen=True)
class Scene:
    fixed: Volume
    moving: Volume
    fixed_points: Array
    moving_points: Array
    wrong_beyond: float
    """The mean error at the points, in millimetres, above which a result is wrong."""
    metrics: tuple[str, ...]
    """Those that suit the pair. The others are tried too, as users will."""


def apply(matrix: Array, points: Array) -> Array:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def read_volume(path: Path) -> Volume:
    return volume_of(voxkern.read_image(path))


def volume_of(image: voxkern.Image) -> Volume:
    grid, to_world = image.grid, np.eye(4)
    to_world[:3, :3] = np.asarray(grid.direction)[::-1].T * grid.spacing[::-1]
    to_world[:3, 3] = grid.origin
    return Volume(np.array(image), to_world)


def aligned(
    pixels: tuple[Array, Array], spacing: Array, where: Array, metrics: tuple[str, ...]
) -> Scene:
    """A generated pair. It is wrong when two voxels off."""
    fixed, moving = (Volume(p, np.diag([*spacing, 1.0])) for p in pixels)
    points = fixed.points(where)
    return Scene(fixed, moving, points, points, 2 * float(np.median(spacing)), metrics)


def texture(rng: Random, shape: tuple[int, ...], sigma: float) -> Array:
    noise = ndimage.gaussian_filter(rng.normal(size=shape), sigma)
    return noise / noise.std()


def noisy(rng: Random, pixels: Array, deviation: float) -> Array:
    return pixels + rng.normal(0, deviation, pixels.shape)


def sweep(rng: Random) -> Scene:
    """The library's phantom: speckled boundaries in a cone, against flat tissue classes."""
    fixed, moving = map(volume_of, voxkern.registration_phantom(56, int(rng.integers(1000))))
    points = fixed.points(fixed.pixels > 0)
    return Scene(fixed, moving, points, points, 2 * 64 / 56, ("orientation",))


def head_tissues(rng: Random) -> Array:
    """0 air, 1 and 2 brain, 3 fluid, 4 skull."""
    z, y, x = np.mgrid[-1:1:64j, -1:1:64j, -1:1:64j]
    radius = (x / 0.62) ** 2 + (y / 0.8) ** 2 + (z / 0.7) ** 2 + 0.06 * texture(rng, x.shape, 8)
    tissues = 1 + np.digitize(texture(rng, x.shape, 2.5), (0, 1))
    return np.select([radius > 1, radius > 0.82], [0, 4], tissues)


def head_as(rng: Random, tissues: Array, values: tuple[float, ...], noise: float) -> Array:
    return noisy(rng, ndimage.gaussian_filter(np.take(values, tissues).astype(float), 0.6), noise)


def mr_head(rng: Random) -> Scene:
    """Two contrasts, with Rician noise."""
    tissues = head_tissues(rng)
    t1 = np.abs(head_as(rng, tissues, (0, 600, 400, 120, 250), 20))
    t2 = np.abs(head_as(rng, tissues, (0, 300, 450, 900, 100), 20))
    return aligned((t1, t2), (3, 3, 3), tissues > 0, ("orientation", "mi"))


def ct_head(rng: Random) -> Scene:
    """Thick slices in Hounsfield units, with a filler outside the scan circle."""
    tissues = head_tissues(rng)
    circle = np.hypot(*(np.mgrid[:64, :64] - 31.5)) < 32
    filler, shift = rng.choice([-3024, -2048, -1024]), int(rng.integers(-4, 5))
    scans = []
    for offset in (0, shift):
        scan = head_as(rng, np.roll(tissues, offset, 2), (-1000, 25, 40, 5, 1000), 6)
        scans.append(np.where(circle, np.rint((scan[::2] + scan[1::2]) / 2), filler))
    scene = aligned((scans[0], scans[1]), (3, 3, 6), tissues[::2] > 0, ALL_METRICS)
    return replace(scene, moving_points=scene.fixed_points + (3 * shift, 0, 0))


def bead_views(rng: Random) -> Scene:
    """Light-sheet views at right angles, each with coarse steps along its own axis."""
    light = np.zeros((128,) * 3, "f4")
    light[tuple(rng.integers(0, 128, (3, int(rng.integers(60, 300)))))] = rng.uniform(4e4, 2e5)
    first = rng.poisson(100 + ndimage.gaussian_filter(light, (3.6, 1.4, 1.4))[::4])
    second = rng.poisson(100 + ndimage.gaussian_filter(light, (1.4, 1.4, 3.6))[:, :, ::4])
    fixed, moving = (
        Volume(first, np.diag([0.5, 0.5, 2, 1])),
        Volume(second, np.diag([2, 0.5, 0.5, 1])),
    )
    points = fixed.points(first > 0)
    return Scene(fixed, moving, points, points, 2, ("orientation", "ncc"))


def photograph(rng: Random) -> Scene:
    """Detail at every scale, under two exposures."""
    scene = sum(sigma**0.5 * texture(rng, (256, 256), sigma) for sigma in (1.5, 4, 12, 30))
    pair = (noisy(rng, scene + 50, 0.4), noisy(rng, 20 * np.tanh(scene / 15) + 50, 0.4))
    return aligned(pair, (0.1, 0.1, 0.1), np.ones((256, 256)), ALL_METRICS)


def cells(rng: Random) -> Scene:
    """Dim blobs in a counting camera's noise, at the scale of microscopy."""
    light = 5 + 40 * ndimage.gaussian_filter((texture(rng, (300, 300), 5) > 1.2) * 1.0, 1.5)
    return aligned((rng.poisson(light), rng.poisson(light)), (2e-4,) * 3, light > 0, ALL_METRICS)


def lattice(rng: Random) -> Scene:
    """Repeats, so the search cannot tell which period is meant."""
    period = rng.uniform(12, 40)
    y, x = np.mgrid[:200, :200] * 2 * np.pi / period
    wave = 50 + 10 * np.sin(x) + 10 * np.sin(y)
    scene = aligned((noisy(rng, wave, 2), noisy(rng, wave, 2)), (1, 1, 1), wave > 0, ALL_METRICS)
    return replace(scene, moving_points=scene.fixed_points + (period, 0, 0))


def pipes(rng: Random) -> Scene:
    """Nothing fixes the turn about the axis, nor the shift along it."""
    _, y, x = np.mgrid[:48, :48, :48] - 23.5
    rings = 100 + 50 * np.tanh(3 * np.sin(np.hypot(x, y) / rng.uniform(1.5, 3)))
    scene = aligned((noisy(rng, rings, 5), noisy(rng, rings, 5)), (1, 1, 1), rings > 0, ALL_METRICS)
    return replace(scene, moving_points=scene.fixed_points + (0, 0, 8))


@cache
def real_scene(fixed_path: Path, moving_path: Path) -> Scene:
    fixed, moving, folder = read_volume(fixed_path), read_volume(moving_path), fixed_path.parent
    if (folder / "landmarks.tag").exists():
        pairs = voxkern.read_points(folder / "landmarks.tag")
        ours, theirs = pairs.partners, pairs.positions
        metrics: tuple[str, ...] = ("orientation",)
    else:
        ours = theirs = fixed.points(fixed.pixels > fixed.pixels.mean())
        metrics = ("orientation", "mi")
    for name in ("consensus.tfm", f"landmarks_to_{moving_path.name.split('.')[0]}.tfm"):
        if (folder / name).exists():
            theirs = apply(voxkern.read_transform(folder / name), theirs)
    return Scene(fixed, moving, ours, theirs, 5, metrics)


def real_paths(data: Path) -> Iterator[tuple[Path, Path]]:
    for fixed in sorted(p for name in FIXED_NAMES for p in data.glob(f"*/{name}.nii*")):
        for moving in sorted(set(fixed.parent.glob("*.nii*")) - {fixed}):
            yield fixed, moving


def makers(data: Path | None) -> dict[str, Callable[[Random], Scene]]:
    generated = (sweep, mr_head, ct_head, bead_views, photograph, cells)
    found: dict[str, Callable[[Random], Scene]] = {make.__name__: make for make in generated}
    for fixed, moving in real_paths(data) if data else ():
        name = f"{moving.parent.name}/{moving.name.split('.')[0]}"
        found[name] = partial(lambda f, m, _rng: real_scene(f, m), fixed, moving)
    return found


DIRT = ("hot voxel", "salt", "NaN specks", "NaN block", "metal", "filler", "noise", "crop")


def soiled(rng: Random, volume: Volume, dirt: str) -> Volume:
    pixels = volume.pixels.astype("f4")
    top, shape = np.abs(pixels).max(), np.array(pixels.shape)

    def block(share: float) -> tuple[slice, ...]:
        sides = np.ceil(shape * share ** (1 / len(shape))).astype(int)
        return tuple(
            slice(a, a + n) for a, n in zip(rng.integers(0, shape - sides + 1), sides, strict=True)
        )

    if dirt == "hot voxel":
        pixels[tuple(rng.integers(0, shape))] = top * rng.choice([3, 100, -100, 1e9])
    elif dirt == "salt":
        pixels[rng.random(pixels.shape) < 0.005] = 30 * top
    elif dirt == "NaN specks":
        pixels[rng.random(pixels.shape) < rng.choice([0.005, 0.03, 0.1])] = np.nan
    elif dirt == "NaN block":
        pixels[block(0.08)] = np.nan
    elif dirt == "metal":
        pixels[block(0.002)] = 20 * top * rng.uniform(0.9, 1.1)
    elif dirt == "filler":
        pixels[..., : shape[-1] // 6] = rng.choice([-9999, -3.4e38, 1e20])
    elif dirt == "noise":
        pixels += (pixels != 0) * rng.normal(0, 0.3 * pixels[pixels != 0].std(), pixels.shape)
    elif dirt == "crop":
        pixels = pixels[..., : shape[-2] * 2 // 3, :]
    return replace(volume, pixels=pixels)
