"""Sorting and compaction against NumPy, and the window filters against SciPy."""

import numpy as np
import pytest
from scipy import ndimage

import voxkern

VALUES = np.random.default_rng(2).integers(-9, 9, (4, 5, 6)).astype(np.float32)
WITH_NAN = np.where(VALUES == 3, np.nan, VALUES)


@pytest.mark.parametrize("array", [WITH_NAN, WITH_NAN[0].T, WITH_NAN[0, 0]])
def test_sorts_keep_the_shape(array):
    got = np.array(voxkern.sort(array))
    np.testing.assert_array_equal(got, np.sort(array, axis=None).reshape(array.shape), strict=True)
    order = np.array(voxkern.argsort(array, descending=True))
    np.testing.assert_array_equal(order.ravel(), np.argsort(-array, axis=None, kind="stable"))
    in_place = array.copy()
    assert voxkern.sort(in_place, output=in_place) is in_place
    np.testing.assert_array_equal(in_place, got)


@pytest.mark.parametrize("array", [VALUES, VALUES[0], VALUES[0, 0]])
@pytest.mark.parametrize("threshold", [0, 99])
def test_compaction_is_boolean_indexing(array, threshold):
    mask = array > threshold
    values, places = voxkern.compact(array, mask)
    np.testing.assert_array_equal(values, array[mask], strict=True)
    np.testing.assert_array_equal(places, np.argwhere(mask))


@pytest.mark.parametrize("mode", ["mirror", "reflect", "nearest", "wrap", "constant"])
def test_windows_lie_as_in_scipy(mode):
    options = {"mode": mode, "cval": 2}
    counts = (VALUES * 100).astype(np.int16)
    got = np.array(voxkern.median_filter(counts, (1, 3, 2), **options))
    want = ndimage.median_filter(counts, (1, 3, 2), **options)
    np.testing.assert_array_equal(got, want, strict=True)
    got = np.array(voxkern.box_filter(VALUES, (1, 3, 2), **options))
    np.testing.assert_allclose(got, ndimage.uniform_filter(VALUES, (1, 3, 2), **options), atol=2e-6)


def test_mistakes_are_named():
    for size in (0, 2.5):
        with pytest.raises(ValueError, match="whole numbers"):
            voxkern.median_filter(VALUES, size)
    with pytest.raises(voxkern.ArgumentError, match=r"6 x 5 x 1.*6 x 5 x 4"):
        voxkern.compact(VALUES, VALUES[0] > 0)
