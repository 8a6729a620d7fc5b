"""SimpleITK's transforms in and out, against its own TransformPoint and Resample."""

import numpy as np
import pytest

import voxkern
from support import assert_close, noise

sitk = pytest.importorskip("SimpleITK")

POINT_TOLERANCE = 1e-11  # Rounding of doubles, at some tens of millimetres.
PIXEL_TOLERANCE = 1e-4  # Positions in float32, on noise whose slope is up to 1 per voxel.


def rigid(dimension):
    if dimension == 2:
        return sitk.Euler2DTransform((4, 5), 0.2, (0.3, -0.7))
    return sitk.Euler3DTransform((4, 5, 6), 0.1, -0.05, 0.2, (0.3, -0.7, 0.4))


def composite(dimension):
    scale = sitk.ScaleTransform(dimension, (1.1, 0.9, 1.2)[:dimension])
    scale.SetCenter((3, 2, 1)[:dimension])
    shift = sitk.TranslationTransform(dimension, (0.6, 0.2, -0.3)[:dimension])
    return sitk.CompositeTransform([rigid(dimension), sitk.CompositeTransform([scale, shift])])


def identity(dimension):
    return sitk.Transform(dimension, sitk.sitkIdentity)


def field(dimension):
    vectors = np.random.default_rng(1).uniform(-1, 1, (9, 10, 11, dimension)[-dimension - 1 :])
    image = sitk.GetImageFromArray(vectors, isVector=True)
    image.SetSpacing((3, 4, 5)[:dimension])
    image.SetOrigin((-6, -9, -8)[:dimension])
    image.SetDirection(rigid(dimension).GetMatrix())
    return sitk.DisplacementFieldTransform(image)


def field_then_linear(dimension):
    return sitk.CompositeTransform([composite(dimension), field(dimension)])


def assert_same_mapping(got, expected):
    for point in np.random.default_rng(2).uniform(0, 12, (9, expected.GetDimension())).tolist():
        difference = np.subtract(got.TransformPoint(point), expected.TransformPoint(point))
        assert np.abs(difference).max() < POINT_TOLERANCE


@pytest.mark.parametrize("dimension", [2, 3])
@pytest.mark.parametrize("make", [identity, rigid, composite, field])
def test_a_round_trip_maps_alike(make, dimension):
    ours = voxkern.from_simpleitk_transform(make(dimension))
    assert_same_mapping(voxkern.to_simpleitk_transform(ours, dimensions=dimension), make(dimension))


@pytest.mark.parametrize("dimension", [2, 3])
@pytest.mark.parametrize("make", [composite, field, field_then_linear])
def test_resampling_matches_simpleitk(context, make, dimension):
    image = sitk.GetImageFromArray(noise((11, 13, 12)[-dimension:]))
    expected = sitk.GetArrayFromImage(sitk.Resample(image, make(dimension)))
    assert expected.any()
    assert_close(voxkern.resample(image, make(dimension)), expected, PIXEL_TOLERANCE)


@pytest.mark.parametrize("dimension", [2, 3])
def test_a_written_transform_keeps_its_dimension(tmp_path, dimension):
    voxkern.write_transform(tmp_path / "t.tfm", composite(dimension))
    assert_same_mapping(sitk.ReadTransform(str(tmp_path / "t.tfm")), composite(dimension))


def test_what_has_no_equal_is_refused():
    linear_then_field = sitk.CompositeTransform([field(3), rigid(3)])
    with pytest.raises(ValueError, match="no matrix"):
        voxkern.resample(noise(), sitk.BSplineTransform(3))
    with pytest.raises(ValueError, match="no matrix"):
        voxkern.from_simpleitk_transform(linear_then_field)
    with pytest.raises(ValueError, match="leaves the plane"):
        voxkern.to_simpleitk_transform(rigid(3), dimensions=2)
    with pytest.raises(TypeError, match="use resample"):
        voxkern.affine(noise(), rigid(3))
