"""Displacement fields from files, against SimpleITK."""

import numpy as np
import pytest

import voxkern

sitk = pytest.importorskip("SimpleITK")
nibabel = pytest.importorskip("nibabel")


def placed(image):
    ndim = image.GetDimension()
    turn = sitk.Euler2DTransform((0, 0), 0.3)
    if ndim == 3:
        turn = sitk.Euler3DTransform((0, 0, 0), 0.3, -0.2, 0.1)
    image.SetDirection(turn.GetMatrix())
    image.SetSpacing((1, 1.5, 2)[:ndim])
    image.SetOrigin((5, -6, 7)[:ndim])
    return image


def rewrite_as_ras(path):
    image = nibabel.load(path, mmap=False)
    vectors = image.get_fdata()
    vectors[..., :2] *= -1
    changed = nibabel.Nifti1Image(vectors, None, image.header)
    changed.header.set_intent(1006)
    nibabel.save(changed, path)


@pytest.mark.parametrize("shape", [(9, 10), (8, 9, 10)])
@pytest.mark.parametrize("name", ["f.nii.gz", "ras.nii", "f.nrrd", "f.mha"])
def test_a_field_moves_an_image_as_in_itk(tmp_path, name, shape, recwarn):
    rng, path = np.random.default_rng(0), tmp_path / name
    vectors = sitk.GetImageFromArray(rng.uniform(-2, 2, (*shape, len(shape))), isVector=True)
    sitk.WriteImage(placed(vectors), path)
    image = placed(sitk.GetImageFromArray(rng.random(shape)))
    want = sitk.Resample(image, image, sitk.DisplacementFieldTransform(sitk.ReadImage(path)))
    if name == "ras.nii":  # After ITK has read it: in 2-D, ITK negates the wrong values.
        rewrite_as_ras(path)

    field = voxkern.read_field(path, dtype=np.float32)
    assert (len(field.components), field.grid.shape) == (len(shape), shape)
    result = voxkern.resample(image, field=field, like=image)
    # NIfTI holds the field's grid in floats, and the field's slopes reach 4.
    np.testing.assert_allclose(np.array(result), sitk.GetArrayFromImage(want), atol=1e-5)
    assert not [w for w in recwarn if w.category is voxkern.VoxkernWarning]


def test_the_grid_is_by_default_the_fields(tmp_path):
    vectors = sitk.GetImageFromArray(np.zeros((3, 4, 2)), isVector=True)
    sitk.WriteImage(vectors, tmp_path / "f.mha")
    field = voxkern.read_field(tmp_path / "f.mha")
    assert voxkern.resample(np.ones((6, 7), "f4"), field=field).shape == (3, 4)
    along_x = field.components[0]
    del field
    assert along_x.dtype == np.float64
    assert not np.array(along_x).any()


def test_raw_ras_components_are_warned_of():
    part = nibabel.Nifti1Image(np.zeros((4, 4, 4), "f4"), np.eye(4))
    part.header.set_intent(1006)
    with pytest.warns(voxkern.VoxkernWarning, match="read_field"):
        voxkern.resample(np.ones((4, 4, 4), "f4"), field=[part, part, part])
    with pytest.raises(TypeError, match="read_field"):
        voxkern.resample(np.ones((4, 4, 4), "f4"), field=part)
