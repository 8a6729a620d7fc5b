import numpy as np
import pytest
from scipy import ndimage

import voxkern
from support import SHAPE, assert_close, noise, rigid

pytestmark = pytest.mark.usefixtures("context")

TOLERANCE = 1e-5  # Float rounding, which the cubic prefilter amplifies.


@pytest.mark.parametrize("order", [0, 1, 3])
def test_resample_matches_scipy_in_world_space(order):
    image = voxkern.Image(noise(), spacing=(3, 2, 1), origin=(-18, -18, -15))
    grid, transform = voxkern.Grid.centred((5, 9, 13), 1.3), rigid((5, -8, 13), (1.1, 0.3, -0.7))
    points = (np.indices(grid.shape).T - (2, 4, 6))[..., ::-1] * 1.3
    moved = points @ transform[:3, :3].T + transform[:3, 3]
    indices = ((moved - (-18, -18, -15))[..., ::-1] / (3, 2, 1)).T
    expected = ndimage.map_coordinates(noise(), indices, float, order, mode="mirror")
    result = voxkern.resample(image, transform, grid, order=order)
    assert result.grid == grid
    assert_close(result, expected, TOLERANCE)


def test_a_field_displaces_and_the_outside_is_filled():
    along_x = np.full(SHAPE, 2, np.float32)
    result = voxkern.resample(noise(), field=[along_x, None, None], cval=-1)
    assert_close(result, ndimage.shift(noise(), (0, 0, -2), order=0, cval=-1), TOLERANCE)


def test_spline_coefficients_match_scipy_and_can_be_reused():
    reflected = ndimage.spline_filter(noise(), mode="reflect")
    assert_close(voxkern.spline_filter(noise()), reflected, TOLERANCE)
    coefficients = voxkern.spline_filter(noise(), mode="mirror")
    assert_close(coefficients, ndimage.spline_filter(noise(), mode="mirror"), TOLERANCE)
    assert_close(voxkern.resample(coefficients, prefiltered="mirror"), noise(), TOLERANCE)


def test_affine_takes_a_matrix_in_numpys_order():
    matrix, shape = rigid((5, -8, 13), (0.4, -1.2, 3.3)), (3, 7, 9)
    offset = np.array(SHAPE) // 2 + matrix[:3, 3] - matrix[:3, :3] @ (np.array(shape) // 2)
    expected = ndimage.affine_transform(noise(), matrix[:3, :3], offset, shape, float, order=1)
    image = voxkern.Image(noise(), spacing=(3, 2, 1), origin=(10, 20, 30))
    result = voxkern.affine(image, np.linalg.inv(matrix), output_shape=shape, order=1)
    assert_close(result, expected, TOLERANCE)
    assert result.grid == voxkern.Grid(shape, (3, 2, 1), (24, 32, 42))


def test_affine_on_a_stack():
    picture, shifts = noise((19, 37)), [(1, 0), (-2, 5)]
    matrices = [[[1, 0, y], [0, 1, x], [0, 0, 1]] for y, x in shifts]
    expected = [np.roll(picture, shift, (0, 1)) for shift in shifts]
    assert_close(voxkern.affine(picture, matrices, order=1, wrap=True), expected, TOLERANCE)


def test_a_movie_is_warped_and_summed():
    shift_y, shift_x = np.full((4, 5, 6), 1.25), np.full((4, 5, 6), -2.5)
    expected = ndimage.shift(noise(), (0, 1.25, -2.5), float, order=1, mode="reflect")
    assert_close(voxkern.warp_movie(noise(), shift_y, shift_x, order=1), expected, TOLERANCE)
    total = voxkern.warp_movie(noise(), shift_y, shift_x, order=1, sum=True)
    assert_close(total, expected.sum(0), SHAPE[0] * TOLERANCE)


def test_bad_transforms_are_refused():
    with pytest.raises(ValueError, match=r"shape \(3, 4\)"):
        voxkern.resample(noise(), np.eye(4)[:3])
    with pytest.raises(voxkern.ArgumentError, match="singular"):
        voxkern.resample(noise(), np.diag([1, 0, 1, 1]))
    with pytest.raises(ValueError, match="order is 2"):
        voxkern.resample(noise(), order=2)


def test_rounding_sparse_counts_is_warned_of():
    movie = np.random.default_rng(0).poisson(0.1, (2, 32, 32)).astype(np.uint16)
    shifts = np.full((4, 4, 4), 0.4)
    with pytest.warns(voxkern.VoxkernWarning, match="lowers their sum"):
        voxkern.warp_movie(movie, shifts, shifts, order=1)
    with pytest.warns(voxkern.VoxkernWarning, match="lowers their sum"):
        voxkern.resample(movie, rigid((0, 0, 0), (0.4, 0.4, 0)))
