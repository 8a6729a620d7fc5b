"""Batched metrics, and registration to a prepared image."""

import pickle

import numpy as np
import pytest

import voxkern
from support import assert_close, blurred, moved_phantom, noise, rigid, worst_error

TRUTH = rigid((4, -3, 6), (2, -1.5, 1))


def test_correlation_of_whole_shifts_is_numpys(context):
    fixed = blurred(noise((12, 14, 16)), 1).astype(np.float32)
    moving = fixed + 0.1 * noise(fixed.shape, 1)
    metric = voxkern.Metric(fixed, moving, "ncc", sigma=0, sampling="full", padding="none")
    assert metric.sample_count == fixed.size
    points = metric.sample_points()
    assert {tuple(p) for p in points} == {index[::-1] for index in np.ndindex(fixed.shape)}

    batch = np.array([rigid((0, 0, 0), (x, 0, 0)) for x in (0, 2, 5)])
    scores = metric.evaluate(batch)
    pairs = [(fixed[..., : 16 - x].ravel(), moving[..., x:].ravel()) for x in (0, 2, 5)]
    assert_close(scores, [np.corrcoef(*pair)[0, 1] for pair in pairs], 1e-3)
    assert_close(scores.overlap, [1, 14 / 16, 11 / 16], 1e-6)
    assert_close(metric.evaluate(list(batch)), scores.score, 0)
    assert metric(batch[1]) == scores.score[1] and len(metric.evaluate([])) == 0

    batch[1, 3, 0] = 0.5
    with pytest.raises(voxkern.ArgumentError, match="last row"):
        metric.evaluate(batch)
    with pytest.raises(ValueError, match=r"use \(n, 4, 4\)"):
        metric.evaluate(batch[0])
    with pytest.raises(TypeError, match="another process"):
        pickle.dumps(metric)


def test_the_options_of_a_metric_reach_it(context):
    fixed, moving = moved_phantom(TRUTH)
    half = np.indices(fixed.shape)[0] < 24
    metric = voxkern.Metric(fixed, moving, fixed_mask=half, sample_count=500, seed=3)
    assert 400 < metric.sample_count < 600
    assert metric.sample_points()[:, 2].max() < fixed.grid.to_world((24, 0, 0))[2]
    assert metric(TRUTH) > metric(np.eye(4)) + 0.1
    for wrong, words in [
        ({"bins": 65}, "65"),
        ({"exponent": 300}, "300"),
        ({"percentile": 2}, "2"),
    ]:
        with pytest.raises(voxkern.ArgumentError, match=words):
            voxkern.Metric(fixed, moving, **wrong)


def test_a_prepared_image_gives_the_result_of_register(context):
    fixed, moving = moved_phantom(TRUTH)
    levels, start = {"finest_sigma": 1.25}, rigid((0, 0, 0), (1, 0, 0))
    search = {"start": start, "search_distance": 10, "seed": 5}
    found = voxkern.Prepared(fixed, **levels).register(moving, **search)
    assert_close(found, voxkern.register(fixed, moving, **levels, **search), 0)
    assert_close(found.start, start, 0)
    assert worst_error(found, TRUTH, fixed.grid) < 2
