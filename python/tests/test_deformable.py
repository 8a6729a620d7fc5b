"""Deformable registration and its measures, against SciPy."""

import numpy as np
import pytest
from scipy import ndimage

import voxkern


def texture(seed, shape=(90, 100)):
    return ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2).astype("f4")


def test_a_bend_is_found_and_undone():
    moving = texture(1)
    y, x = np.indices(moving.shape)
    along_x, along_y = 3 * np.sin(y / 15), -2 * np.cos(x / 20)
    fixed = ndimage.map_coordinates(moving, [y + along_y, x + along_x], mode="nearest")
    fractions = []
    found = voxkern.register_deformable(fixed, moving, linear="none", progress=fractions.append)

    inside = np.s_[10:-10, 10:-10]
    errors = [
        np.asarray(c) - t for c, t in zip(found.field.components, (along_x, along_y), strict=True)
    ]
    assert np.hypot(*errors)[inside].mean() < 0.2
    warped = np.asarray(voxkern.resample(moving, like=fixed, field=found.field))
    assert np.corrcoef(warped[inside].ravel(), fixed[inside].ravel())[0, 1] > 0.99
    assert (found.verdict, found.doubtful, found.folded_voxels) == ("trusted", False, 0)
    assert 0.5 < found.least_jacobian < 1 < found.greatest_jacobian < 2
    assert np.array_equal(found.linear, np.eye(4))
    assert fractions[-1] == 1


def test_unrelated_images_are_doubted_and_bad_options_named():
    found = voxkern.register_deformable(texture(1), texture(2), linear="none")
    assert found.doubtful and found.doubts == ("chance",)
    with pytest.raises(ValueError, match="multimodal"):
        voxkern.register_deformable(texture(1), texture(1), preset="ct")
    with pytest.raises(voxkern.DataError, match="empty"):
        voxkern.register_deformable(texture(1), texture(1), fixed_mask=np.zeros((90, 100), "u1"))


def test_local_correlation_matches_scipy():
    a, b = texture(1).astype(float), texture(2).astype(float)

    def mean(values):
        blurs = [
            ndimage.gaussian_filter(v, (1, 2), mode="constant", truncate=3)
            for v in (values, a * 0 + 1)
        ]
        return blurs[0] / blurs[1]

    def spread(u, v):
        return mean(u * v) - mean(u) * mean(v)

    want = spread(a, b) / np.sqrt((spread(a, a) + 1e-4) * (spread(b, b) + 1e-4))
    unit = (-0.5, 0.5)
    got = voxkern.local_correlation(a, b, sigma=(1, 2), fixed_range=unit, moving_range=unit)
    np.testing.assert_allclose(got.map, want, atol=1e-3)
    assert got.sum == pytest.approx(want.sum(), abs=0.1)


def test_descriptor_distance_follows_from_the_descriptors_and_falls_along_its_derivative():
    a, b = texture(1), texture(2)
    channels = [np.array([np.asarray(c) for c in voxkern.self_similarity(i)]) for i in (a, b)]
    got = voxkern.descriptor_distance(a, b)
    np.testing.assert_allclose(got.map, ((channels[0] - channels[1]) ** 2).mean(0), atol=1e-5)
    slope = np.asarray(got.derivative)
    step = 1 / (slope**2).sum()
    assert got.sum - voxkern.descriptor_distance(a, b - step * slope).sum == pytest.approx(1, 0.1)
