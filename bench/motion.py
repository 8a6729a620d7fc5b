"""The accuracy of motion correction, on a series that is simulated from each volume given.

Frames have 64 x 64 x 36 voxels of 3.4 mm and Rician noise. The object drifts by 0.3 mm and 0.3
degrees a frame along each axis, and jumps by 11 mm and 12 degrees for one frame.
"""

import sys
import time

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.transform import Rotation

import voxkern

Floats = NDArray[np.float64]
SHAPE, SPACING, FRAMES, NOISE, JUMP = (36, 64, 64), 3.4, 12, 0.02, (8, -5, 6, 10, -6, 4)
MARGIN = 8  # Of zeros, so that the volume's faces are blurred like any other edge.


def simulate(path: str) -> tuple[voxkern.Series, list[Floats], Floats]:
    """The series, the true transforms, and the points inside the object. The middle is at 0."""
    random, volume = np.random.default_rng(0), voxkern.read_image(path)
    steps = np.array(volume.grid.spacing)
    pixels = ndimage.gaussian_filter(np.pad(np.array(volume, float), MARGIN), 0.4 * SPACING / steps)
    spline, middle = ndimage.spline_filter(pixels), (np.array(pixels.shape) - 1) / 2
    grid = voxkern.Grid(SHAPE, SPACING, -SPACING * (np.array(SHAPE[::-1]) - 1) / 2)
    points = grid.to_world(np.indices(SHAPE).reshape(3, -1).T)
    poses = np.cumsum([np.zeros(6), *random.normal(0, 0.3, (FRAMES - 1, 6))], axis=0)
    poses[FRAMES // 2] += JUMP
    frames, truths = [], []
    for pose in poses:
        truth = np.eye(4)
        truth[:3, :3] = Rotation.from_rotvec(pose[3:], degrees=True).as_matrix()
        truth[:3, 3] = pose[:3]
        indices = ((points - pose[:3]) @ truth[:3, :3])[:, ::-1] / steps + middle
        clean = ndimage.map_coordinates(spline, indices.T, prefilter=False).reshape(SHAPE)
        real, imaginary = random.normal(0, NOISE * np.percentile(clean, 99), (2, *SHAPE))
        frames.append(np.hypot(clean + real, imaginary).astype(np.float32))
        truths.append(truth)
    inside = frames[0].ravel() > 0.3 * np.percentile(frames[0], 99)
    return voxkern.Series(frames, grid=grid), truths, points[inside]


def mean_distance(found: Floats, truth: Floats, points: Floats) -> float:
    difference = (found - truth)[:3]
    return float(np.linalg.norm(points @ difference[:, :3].T + difference[:, 3], axis=1).mean())


def main() -> None:
    for path in sys.argv[1:]:
        series, truths, points = simulate(path)
        for metric in ("ncc", "orientation"):
            start = time.perf_counter()
            motions = voxkern.correct_motion(series, metric=metric)[1]
            seconds = (time.perf_counter() - start) / FRAMES
            pairs = zip(motions[1:], truths[1:], strict=True)
            errors = [mean_distance(motion.transform, truth, points) for motion, truth in pairs]
            print(
                f"{path}, {metric}: mean error {np.mean(errors):.2f} mm, worst frame "
                f"{max(errors):.2f} mm, {seconds:.3f} s a frame"
            )


if __name__ == "__main__":
    main()
