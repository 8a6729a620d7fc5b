"""Fourier transforms against NumPy's."""

import numpy as np
import pytest

import voxkern

RANDOM = np.random.default_rng(5)
REAL = RANDOM.standard_normal((3, 5, 7), np.float32)
COMPLEX = REAL + 1j * RANDOM.standard_normal(REAL.shape, np.float32)


@pytest.fixture(scope="module")
def context():
    """With small groups, one set of kernels serves every size, which spares PoCL's compiler."""
    with pytest.MonkeyPatch.context() as patch:
        if voxkern.default_context().device.kind == "cpu":
            patch.setenv("VXK_WITHOUT", "large-groups")
        return voxkern.Context()


def assert_close(got, want):
    """Float rounding, against the largest value."""
    got = np.array(got)
    assert got.shape == want.shape
    assert got.dtype == (np.complex64 if np.iscomplexobj(want) else np.float32)
    np.testing.assert_allclose(got, want, rtol=0, atol=2e-6 * np.abs(want).max())


@pytest.mark.parametrize("axes", [None, (0,), (1, 2), (-1,), (0, 2)])
@pytest.mark.parametrize("array", [REAL, COMPLEX, COMPLEX.astype(complex)[::-1]])
def test_complex_transforms(context, array, axes):
    assert_close(voxkern.fftn(array, axes=axes, context=context), np.fft.fftn(array, axes=axes))
    assert_close(voxkern.ifftn(array, axes=axes, context=context), np.fft.ifftn(array, axes=axes))


@pytest.mark.parametrize("array", [REAL, REAL[0], REAL[0, 0], REAL[..., :6], REAL[..., :1]])
def test_real_transforms_of_each_rank(context, array):
    spectrum = voxkern.rfftn(array, context=context)
    assert_close(spectrum, np.fft.rfftn(array))
    assert_close(voxkern.irfftn(spectrum), array)
    assert_close(voxkern.irfftn(np.array(spectrum), array.shape, context=context), array)
    target = np.empty(array.shape, np.float32)
    assert voxkern.irfftn(spectrum, output=target) is target
    assert_close(target, array)


def test_a_bare_spectrum_is_of_an_even_length(context):
    assert_close(voxkern.irfftn(COMPLEX, context=context), np.fft.irfftn(COMPLEX))


def test_a_convolution_stays_on_the_device_and_on_its_grid(context):
    image = voxkern.Image(REAL, spacing=(3, 2, 1), origin=(4, 5, 6))
    taps = voxkern.rfftn([0, 0, 1, 0, 0, 0, 0], context=context)
    moved = voxkern.irfftn(voxkern.rfftn(image, axes=-1, context=context) * taps, axes=-1)
    assert_close(moved, np.roll(REAL, 2, -1))
    assert moved.grid.spacing == image.grid.spacing


def test_products_broadcast(context):
    spectrum, weights = voxkern.fftn(REAL, context=context), REAL[0, :, :1]
    want = np.fft.fftn(REAL)
    assert_close(weights * spectrum, weights * want)
    assert_close(spectrum * 2j * 3, want * 6j)
    assert_close(spectrum * voxkern.Image(REAL), want * REAL)
    assert_close(
        voxkern.fftn(REAL[0, 0], context=context) * spectrum, np.fft.fftn(REAL[0, 0]) * want
    )
    assert_close(voxkern.ComplexImage(spectrum.parts + spectrum.parts), 2 * want)
    assert_close(voxkern.multiply_spectra(spectrum, COMPLEX, conjugate=True), want * COMPLEX.conj())


def test_shifts_are_in_the_order_of_the_axes(context):
    scene = np.random.default_rng(1).random((50, 60), np.float32)
    fixed = scene[5:45, 5:55]
    found = voxkern.cross_correlate(fixed, scene[2:42, 9:59], context=context)
    np.testing.assert_allclose(found.shift, (3, -4), atol=0.005)
    assert found.correlation > 0.999
    assert found.distinctness > 0.5
    assert not found.doubtful
    frames = np.stack([scene[4:44, 5:55], np.zeros_like(fixed)])
    found = voxkern.cross_correlate(fixed, frames, axes=(1, 2), max_shift=3, context=context)
    np.testing.assert_allclose(found.shift, [(1, 0), (0, 0)], atol=0.005)
    assert found.doubtful.tolist() == [False, True]


def test_mistakes_are_named():
    with pytest.raises(TypeError, match="complex64, but must be real"):
        voxkern.rfftn(COMPLEX)
    with pytest.raises(ValueError, match="must end with the last axis"):
        voxkern.rfftn(REAL, axes=(2, 1))
    with pytest.raises(ValueError, match="each once"):
        voxkern.fftn(REAL, axes=(2, -1))
    with pytest.raises(ValueError, match=r"comes from \(3, 5, 12\) or \(3, 5, 13\)"):
        voxkern.irfftn(COMPLEX, (3, 5, 7))
    assert voxkern.fft_fast_length(3838) == 3840
