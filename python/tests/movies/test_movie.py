"""Cryo-EM movies: the order of Python's axes, and the files that cameras write."""

import struct

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import voxkern
from voxkern.errors import VoxkernError

SHAPE = (8, 128, 160)
TIMES = np.arange(SHAPE[0])
LOCAL = np.zeros((2, 6, 3))
LOCAL[0, 1, 0] = 0.2  # A shear: y moves by x.
MOTION = voxkern.MovieMotion(SHAPE, np.stack([-1.5 * TIMES, 0.1 * TIMES**2], 1), LOCAL)
PIXELS = np.mgrid[: SHAPE[1], : SHAPE[2]]
INSIDE = np.s_[..., 24:-24, 24:-24]


@pytest.fixture(scope="module")
def movie():
    return np.array(voxkern.simulate_movie(MOTION, 32, seed=1))


@pytest.fixture(scope="module")
def aligner():
    return voxkern.MovieAligner(pixel_size=1, patches=(2, 2), no_fixed_pattern=True)


def test_the_motion_file_describes_the_sum(movie, aligner, tmp_path):
    found = aligner.align(movie)
    assert not found.doubtful
    error = (found.motion.at(*PIXELS) - MOTION.at(*PIXELS))[INSIDE]
    assert np.sqrt((error**2).sum(1).mean()) < 0.25  # Without the shear it is 0.2 more.

    found.write_relion_motion(tmp_path / "motion.star")
    blocks = (tmp_path / "motion.star").read_text().split("data_")
    rows = [[line.split() for line in b.splitlines() if line.startswith(" ")] for b in blocks]
    shifts, local = np.array(rows[2], float)[:, 1:], np.array(rows[3], float)[:, 1].reshape(2, 6, 3)
    y, x = PIXELS[0] / SHAPE[1] - 0.5, PIXELS[1] / SHAPE[2] - 0.5
    total = 0
    for t, frame in enumerate(movie.astype(float)):
        field = np.tensordot(local @ [t, t**2, t**3], [1 + 0 * x, x, x * x, y, y * y, x * y], 1)
        total += ndimage.map_coordinates(frame, PIXELS - (field + shifts[t, :, None, None])[::-1])
    np.testing.assert_allclose(np.array(found.sum)[INSIDE], total[INSIDE], atol=1e-3)


def test_flipped_rows_flip_everything(movie, aligner):
    hot = movie.copy()
    hot[:, 10, 20] = 255
    gain = np.random.default_rng(0).uniform(0.8, 1.2, SHAPE[1:]).astype("f4")
    options = {"pixel_size": 1, "patches": 2, "no_fixed_pattern": True, "flip_rows": True}
    with pytest.warns(UserWarning, match="multiplies, with the orientation turn-270"):
        found = voxkern.align_movie(hot / gain, gain=np.rot90(gain), **options)
    plain = aligner.align(hot[:, ::-1])
    assert found.hot_pixels.tolist() == plain.hot_pixels.tolist() == [[SHAPE[1] - 11, 20]]
    np.testing.assert_allclose(found.motion.shifts, plain.motion.shifts, atol=0.01)


def test_files_are_aligned_one_by_one(movie, aligner, tmp_path):
    counts = np.minimum(movie // 4, 15)
    paths = [tmp_path / name for name in ("zip.tif", "missing.mrc", "times.tif", "packed.mrc")]
    tifffile.imwrite(paths[0], counts, compression="zlib", photometric="minisblack")
    tifffile.imwrite(paths[2], counts, imagej=True, metadata={"axes": "TYX"})
    header = struct.pack("<4i", *SHAPE[::-1], 101).ljust(1024, b"\0")
    paths[3].write_bytes(header + (counts[..., ::2] | counts[..., 1::2] << 4).tobytes())
    outcomes = dict(aligner.align_files(paths))
    assert list(outcomes) == paths
    assert isinstance(outcomes.pop(paths[1]), VoxkernError)
    want = np.array(aligner.align(counts).sum)
    for found in outcomes.values():
        np.testing.assert_array_equal(found.sum, want)


def test_noise_is_a_warning(aligner):
    with pytest.warns(UserWarning, match="doubtful: the frames match no better than noise"):
        assert aligner.align(np.random.default_rng(0).poisson(1, SHAPE).astype("u1")).doubtful


def test_a_table_of_shifts_warps_a_movie(movie, tmp_path):
    np.savetxt(tmp_path / "shifts.txt", MOTION.shifts[:, ::-1])
    points = voxkern.control_points(voxkern.read_shifts(tmp_path / "shifts.txt", len(movie)))
    warped = np.array(voxkern.warp_movie(movie.astype("f4"), *points))
    want = [ndimage.shift(f, s, float) for f, s in zip(movie, MOTION.shifts, strict=True)]
    np.testing.assert_allclose(warped[INSIDE], np.array(want)[INSIDE], atol=1e-3)
