"""Fields and chains, against SimpleITK and closed forms."""

import pickle

import numpy as np
import pytest

import voxkern

sitk = pytest.importorskip("SimpleITK")

TURN = np.reshape(sitk.Euler3DTransform((0, 0, 0), 0.3, -0.2, 0.1).GetMatrix(), (3, 3))
GRID = voxkern.Grid((12, 14, 16), (2, 1.5, 1), (5, -6, 7), TURN.T[::-1])


def nodes(grid):
    return grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1))


def field_of(vectors, grid=GRID):
    return voxkern.Field(vectors.astype("f4"), grid.spacing, grid.origin, grid.direction)


def waves(seed):
    return field_of(np.sin(nodes(GRID) @ np.random.default_rng(seed).uniform(-0.2, 0.2, (3, 3))))


def itk_chain():
    """SimpleITK's composites list their steps backwards."""
    linear = sitk.Euler3DTransform((10, 4, 18), 0.1, 0, -0.1, (1, 0.5, 0))
    second, first = (voxkern.to_simpleitk_transform(waves(seed)) for seed in (1, 2))
    return sitk.CompositeTransform([second, linear, first])


def test_arrays_go_in_and_out():
    vectors = np.random.default_rng(0).random((5, 6, 2))
    field = pickle.loads(pickle.dumps(voxkern.Field(vectors, (2, 3), (1, 1))))
    assert (field.dtype, field.grid) == (np.float64, voxkern.Grid((5, 6), (2, 3), (1, 1)))
    np.testing.assert_array_equal(np.array(field), vectors)
    np.testing.assert_array_equal(np.array(field.components[1]), vectors[..., 1])

    shared = voxkern.Field.from_components(field.components[::-1])
    field.components[0].numpy(writable=True)[:] = 7
    assert (np.array(shared)[..., 1] == 7).all()
    image = sitk.GetImageFromArray(vectors, isVector=True)
    image.SetSpacing((3, 2))
    assert voxkern.Field(image).grid.spacing == (2, 3)
    assert not np.array(voxkern.Field.zeros(GRID)).any()


def test_a_chain_is_simpleitks_composite():
    composite = itk_chain()
    chain = pickle.loads(pickle.dumps(voxkern.Chain(composite)))
    points = nodes(GRID)[4:8, 5:9, 6]
    want = [[composite.TransformPoint(p) for p in row] for row in points.tolist()]
    np.testing.assert_allclose(chain.map_points(points), want, atol=1e-9)
    np.testing.assert_allclose(np.array(chain.field())[4:8, 5:9, 6] + points, want, atol=1e-5)

    noise = np.random.default_rng(0).random(GRID.shape, "f4")
    image = voxkern.to_simpleitk(voxkern.Image(noise).with_grid(GRID))
    want = sitk.GetArrayFromImage(sitk.Resample(image, composite))
    for transform in (chain, composite):
        np.testing.assert_allclose(np.array(voxkern.resample(image, transform)), want, atol=1e-5)


def test_labels_are_simpleitks_label_linear():
    labels = np.random.default_rng(0).integers(0, 4, GRID.shape).astype("u1")
    image = voxkern.to_simpleitk(voxkern.Image(labels).with_grid(GRID))
    want = sitk.Resample(image, itk_chain(), sitk.sitkLabelLinear)
    got = voxkern.resample(image, itk_chain(), order="labels")
    np.testing.assert_array_equal(np.array(got), sitk.GetArrayFromImage(want))


def test_edges_and_grids():
    image = voxkern.Image(np.array([[0, 4], [8, 12]], "f4"))
    shift = [[1, 0, 5], [0, 1, 0], [0, 0, 1]]
    got = voxkern.resample(image, shift, mode="nearest", shape=(4, 1))
    assert np.array(got).ravel().tolist() == [4, 6, 10, 12]
    assert voxkern.resample(image, spacing=(0.5, 2)).grid == got.grid


def test_the_algebra_of_a_swelling():
    offsets = nodes(GRID) - nodes(GRID).mean((0, 1, 2))
    velocity = field_of(-0.1 * offsets)
    flow = velocity.exponentiate(2)
    np.testing.assert_allclose(np.array(flow), np.expm1(-0.2) * offsets, atol=1e-4)
    np.testing.assert_allclose(np.array(flow.jacobian()), np.exp(-0.6), atol=1e-4)
    twice = velocity.compose(velocity)
    np.testing.assert_allclose(np.array(twice), -0.19 * offsets, atol=1e-5)
    middle = (slice(3, -3),) * 3
    np.testing.assert_allclose(
        np.array(twice.smooth(1))[middle], np.array(twice)[middle], atol=1e-5
    )

    coarse, residuals = GRID.with_shape((5, 6, 7)), voxkern.Image.empty((5, 6, 7))
    inverse = velocity.invert(coarse, residuals=residuals)
    want = (nodes(coarse) - nodes(coarse).mean((0, 1, 2))) / 9
    np.testing.assert_allclose(np.array(inverse), want, atol=1e-3)
    np.testing.assert_allclose(np.array(velocity.regrid(inverse)), -0.9 * want, atol=1e-5)
    assert inverse.residual.unsolved == 0 and inverse.residual.max <= 1e-3
    assert inverse.residual.outside == np.isnan(np.array(residuals)).sum() > 0


def test_composing_takes_the_argument_first():
    outer, inner = waves(1), waves(2)
    point = nodes(GRID)[6, 7, 8]
    want = outer.map_points(inner.map_points(point))
    assert outer.compose(inner, output=outer) is outer
    np.testing.assert_allclose(outer.map_points(point), want, atol=1e-5)


def test_doubts_and_mistakes_are_told():
    # A few nodes in a fold may also stay unsolved, which has a warning of its own.
    with pytest.warns(voxkern.VoxkernWarning, match="field (folds|may fold)") as caught:
        folded = field_of(20 * np.array(waves(1)))
        assert folded.invert().residual.folded == (np.array(folded.jacobian()) <= 0).sum()
    assert "the field folds" in str(caught[0].message)
    with pytest.warns(voxkern.VoxkernWarning, match="1 of 1 points lie outside"):
        waves(1).map_points([1000, 0, 0])
    with pytest.raises(ValueError, match=r"\(z, y, x, 3\)"):
        voxkern.Field(np.zeros((3, 4, 5, 6)))
    with pytest.raises(voxkern.ArgumentError, match="3 components, but the inner has 2"):
        waves(1).compose(voxkern.Field.zeros((4, 4)))
    with pytest.raises(ValueError, match="give it a grid"):
        voxkern.Chain(np.eye(4), waves(1)).field()
