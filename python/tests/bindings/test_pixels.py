"""Arithmetic, placing images, and moving their pixels."""

import numpy as np
import pytest

import voxkern
from support import assert_close, noise, rigid

A, B = noise(), noise(seed=1) + 1


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide", "minimum", "maximum"])
def test_each_pair_is_numpys(context, name):
    result = getattr(voxkern, name)(A, B - 0.5)
    assert result.dtype == np.float32
    assert_close(result, getattr(np, name)(A, B - 0.5), 3e-7)


def test_numbers_types_and_crops(context):
    assert_close(voxkern.add(A, B, -3), A - 3 * B, 1e-6)
    assert_close(voxkern.clamp(A, high=0.5), np.minimum(A, 0.5), 0)
    saturated = np.clip(np.rint(400 * A.astype(float) - 50), 0, 255)
    assert_close(voxkern.scale(A, 400, -50, output=np.uint8), saturated, 0)
    assert voxkern.add(A, B.astype(np.int32)).dtype == np.float64
    image, want = voxkern.fill(voxkern.Image.empty(A.shape), 7), np.full(A.shape, 7, np.float32)
    voxkern.copy(A[:2, :3, :4], output=image.crop((1, 1, 1), (2, 3, 4)))
    want[1:3, 1:4, 1:5] = A[:2, :3, :4]
    assert_close(image, want, 0)
    first, second = (image.crop((z, 0, 0), (1, 2, 2)) for z in (0, 1))
    assert image.is_packed and not first.is_packed
    assert first.overlaps(image) and not first.overlaps(second)
    with pytest.raises(voxkern.ArgumentError, match="37 x 19 x 11.*37 x 19 x 10"):
        voxkern.add(A, B[1:])


def test_a_moved_grid_shows_what_resampling_would():
    centre, turn = np.array([5, 6, 7]), rigid((20, -30, 40), (0, 0, 0))[:3, :3]
    matrix = voxkern.rigid_transform(np.radians([20, -30, 40]), (1, 2, 3), centre)
    assert_close(matrix, rigid((20, -30, 40), centre - turn @ centre + (1, 2, 3)), 1e-12)
    grid = voxkern.Grid((3, 4, 5), (1, 2, 3), (7, 8, 9))
    assert_close((matrix @ [*grid.moved(matrix).to_world((2, 1, 3)), 1])[:3], (16, 10, 11), 1e-12)
    assert (grid.orientation, grid.moved(np.diag([-1, -1, 1, 1])).orientation) == ("LPS", "RAS")


def test_pixels_move_when_asked(context):
    strict = voxkern.Context(backend=context.device.backend, strict=True)
    image = voxkern.Image(A)
    image.prefetch(strict)
    assert strict.counters()["uploads"] == 1 and strict.counters()["bytes_in_use"] >= A.nbytes
    image.evict()
    assert strict.counters()["bytes_in_use"] == 0
    assert_close(image, A, 0)
    image.discard()
    with pytest.raises(voxkern.UnwrittenError):
        np.array(image)

    array = np.zeros_like(A)
    shared = voxkern.fill(voxkern.from_dlpack(array, writable=True), 3, context=strict)
    assert not (array == 3).any()
    shared.write_back()
    assert (array == 3).all()
