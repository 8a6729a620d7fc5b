"""Scans from matrices and vectors, and FDK's steps, against exact chords through a ball."""

import pickle

import numpy as np
import pytest

import voxkern
from voxkern import Grid, Image, Scan, errors

CENTRE, RADIUS = np.array([5.0, -7.0, 2.0]), 14.0  # In ASTRA's world.
VOLUME = Grid((7, 7, 7), 1.5, (5 - 4.5, 2 - 4.5, 7 - 4.5))


def astra_vectors(count, parallel=False, feed=0.0):
    turn = np.radians(4.0) * np.arange(count)
    s, c, zero = np.sin(turn), np.cos(turn), 0 * turn
    z = feed * (turn - turn.mean()) / (2 * np.pi)
    first = [s, -c, zero] if parallel else [200 * s, -200 * c, z]
    return np.array([*first, -90 * s, 90 * c, z, 0.9 * c, 0.9 * s, zero, zero, zero, zero + 0.7]).T


def chords(vectors, rows, columns, parallel=False):
    first, middle, u, v = (vectors[:, None, None, k : k + 3] for k in (0, 3, 6, 9))
    j, i = np.indices((rows, columns))[..., None]
    pixel = middle + (i - (columns - 1) / 2) * u + (j - (rows - 1) / 2) * v
    ray = first + 0 * pixel if parallel else pixel - first
    miss = np.linalg.norm(np.cross(CENTRE - pixel, ray), axis=-1) / np.linalg.norm(ray, axis=-1)
    return (2 * np.sqrt(np.maximum(RADIUS**2 - miss**2, 0))).astype("f4")


@pytest.mark.parametrize(("parallel", "feed"), [(False, 0), (True, 0), (False, 16)])
def test_astra_vectors_reconstruct_the_ball(context, parallel, feed):
    vectors = astra_vectors(270 if feed else 90, parallel, feed)
    scan = pickle.loads(pickle.dumps(Scan.from_astra(vectors, parallel=parallel)))
    views = chords(vectors, 32, 90, parallel)
    placed = Image(views).with_grid(scan.detector(32, 90))
    assert np.abs(np.array(voxkern.fdk(placed, scan, VOLUME, window="hann")) - 1).max() < 0.02
    with pytest.raises(ValueError, match=r"pixels of 0\.9 x 0\.7"):
        voxkern.fdk(views, scan, VOLUME)


def test_matrices_give_their_scan_back():
    given = Scan([3, 200], 300, 520, in_plane_angle=4, detector_offset=(7, -2))
    assert np.allclose(Scan.from_matrices(-3 * given.matrices).matrices, given.matrices)
    pixels = Grid((2, 30, 40), (1, 0.7, 0.4), (-8, -10, 0))
    to_indices = np.linalg.inv([[0.4, 0, -8], [0, 0.7, -10], [0, 0, 1]])
    found = Scan.from_matrices(to_indices @ given.matrices, pixels)
    assert np.allclose(found.matrices, given.matrices)
    with pytest.raises(errors.UnsupportedError, match="focal lengths"):
        Scan.from_matrices(to_indices @ given.matrices)
    with pytest.raises(ValueError, match=r"shape \(3, 4\)"):
        Scan.from_matrices(given.matrices[0])


def test_an_origin_far_from_the_axis_is_named(context):
    moved = np.eye(4)
    moved[0, 3] = -25
    scan = Scan.from_matrices(Scan(np.arange(0, 360, 4.0), 200, 290).matrices @ moved)
    with pytest.warns(errors.VoxkernWarning, match="from 175 to 225 mm from the y axis"):
        voxkern.fdk(np.zeros((90, 32, 128), "f4"), scan, VOLUME)


def test_tables_are_read_or_named(tmp_path):
    path, vectors = tmp_path / "scan.txt", astra_vectors(5)
    want = Scan.from_astra(vectors).matrices
    for numbers, options in [
        (vectors, {"header": "cone_vec"}),
        (vectors, {"header": "cone_vec", "delimiter": ",", "newline": "\r\n", "fmt": "%.7f"}),
        (want.reshape(-1, 12), {"header": "from the calibration\nmatrices"}),
        (want.reshape(-1, 4), {"encoding": "utf-8-sig", "delimiter": "\t"}),
    ]:
        np.savetxt(path, numbers, **options)
        assert np.allclose(voxkern.read_scan(path).matrices, want, atol=1e-2)
    for numbers, words in [
        (vectors, "could be matrices or ASTRA's vectors"),
        (vectors[:, :6], "line 1 has 6 numbers"),
        (want.reshape(-1, 4)[:-1], "14 rows"),
    ]:
        np.savetxt(path, numbers)
        with pytest.raises(errors.FormatError, match=words):
            voxkern.read_scan(path)


def test_the_steps_make_a_filtered_back_projection(context):
    vectors = astra_vectors(60, parallel=True)
    scan = Scan.from_astra(vectors, parallel=True)
    grid = scan.detector(32, 90)
    weights, shares = voxkern.redundancy_weights(scan, grid)
    weighed = chords(vectors, 32, 90, parallel=True) * np.array(weights) * shares[:, None, None]
    filtered = voxkern.ramp_filter(Image(weighed.astype("f4")).with_grid(grid), window="hann")
    assert np.abs(np.array(voxkern.back_project(filtered, scan, VOLUME)) - 1).max() < 0.02
