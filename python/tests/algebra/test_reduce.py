"""Reductions against NumPy."""

import numpy as np
import pytest

import voxkern

A, B = np.random.default_rng(0).standard_normal((2, 5, 9, 37), np.float32)
WIDE = A.astype(float)


def test_numbers(context):
    assert voxkern.dot(A, B) == pytest.approx(np.vdot(WIDE, B), rel=1e-12)
    assert voxkern.dot(A, A) == pytest.approx(np.vdot(WIDE, WIDE), rel=1e-12)
    assert voxkern.norm(A) == pytest.approx(np.linalg.norm(WIDE), rel=1e-12)
    assert voxkern.sum(A, mask=B > 0) == pytest.approx(WIDE[B > 0].sum(), rel=1e-12)
    assert voxkern.percentile(A, 99) == pytest.approx(np.percentile(WIDE, 99), rel=1e-12)


def test_nan(context):
    holed = np.where(B > 1, np.float32(np.nan), A)
    assert np.isnan(voxkern.percentile(holed, 50))
    assert voxkern.percentile(holed, 50, finite_only=True) == np.nanmedian(holed.astype(float))
    with pytest.raises(voxkern.DataError, match="no pixel is finite"):
        voxkern.extremes(holed * np.float32(np.nan), finite_only=True)


@pytest.mark.parametrize("pixels", [A, A[0]])
def test_extremes_are_indexed_as_in_numpy(context, pixels):
    found = voxkern.extremes(pixels)
    assert (found.min, found.max) == (pixels.min(), pixels.max())
    assert found.argmin == np.unravel_index(pixels.argmin(), pixels.shape)
    assert pixels[found.argmax] == found.max


def test_histogram(context):
    counts, edges = voxkern.histogram(A, 30)
    assert (edges[0], edges[-1]) == (A.min(), A.max())
    np.testing.assert_array_equal(counts, np.histogram(A, edges)[0])
    on_device, edges = voxkern.histogram(A, 7, (-1, 1), output=float)
    np.testing.assert_array_equal(on_device[0], np.histogram(A, 7, (-1, 1))[0])
    flat = np.ones((2, 2), np.float32)
    np.testing.assert_array_equal(voxkern.histogram(flat, 3)[0], np.histogram(flat, 3)[0])
    with pytest.raises(ValueError, match="use 1 to 65536"):
        voxkern.histogram(A, 2**40)


def test_a_result_on_the_device_feeds_an_operator(context):
    image = voxkern.Image(A)
    voxkern.norm(image)  # This uploads it.
    context.reset_counters()
    unit = image / voxkern.norm(image, output=float)
    counters = context.counters()
    assert counters["uploads"] + counters["downloads"] + counters["table_transfers"] == 0
    assert (unit.shape, unit.dtype) == (A.shape, np.float32)
    np.testing.assert_allclose(unit, A / np.linalg.norm(WIDE), rtol=1e-6)
