"""Counts the wrong view alignments that voxkern trusts, and the right ones that it doubts.

Each seeded case renders a few noisy views of beads, in one of several situations. A view is wrong
if it is placed over a pixel from the truth, as a root mean square over the view. With --points
nothing is rendered: the beads' positions get noise instead, which is twenty times faster.
"""

import argparse
import warnings
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.transform import Rotation

import voxkern

Array: TypeAlias = NDArray[Any]
SIZE = 128  # Pixels. All lengths are in pixels until the views get their unit.


@dataclass(frozen=True)
class Situation:
    views: int = 3
    beads: tuple[int, int] = (100, 400)  # The range of their number in one view's volume.
    counts: float = 600  # At a bead's peak, over a background of 100.
    layout: str = "random"
    overlap: tuple[float, float] | None = None  # For tiles: the range of the share that they share.
    specimen: float = 0  # Its brightness, over a bead's.
    hot_pixels: int = 0
    zoom: float = 1  # Of the blur.
    stretch: float = 0.01
    fault: str = ""


SITUATIONS = {
    "ordinary": Situation(),
    "sparse": Situation(beads=(12, 40)),
    "dense": Situation(beads=(1000, 3000)),
    "faint": Situation(counts=40),
    "wide beads": Situation(beads=(40, 100), zoom=2.5),
    "stretched": Situation(stretch=0.06),
    "bright specimen": Situation(specimen=30),
    "hot pixels": Situation(hot_pixels=200),
    "tiles": Situation(beads=(300, 900), overlap=(0.15, 0.4), stretch=0.003),
    "slivers": Situation(beads=(200, 600), overlap=(0.05, 0.15), stretch=0.003),
    "declared mirror": Situation(fault="declared mirror"),
    "mirror": Situation(fault="mirror"),
    "unrelated": Situation(beads=(12, 1500), fault="unrelated"),
    "unrelated specimens": Situation(specimen=30, hot_pixels=200, fault="unrelated"),
    "lattice": Situation(layout="lattice"),
    "coplanar": Situation(beads=(30, 120), layout="plane"),
    "no calibration": Situation(fault="calibration"),
}


def apply(matrix: Array, points: Array) -> Array:
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])


def make_beads(s: Situation, count: int, rng: np.random.Generator) -> Array:
    """They fill more than any view sees."""
    low, high = np.full(3, -0.4 * SIZE), np.array([s.views if s.overlap else 1.4, 1.4, 1.4]) * SIZE
    if s.layout == "lattice":
        steps = rng.uniform(14, 24, 3) if rng.random() < 0.5 else np.full(3, rng.uniform(14, 24))
        axes = [np.arange(*span) for span in zip(low, high, steps, strict=True)]
        nodes = np.stack(np.meshgrid(*axes), -1).reshape(-1, 3)
        return np.asarray(nodes + rng.normal(0, 0.05, nodes.shape))
    if s.layout == "plane":
        flat = rng.uniform(-0.9 * SIZE, 0.9 * SIZE, (3 * count, 3)) * (1, 1, 0)
        return np.asarray(Rotation.from_quat(rng.normal(size=4)).apply(flat) + SIZE / 2)
    return rng.uniform(low, high, (int(count * np.prod((high - low) / SIZE)), 3))


def make_truths(s: Situation, rng: np.random.Generator) -> list[Array]:
    truths, middle = [np.eye(4) for _ in range(s.views)], np.full(3, SIZE / 2)
    pitch = SIZE * (1 - rng.uniform(*s.overlap)) if s.overlap else 0
    for index, truth in enumerate(truths[1:], 1):
        degrees = rng.normal(0, 1, 3) + (0, 0 if s.overlap else rng.uniform(0, 360), 0)
        turn = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
        truth[:3, :3] = turn * (1 + rng.uniform(-s.stretch, s.stretch, 3))
        if "mirror" in s.fault and index == 1:
            truth[rng.integers(3), :3] *= -1
        seen_middle = middle + (index * pitch, 0, 0)
        truth[:3, 3] = middle - truth[:3, :3] @ seen_middle + rng.uniform(-4, 4, 3)
    return truths


def gaussian_psf() -> Array:
    z, y, x = np.ogrid[-25:26, -25:26, -25:26]
    return np.asarray(np.exp(-((z / 5) ** 2 + (y / 1.3) ** 2 + (x / 1.3) ** 2) / 2))


