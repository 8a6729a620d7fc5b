"""Against the exact projections of a Gaussian blob, off the axis."""

import pickle

import numpy as np
import pytest

import voxkern
from support import assert_close, noise

pytestmark = pytest.mark.usefixtures("context")

CENTRE, WIDTH = np.array([5.0, -3.0, 2.0]), 4.0
SID, SDD, ANGLES = 400, 600, np.arange(0, 360, 10)
SCAN = voxkern.Scan(ANGLES, SID, SDD)
VOLUME = voxkern.Grid.centred((40, 36, 44))
DETECTOR = voxkern.Grid.centred((len(ANGLES), 48, 64), (1, 1.5, 1.5))
PEAK = WIDTH * np.sqrt(2 * np.pi)


def blob():
    points = VOLUME.to_world(np.moveaxis(np.indices(VOLUME.shape), 0, -1))
    return np.exp(-((points - CENTRE) ** 2).sum(-1) / (2 * WIDTH**2)).astype(np.float32)


def exact_projections():
    v, u = (np.indices(DETECTOR.shape[1:]) - np.array([23.5, 31.5])[:, None, None]) * 1.5
    rays = np.stack([u, v, np.full_like(u, -SDD)], -1)
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    views, (x, y, z) = [], CENTRE
    for c, s in zip(np.cos(np.radians(ANGLES)), np.sin(np.radians(ANGLES)), strict=True):
        misses = np.cross(rays, [c * x - s * z, y, s * x + c * z - SID])
        views.append(PEAK * np.exp(-(misses**2).sum(-1) / (2 * WIDTH**2)))
    return voxkern.Image(np.array(views, np.float32)).with_grid(DETECTOR)


def test_a_bare_array_is_projected_about_its_centre():
    # Bilinear sampling lowers the top by up to 2 / (8 * WIDTH^2).
    expected = np.asarray(exact_projections())
    assert_close(voxkern.project(blob(), SCAN, DETECTOR), expected, 0.016 * PEAK)


def test_the_matched_back_projection_is_the_transpose():
    x, y = noise(VOLUME.shape), voxkern.Image(noise(DETECTOR.shape, 1)).with_grid(DETECTOR)
    forward = np.asarray(voxkern.project(x, SCAN, y), float)
    back = np.asarray(voxkern.back_project(y, SCAN, x, matched=True), float)
    assert np.vdot(forward, np.asarray(y)) == pytest.approx(np.vdot(back, x), rel=1e-5)


def test_padded_slabs_add_up():
    x = noise(VOLUME.shape)
    lower = np.where(np.arange(len(x))[:, None, None] < len(x) // 2, x, 0)
    whole = voxkern.project(voxkern.Image(lower).with_grid(VOLUME), SCAN, DETECTOR, edge="padded")
    slab = voxkern.Image(x[: len(x) // 2], spacing=VOLUME.spacing, origin=VOLUME.origin)
    assert_close(voxkern.project(slab, SCAN, DETECTOR, edge="padded"), np.asarray(whole), 1e-3)


def test_back_projection_sums_the_views():
    ones = np.ones((len(SCAN), 48, 64), np.float32)
    assert_close(voxkern.back_project(ones, SCAN, (4, 5, 6)), np.full((4, 5, 6), len(SCAN)), 1e-4)


def test_fdk_recovers_the_blob():
    assert_close(voxkern.fdk(exact_projections(), SCAN, VOLUME), blob(), 0.03)


def test_sart_recovers_the_blob_and_reports_its_residual():
    states = []
    result = voxkern.sart(
        exact_projections(), SCAN, VOLUME, iterations=4, positive=True, progress=states.append
    )
    residuals = [state.residual for state in states if state.iteration_ends]
    assert len(residuals) == 4 and residuals == sorted(residuals, reverse=True)
    assert np.asarray(result).min() >= 0
    assert_close(result, blob(), 0.03)


def test_counts_become_line_integrals():
    counts, flat = 100 + 800 * noise((3, 8, 9)), 1000 + 50 * noise((8, 9), 1)
    expected = -np.log((counts.astype(float) - 20) / (flat - 20))
    assert_close(voxkern.line_integrals(counts, flat, dark=20), expected, 1e-6)


def test_a_scan_gives_matrices_and_survives_pickling():
    scan = pickle.loads(pickle.dumps(voxkern.Scan([0, 90], SID, SDD, detector_offset=(4, 0))))
    assert scan.angles.tolist() == [0, 90]
    uw, vw, w = scan.matrices[0] @ [10, 20, 0, 1]
    assert (uw / w, vw / w) == pytest.approx((10 * SDD / SID - 4, 20 * SDD / SID))


def test_input_that_cannot_be_right_is_named():
    with pytest.warns(voxkern.VoxkernWarning, match="radians"):
        voxkern.project(blob(), voxkern.Scan(np.radians(ANGLES), SID, SDD), DETECTOR)
    with pytest.warns(voxkern.VoxkernWarning, match="another grid"):
        start = voxkern.Image(blob(), spacing=2)
        voxkern.sart(exact_projections(), SCAN, VOLUME, iterations=1, start=start)
    wedges = voxkern.Scan(np.r_[0:90:5, 180:270:5], SID, SDD)
    with pytest.warns(voxkern.VoxkernWarning, match="gaps of up to 95"):
        voxkern.fdk(voxkern.project(blob(), wedges, DETECTOR), wedges, VOLUME)


def test_mismatched_views_are_refused():
    with pytest.raises(ValueError, match=r"sid has shape \(3,\)"):
        voxkern.Scan([0, 90], [1, 2, 3], SDD)
    with pytest.raises(voxkern.ArgumentError, match="views"):
        voxkern.fdk(noise(), SCAN, VOLUME)
