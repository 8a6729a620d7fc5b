"""Phantoms, and the options of the projectors that solvers need."""

import numpy as np
import pytest

import voxkern
from support import assert_close, noise

SCAN = voxkern.Scan(np.arange(0, 360, 10), 200, 300)
VOLUME, STACK = voxkern.Grid.centred((16, 16, 16), 2), voxkern.Grid.centred((36, 24, 24), 3)
BALL = [voxkern.Ellipsoid(0.05, (0, 0, 0), (10, 10, 10))]


def test_an_ellipsoid_is_drawn_and_projected():
    shape = voxkern.Ellipsoid(2, (3, 0, -1), (9, 4, 6), (0, 0, np.pi / 2))
    x, y, z = np.moveaxis(VOLUME.to_world(np.moveaxis(np.indices(VOLUME.shape), 0, -1)), -1, 0)
    inside = ((x - 3) / 4) ** 2 + (y / 9) ** 2 + ((z + 1) / 6) ** 2 <= 1
    assert_close(voxkern.draw_phantom([shape], VOLUME), 2 * inside, 0)
    v, u = np.indices((24, 24)) - 11.5
    chords = 2 * np.sqrt(np.maximum(100 - u * u - v * v, 0))
    parallel = voxkern.project_phantom(BALL, voxkern.Scan([30], 100, 0), (1, 24, 24))
    assert_close(parallel[0], 0.05 * chords, 1e-6)
    skull = voxkern.shepp_logan(100, "modified")[0]
    assert skull.density == 1 and skull.radii == pytest.approx((69, 90, 92))


def test_a_scan_shows_its_views(tmp_path):
    given = voxkern.Scan([1, 2], (5, 6), 9, detector_offset=(3, 4), detector_radius=7)
    voxkern.write_scan(tmp_path / "scan.xml", given)
    scan = voxkern.read_scan(tmp_path / "scan.xml")
    assert scan.sid.tolist() == [5, 6] and scan.detector_offset.tolist() == [[3, 4], [3, 4]]
    assert scan.detector_radius == 7 and not scan.in_plane_angle.any()


def test_projectors_take_a_subset_and_accumulate(context):
    volume = voxkern.draw_phantom(BALL, VOLUME)
    voxkern.fill(volume.crop((0, 0, 0), (4, 4, 4)), 0.1)
    whole = np.array(voxkern.project(volume, SCAN, STACK))
    subset = voxkern.Grid.centred((2, 24, 24), 3)
    options = {"views": [7, 3], "check_input": False}
    summed = np.ones(subset.shape, np.float32)
    voxkern.project(volume, SCAN, subset, accumulate=True, output=summed, **options)
    assert_close(summed, whole[[7, 3]] + 1, 1e-6)
    y = voxkern.Image(noise(subset.shape)).with_grid(subset)
    back = voxkern.back_project(y, SCAN, VOLUME, matched=True, **options)
    assert np.vdot(back, volume) == pytest.approx(np.vdot(whole[[7, 3]], y), 1e-5)
    with pytest.raises(ValueError, match="views has 2 indices, but the stack 36"):
        voxkern.project(volume, SCAN, STACK, **options)
    with pytest.raises(ValueError, match="accumulate needs"):
        voxkern.project(volume, SCAN, STACK, accumulate=True)


def test_fdk_converts_counts(context):
    integrals = voxkern.project_phantom(BALL, SCAN, STACK)
    counts = voxkern.Image(20 + 980 * np.exp(-np.array(integrals))).with_grid(STACK)
    found = voxkern.fdk(counts, SCAN, VOLUME, flat=np.full((24, 24), 1000), dark=20)
    assert_close(found, voxkern.fdk(integrals, SCAN, VOLUME), 1e-6)
    raised = voxkern.line_integrals(counts, 1000, 20, least_transmission=0.5)
    assert_close(raised, np.minimum(integrals, np.log(2)), 1e-6)
    with pytest.raises(ValueError, match="need a flat"):
        voxkern.fdk(counts, SCAN, VOLUME, dark=20)
