"""float64 arrays on a device whose doubles are hidden, against the same call with doubles."""

import numpy as np
import pytest
from scipy import ndimage

import voxkern as vk

VOLUME = ndimage.gaussian_filter(np.random.default_rng(0).random((12, 20, 21)), 1)
SCAN = vk.Scan(np.arange(0, 360, 45), sid=100, sdd=150)


@pytest.fixture(scope="module")
def modest():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VXK_WITHOUT", "doubles")
        context = vk.Context()
    assert not context.device.has_f64
    return context


FLOAT_WORK = {
    "gaussian": lambda a, **k: vk.gaussian(a, 1, **k),
    "gaussian in blocks": lambda a, **k: vk.gaussian(a, 1, memory=1 << 20, **k),
    "dog": lambda a, **k: vk.dog(a, 1, **k),
    "gradient": lambda a, **k: vk.gradient(a, **k)[0],
    "pyramid": lambda a, **k: vk.pyramid(a, 2, **k)[1],
    "project": lambda a, **k: vk.project(a, SCAN, (8, 9, 10), **k),
    "fdk": lambda a, **k: vk.fdk(a[:8], SCAN, (6, 6, 6), **k),
}


@pytest.mark.filterwarnings("ignore")  # The noise is no sinogram.
@pytest.mark.parametrize("name", FLOAT_WORK)
def test_work_in_float_takes_float64_as_its_float32(modest, name):
    work = FLOAT_WORK[name]
    want = np.asarray(work(VOLUME.astype("f4"), context=modest))
    np.testing.assert_array_equal(np.asarray(work(VOLUME, context=modest), "f4"), want)


@pytest.mark.parametrize(("offset", "gain"), [(0, 1), (1e12, 1), (0, 1e200), (-1e-190, 1e-200)])
def test_detection_keeps_contrast_that_floats_would_lose(modest, offset, gain):
    z, y, x = np.indices((16, 24, 25))
    bead = np.exp(-((z - 8) ** 2 + (y - 11.25) ** 2 + (x - 13) ** 2) / 8)
    peaks = vk.detect(offset + gain * bead, context=modest)
    # The sub-voxel fit of a blob this wide is good to a twentieth of a voxel.
    np.testing.assert_allclose(peaks.position, [[8, 11.25, 13]], atol=0.05)
