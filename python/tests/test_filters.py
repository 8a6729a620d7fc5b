import numpy as np
import pytest
from scipy import ndimage

import voxkern
from support import BLUR_TOLERANCE, SIGMA, assert_close, beads, blurred, noise

pytestmark = pytest.mark.usefixtures("context")


@pytest.mark.parametrize("mode", ["mirror", "reflect", "nearest", "wrap", "constant"])
def test_gaussian_matches_scipy(mode):
    result = voxkern.gaussian(noise(), SIGMA, mode=mode, cval=0.5)
    assert result.dtype == np.float32
    assert_close(result, blurred(noise(), SIGMA, mode, 0.5), BLUR_TOLERANCE)


def test_gaussian_in_two_dimensions_and_in_world_units():
    image = voxkern.Image(noise((19, 37)), spacing=(2, 0.5), origin=(7, 8))
    result = voxkern.gaussian(image, (3, 0.75), units="world")
    assert result.grid == image.grid
    assert_close(result, blurred(image, 1.5), BLUR_TOLERANCE)


def test_blocks_report_progress_and_give_the_same_bits():
    array, fractions = noise((40, 70, 90)), []
    result = voxkern.gaussian(array, SIGMA, memory=array.nbytes, progress=fractions.append)
    assert len(fractions) > 2 and fractions == sorted(fractions) and fractions[-1] == 1
    assert_close(result, np.asarray(voxkern.gaussian(array, SIGMA)), 0)


def test_dog_matches_scipy():
    expected = (blurred(noise()) - blurred(noise(), np.multiply(SIGMA, 1.5))) / 0.5
    assert_close(voxkern.dog(noise(), SIGMA, ratio=1.5), expected, 4 * BLUR_TOLERANCE)


def test_convolve_takes_taps_in_numpys_order():
    along_z, along_x = [0.5, 0.25, 0.125], [0.1, 0.2, 0.4, -0.3, 0.05]
    expected = ndimage.convolve1d(noise().astype(float), along_z, 0, mode="mirror")
    expected = ndimage.convolve1d(expected, along_x, 2, mode="mirror")
    assert_close(voxkern.convolve(noise(), [along_z, None, along_x]), expected, BLUR_TOLERANCE)
    with pytest.raises(ValueError, match="each of 3 axes"):
        voxkern.convolve(noise(), along_z)


def test_gradient_gives_world_components():
    parts = voxkern.gradient(voxkern.Image(noise(), spacing=(4, 2, 1)))
    for part, expected in zip(parts, np.gradient(noise(), 4, 2, 1)[::-1], strict=True):
        assert_close(part, expected, 1e-6)


def test_the_integer_filters_away_from_their_edges():
    # Multiples of 256 leave nothing to round.
    array = (noise((20, 40)) * 100).astype(np.int32) * 256
    wide = ndimage.convolve1d(array, [8, 28, 56, 72, 56, 28, 8], axis=1) // 256
    assert_close(voxkern.lowpass9(array, "x")[:, 3:-3], wide[:, 3:-3], 0)
    halved = ndimage.convolve1d(array, [1, 2, 1], axis=0)[::2] // 4
    assert_close(voxkern.lowpass5(array, "y")[1:], halved[1:], 0)


def test_a_pyramid_blurs_and_halves():
    levels = voxkern.pyramid(noise((12, 20, 38)), 3, sigma=1.5)
    assert [level.shape for level in levels] == [(12, 20, 38), (6, 10, 19), (3, 5, 9)]
    assert levels[2].grid.spacing == (4, 4, 4)
    assert_close(levels[1], blurred(levels[0], 1.5)[::2, ::2, ::2], BLUR_TOLERANCE)


def test_an_isotropic_pyramid_waits_for_the_finer_axes():
    image = voxkern.Image(noise((12, 20, 38)), spacing=(5, 1.4, 1.4))
    levels = voxkern.pyramid(image, 4, kind="isotropic", first_level=1)
    spacings = [level.grid.spacing for level in levels]
    assert spacings == [(5, 2.8, 2.8), (5, 5.6, 5.6), (10, 11.2, 11.2)]
    assert_close(levels[0], blurred(image, (0, 1, 1))[:, ::2, ::2], BLUR_TOLERANCE)


def test_a_pyramids_kind_follows_the_pixels_and_the_sigma():
    array = (noise((20, 40)) * 100).astype(np.int32) * 16  # Multiples of 16 leave nothing to round.
    halved = ndimage.convolve(array, np.outer([1, 2, 1], [1, 2, 1]))[::2, ::2] // 16
    for kind in (None, "lowpass5"):
        level = voxkern.pyramid(array, 2, kind=kind)[1]
        assert level.dtype == np.int32
        assert_close(level[1:, 1:], halved[1:, 1:], 0)
    assert voxkern.pyramid(array, 1, sigma=1.5)[0].dtype == np.float32
    assert voxkern.pyramid(noise(), 1)[0].dtype == np.float32


def test_statistics_match_numpy():
    array = noise()
    array[1, 2, 3] = np.nan
    found, exact = voxkern.statistics(array), array[np.isfinite(array)].astype(float)
    assert (found.count, found.non_finite) == (exact.size, 1)
    assert (found.min, found.max) == (exact.min(), exact.max())
    expected = exact.sum(), exact.mean(), exact.var()
    assert (found.sum, found.mean, found.variance) == pytest.approx(expected, rel=1e-9)


CENTRES = np.array([[10.3, 30.6, 12.2], [14.0, 11.4, 45.7], [20.8, 25.1, 30.4]])
BEADS = beads((32, 44, 60), CENTRES, [1, 0.6, -0.8])


def test_detect_places_beads_between_voxels():
    image = voxkern.Image(BEADS, spacing=(3, 2, 1), origin=(10, 20, 30))
    peaks = voxkern.detect(image, threshold=0.05, find="both")
    assert_close(peaks, CENTRES, 0.1)  # A parabola only approximates a Gaussian's top.
    assert_close(peaks.voxel, np.round(CENTRES), 0)
    assert_close(peaks.world, (peaks.position * (3, 2, 1))[:, ::-1] + (10, 20, 30), 1e-9)
    assert peaks.bright.tolist() == (peaks.value > 0).tolist() == [True, True, False]
    assert peaks.converged.all()
    assert peaks.range == (BEADS.min(), BEADS.max())


def test_detect_in_a_core_in_blocks_and_in_nothing():
    core = voxkern.detect(BEADS, threshold=0.05, core=((0, 0, 40), (32, 44, 20)))
    assert_close(core, CENTRES[1:2], 0.1)
    assert_close(voxkern.detect(BEADS, threshold=0.05, memory=1 << 24), CENTRES[:2], 0.1)
    with pytest.warns(voxkern.VoxkernWarning, match="flat"):
        assert voxkern.detect(np.ones_like(BEADS)).position.shape == (0, 3)


def test_detect_in_two_dimensions():
    assert_close(voxkern.detect(BEADS[10], threshold=0.1), CENTRES[:1, 1:], 0.1)
