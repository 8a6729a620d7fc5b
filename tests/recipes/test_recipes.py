"""The README and each recipe run as written, and what they write is right by SimpleITK and NumPy.

scripts/test-recipes runs these, with VOXKERN_PREFIX set to an installed copy.
"""

import os
import re
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from pages import run_page
from scipy import ndimage

ROOT = Path(__file__).resolve().parents[2]
RAS_TO_LPS = np.array([-1, -1, 1])


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Runs a page in an empty folder, which becomes the current one."""
    home, folder = tmp_path / "home", tmp_path / "work"
    home.mkdir()
    folder.mkdir()
    (home / ".local").symlink_to(os.environ["VOXKERN_PREFIX"])
    monkeypatch.chdir(folder)
    return lambda page: run_page(ROOT / page, folder, home)


def pixels(path):
    return sitk.GetArrayFromImage(sitk.ReadImage(path)).astype(float)


def relative_error(got, want):
    return np.linalg.norm(got - want) / np.linalg.norm(want)


def landmark_error(transform):
    """The mean, in millimetres. The file has each moving point first, in RAS."""
    lines = Path("pair/landmarks.tag").read_text().split("Points =")[1].strip().splitlines()
    pairs = np.array([line.split()[:6] for line in lines], float).reshape(-1, 2, 3) * RAS_TO_LPS
    found = [transform.TransformPoint(point) for point in pairs[:, 1].tolist()]
    return np.linalg.norm(found - pairs[:, 0], axis=1).mean()


def assert_registers_the_pair(transform_path, resampled_path=None):
    transform = sitk.ReadTransform(transform_path)
    assert landmark_error(sitk.Euler3DTransform()) > 15
    assert landmark_error(transform) < 0.2  # Under a third of a voxel.
    if resampled_path:
        moving, fixed = sitk.ReadImage("pair/mr.nii.gz"), sitk.ReadImage("pair/us.nii.gz")
        want = sitk.GetArrayFromImage(sitk.Resample(moving, fixed, transform))
        assert relative_error(pixels(resampled_path), want) < 1e-4


def test_every_recipe_has_a_test():
    for page in (ROOT / "docs/recipes").glob("*.md"):
        assert f"test_{page.stem.replace('-', '_')}" in globals()


def test_readme(follow):
    follow("README.md")
    assert_registers_the_pair("python.tfm", "aligned.nii.gz")
    assert_registers_the_pair("c.tfm")


def test_ultrasound(follow):
    follow("docs/recipes/ultrasound.md")
    assert_registers_the_pair("us_to_mr.tfm", "mr_on_us.nii.gz")


def test_deformable(follow):
    follow("docs/recipes/deformable.md")
    field = sitk.ReadImage("field.nii.gz", sitk.sitkVectorFloat64)
    assert landmark_error(sitk.Euler3DTransform()) > 3
    assert landmark_error(sitk.DisplacementFieldTransform(field)) < 0.3  # Voxels are 1 mm.

    inner = (slice(4, -4),) * 3  # Nearer the faces, the waves lead out of the moving image.
    fixed, moving = pixels("pair/fixed.nii.gz"), pixels("pair/moving.nii.gz")
    before = relative_error(moving[inner], fixed[inner])
    assert relative_error(pixels("aligned.nii.gz")[inner], fixed[inner]) < before / 10
    assert np.mean((pixels("mask.nii.gz") == (fixed > moving.mean()))[inner]) > 0.95


def test_raw_ct(follow):
    printed = follow("docs/recipes/raw-ct.md")
    assert float(re.search(r"axis at column (\S+)", printed)[1]) == pytest.approx(66.75, abs=0.15)
    assert float(re.search(r"relative error (\S+)", printed)[1]) < 0.3
    # The blur hides that the truth's edges are sharper than a pixel.
    got, want = (
        ndimage.gaussian_filter(pixels(path), 1.5)
        for path in ("volume.nii.gz", "scan/truth.nii.gz")
    )
    z, _, x = np.indices(want.shape) - 63.5
    in_every_view = np.hypot(x, z) < 58
    assert relative_error(got[in_every_view], want[in_every_view]) < 0.05


def test_itk(follow):
    follow("docs/recipes/itk.md")
    blurred = sitk.SmoothingRecursiveGaussian(sitk.ReadImage("head.mha"), 3.0)
    want = sitk.Resample(blurred, sitk.Euler3DTransform((0, 0, 0), 0, 0, 0.3))
    # ITK's recursive filter only approximates a Gaussian.
    assert relative_error(pixels("turned.mha"), sitk.GetArrayFromImage(want)) < 0.005


def test_solver(follow):
    follow("docs/recipes/solver.md")
    got, want = (ndimage.gaussian_filter(pixels(path), 1.5) for path in ("volume.mha", "head.mha"))
    assert relative_error(got, want) < 0.05


def test_views(follow):
    follow("docs/recipes/views.md")
    fused = sitk.ReadImage("fused.nii.gz", sitk.sitkFloat32)
    pixel = 0.0005  # In millimetres.
    points = (pixel * np.random.default_rng(0).uniform(20, 108, (50, 3))).tolist()
    placed = []
    for name in (f"view{number}" for number in range(4)):
        found, truth = (
            sitk.ReadTransform(f"{where}/{name}.tfm") for where in ("transforms", "data")
        )
        errors = [np.subtract(found.TransformPoint(p), truth.TransformPoint(p)) for p in points]
        assert np.linalg.norm(errors, axis=1).mean() < 0.2 * pixel
        view = sitk.ReadImage(f"data/{name}.tif", sitk.sitkFloat32)
        view.SetSpacing((pixel, pixel, 3 * pixel))  # ITK does not read ImageJ's.
        placed.append(sitk.GetArrayFromImage(sitk.Resample(view, fused, truth)))
    # This far inside every view, their weights are equal.
    middle = (slice(50, -50),) * 3
    assert relative_error(pixels("fused.nii.gz")[middle], np.mean(placed, 0)[middle]) < 0.01


def global_shifts(path):
    """Of a motion file, as (y, x) for each frame."""
    table = Path(path).read_text().split("data_global_shift")[1].split("data_")[0]
    return np.array(re.findall(r"^ *\d+ +(\S+) +(\S+)$", table, re.M), float)[:, ::-1]


def test_movie(follow):
    follow("docs/recipes/movie.md")
    truth = global_shifts("data/truth.star")
    assert np.abs(truth).max() > 5
    assert np.linalg.norm(global_shifts("motion.star") - truth, axis=1).mean() < 0.25

    counts = sitk.GetArrayFromImage(sitk.ReadImage("data/movie.mrcs", imageIO="MRCImageIO"))
    frames = counts * pixels("data/gain.mrc")
    aligned = sum(ndimage.shift(*pair, order=1) for pair in zip(frames, truth, strict=True))

    def correlation(a, b):
        """Blurred, since the sum above leaves out the local motion and keeps the hot pixels."""
        inner = [ndimage.gaussian_filter(x.squeeze(), 2)[20:-20, 20:-20].ravel() for x in (a, b)]
        return np.corrcoef(inner)[0, 1]

    assert correlation(frames.sum(0), aligned) < 0.6
    assert correlation(pixels("sum.mrc"), aligned) > 0.95
    assert correlation(pixels("sum_DW.mrc"), aligned) > 0.95