def draw_beads(
    points: Array, psf: Array, step: int, s: Situation, rng: np.random.Generator
) -> Array:
    reach = np.ceil(s.zoom * np.array([16 / step, 5, 5])).astype(int)
    patch = np.mgrid[tuple(slice(-r, r + 1) for r in reach)].reshape(3, -1)
    scale, shape = np.array([[step], [1], [1]]), (SIZE // step, SIZE, SIZE)
    light = np.zeros(shape)
    for point in points[:, ::-1, None]:
        voxels = np.rint(point / scale).astype(int) + patch
        voxels = voxels[:, ((voxels >= 0) & (voxels < np.array(shape)[:, None])).all(0)]
        places = (voxels * scale - point) / s.zoom + np.array(psf.shape)[:, None] // 2
        light[tuple(voxels)] += rng.uniform(0.6, 1.4) * ndimage.map_coordinates(
            psf, places, order=1
        )
    return light


def draw_specimen(truth: Array, texture: Array, step: int) -> Array:
    """A textured ball, which dims with depth in the view."""
    voxels = np.mgrid[: SIZE // step, :SIZE, :SIZE].reshape(3, -1)[::-1].T * (1, 1, step)
    places = apply(np.linalg.inv(truth), voxels)
    inside = np.linalg.norm(places - SIZE / 2, axis=1) < 0.3 * SIZE
    light = np.zeros(len(voxels))
    light[inside] = ndimage.map_coordinates(texture, places[inside].T / 3, order=1)
    dimmed = (light * np.exp(-voxels[:, 2] / SIZE)).reshape(-1, SIZE, SIZE)
    return np.asarray(ndimage.gaussian_filter(dimmed, (4 / step, 1.3, 1.3)))


def run_case(s: Situation, seed: int, psf: Array | None) -> tuple[float, list[str]]:
    """Returns the worst placed view's error, and the doubts."""
    rng = np.random.default_rng(seed)
    count = int(np.exp(rng.uniform(*np.log(s.beads))))
    step, unit = int(rng.integers(2, 5)), 10 ** rng.uniform(-4, 0)
    beads, truths = make_beads(s, count, rng), make_truths(s, rng)
    texture = 4 * rng.random((SIZE // 3 + 1,) * 3) ** 3
    hot = rng.integers(0, SIZE, (2, s.hot_pixels))
    spacing = np.array([step, 1, 1]) * unit
    views = []
    for index, truth in enumerate(truths):
        if s.fault == "unrelated":
            beads, texture = make_beads(s, count, rng), 4 * rng.random(texture.shape) ** 3
        seen = apply(truth, beads[rng.random(len(beads)) < 0.8])
        seen = seen[((seen > -2) & (seen < SIZE + 1)).all(1)]
        points = rng.permutation(np.vstack([seen, rng.uniform(0, SIZE, (len(seen) // 8, 3))]))
        if psf is None:
            found = (points + rng.normal(0, (0.1, 0.1, 0.4), points.shape)) * unit
            view = voxkern.BeadView(voxkern.Grid((SIZE // step, SIZE, SIZE), spacing), beads=found)
        else:
            light = draw_beads(points, psf, step, s, rng)
            if s.specimen:
                light += s.specimen * draw_specimen(truth, texture, step)
            light[:, hot[0], hot[1]] += np.linspace(0.1, 10, s.hot_pixels)
            pixels = rng.poisson(100 + s.counts * light).clip(0, 65535).astype("u2")
            view = voxkern.BeadView(voxkern.Image(pixels, spacing))
        if s.fault == "calibration":
            view = replace(view, spacing=unit)
        views.append(replace(view, mirrored=s.fault == "declared mirror" and index == 1))

    result = voxkern.align_views(views)
    errors, places = [0.0], rng.uniform(0, SIZE, (200, 3))
    for transform, truth in zip(result.transforms[1:], truths[1:], strict=True):
        if transform is not None:
            missed = apply(transform, apply(np.linalg.inv(truth), places) * unit) / unit - places
            errors.append(np.inf if s.fault == "unrelated" else np.sqrt((missed**2).sum(1).mean()))
    return max(errors), [doubt for view in result.views for doubt in view.doubts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("situations", nargs="*", default=list(SITUATIONS))
    parser.add_argument("--seeds", type=int, default=20, help="for each situation")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument(
        "--psf", help="a point spread function, sampled at one pixel along all axes"
    )
    parser.add_argument("--points", action="store_true")
    args = parser.parse_args()
    psf = np.array(voxkern.read_image(args.psf), float) if args.psf else gaussian_psf()
    warnings.simplefilter("ignore", voxkern.VoxkernWarning)

    print("| situation | trusted | of them wrong | median error | worst | doubted | doubts |")
    print("|---|---|---|---|---|---|---|")
    for name in args.situations:
        seeds = range(args.first_seed, args.first_seed + args.seeds)
        cases = [run_case(SITUATIONS[name], seed, None if args.points else psf) for seed in seeds]
        trusted = np.array([error for error, doubts in cases if not doubts])
        errors = f"{np.median(trusted):.2f} | {trusted.max():.2f}" if len(trusted) else " | "
        reasons = Counter(doubt for _, doubts in cases for doubt in set(doubts))
        listed = ", ".join(f"{doubt} {count}" for doubt, count in reasons.most_common())
        counts = f"{len(trusted)} | {(trusted > 1).sum()} | {errors} | {len(cases) - len(trusted)}"
        print(f"| {name} | {counts} | {listed} |", flush=True)


if __name__ == "__main__":
    main()
