"""View alignment and point matching, against the transforms that made the data."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import voxkern

GRID = voxkern.Grid((40, 80, 80), spacing=(0.002, 0.001, 0.001))


def turned(degrees):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("yx", (degrees, 2), degrees=True).as_matrix()
    matrix[:3, 3] = 0.04 - matrix[:3, :3] @ np.full(3, 0.04)
    return matrix


def moved(matrix, points):
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def beads(seed=0):
    return np.random.default_rng(seed).uniform(0.01, 0.07, (70, 3))


def pixels_of(points):
    z, y, x = (np.arange(n) * step for n, step in zip(GRID.shape, GRID.spacing, strict=True))

    def profile(axis, centres, sigma):
        return np.exp(-(((axis - centres[:, None]) / sigma) ** 2) / 2)

    profiles = profile(z, points[:, 2], 0.0025), profile(y, points[:, 1], 0.0013)
    light = np.einsum("bz,by,bx->zyx", *profiles, profile(x, points[:, 0], 0.0013), optimize=True)
    return np.random.default_rng(1).poisson(100 + 900 * light).astype("u2")


def test_match_points_gives_pairs_and_transform():
    fixed, truth = beads(), turned(100)
    match = voxkern.match_points(fixed, moved(truth, fixed)[:9:-1], model="rigid")
    assert match.doubts == ()
    assert match.pairs.tolist() == [[i, 69 - i] for i in range(10, 70)]
    np.testing.assert_allclose(match.transform, truth, atol=1e-9)

    with pytest.warns(voxkern.VoxkernWarning, match="other handedness"):
        match = voxkern.match_points(fixed, -fixed)
    assert (match.doubts, match.transform, match.pairs.shape) == (("mirrored",), None, (0, 2))
    assert len(voxkern.match_points(fixed, -fixed, mirrored=True).pairs) == 70
    with pytest.raises(ValueError, match=r"use \(n, 3\)"):
        voxkern.match_points(fixed[:, :2], fixed)


def test_files_images_and_arrays_align(tmp_path):
    truths = [np.eye(4), turned(90), turned(200)]
    stacks = [pixels_of(moved(truth, beads())) for truth in truths]
    voxkern.write_image(tmp_path / "a.tif", voxkern.Image(stacks[0], GRID.spacing))
    bare = voxkern.BeadView(stacks[2], spacing=GRID.spacing)
    fractions = []
    views = [tmp_path / "a.tif", voxkern.Image(stacks[1], GRID.spacing), bare]
    found = voxkern.align_views(views, progress=fractions.append)
    assert not found.doubtful
    assert fractions == sorted(fractions) and fractions[-1] == 1
    assert [link.views for link in found.links] == [(0, 1), (0, 2), (1, 2)]
    # The bare array's own world is its voxels. The limit is a fifth of a pixel.
    to_mm = [np.eye(4), np.eye(4), np.diag([0.001, 0.001, 0.002, 1])]
    for scale, transform, truth in zip(to_mm, found.transforms, truths, strict=True):
        assert np.abs(moved(scale @ transform - truth, beads())).max() < 2e-4


def test_an_unplaced_view_is_named_and_has_no_transform(tmp_path):
    clouds = beads(), beads(5), moved(turned(45), beads())
    views = [voxkern.BeadView(GRID, beads=c, name=n) for c, n in zip(clouds, "abc", strict=True)]
    with pytest.warns(voxkern.VoxkernWarning, match="b is not placed"):
        found = voxkern.align_views(views)
    assert found.doubtful and found.views[1].doubts == ("no_match",)

    files = [voxkern.ViewFile(tmp_path / f"{name}.tif", GRID) for name in "abc"]
    for path in (tmp_path / "folder", tmp_path / "project.xml"):
        voxkern.check_view_transforms_output(path, files)
        voxkern.write_view_transforms(path, files, found.transforms)
        with pytest.raises(voxkern.DataError, match=r"b\.tif has no transform"):
            voxkern.read_view_transforms(path, files)
        again = voxkern.read_view_transforms(path, files, allow_unplaced=True)
        assert again[1] is None
        np.testing.assert_allclose(again[2], turned(45), atol=1e-7)
    np.testing.assert_allclose(voxkern.read_view_spacings(path, files), [GRID.spacing] * 3)


def test_a_callback_can_cancel():
    def stop(fraction):
        raise KeyError("stop")

    with pytest.raises(KeyError):
        voxkern.align_views([pixels_of(beads())] * 2, progress=stop)
