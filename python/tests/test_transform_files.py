"""Transforms and points that go to and from other programs."""

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

import voxkern
from support import assert_close, noise, rigid

POINT = (11.0, -7.0, 3.0)
IN_PLANE = np.array([[0.96, -0.28, 0, 2], [0.28, 0.96, 0, -1], [0, 0, 1, 0], [0, 0, 0, 1]])
FLIP = np.diag([-1.0, -1, 1, 1])


def test_hdf5_both_ways(tmp_path):
    path = tmp_path / "a.h5"
    euler = sitk.Euler3DTransform((5, 6, 7), 0.3, -0.2, 0.5, (1, 2, 3))
    theirs = sitk.CompositeTransform([euler, sitk.TranslationTransform(3, (4, 5, 6))])
    sitk.WriteTransform(theirs, path)
    ours = voxkern.read_transform(path)
    assert_close((ours @ [*POINT, 1])[:3], theirs.TransformPoint(POINT), 1e-12)
    voxkern.write_transform(path, ours)
    assert_close(sitk.ReadTransform(path).TransformPoint(POINT), (ours @ [*POINT, 1])[:3], 1e-12)


def test_hdf5_with_a_field_is_refused_by_name(tmp_path):
    field = sitk.DisplacementFieldTransform(sitk.Image((3, 3, 3), sitk.sitkVectorFloat64))
    both = sitk.CompositeTransform([sitk.AffineTransform(3), field])
    sitk.WriteTransform(both, tmp_path / "a.h5")
    with pytest.raises(voxkern.UnsupportedError, match="DisplacementField"):
        voxkern.read_transform(tmp_path / "a.h5")


def assert_itk_resamples_alike(image_path, transform_path):
    image = voxkern.read_image(image_path)
    voxkern.write_transform(transform_path, IN_PLANE, fixed=image, moving=image)
    theirs = sitk.Resample(sitk.ReadImage(image_path), sitk.ReadTransform(transform_path))
    inside = np.s_[6:-6, 6:-6]  # The two treat the last half voxel differently.
    expected = np.squeeze(sitk.GetArrayFromImage(theirs))[inside]
    assert expected.all()
    assert_close(np.array(voxkern.resample(image, IN_PLANE))[inside], expected, 1e-4)


@pytest.mark.parametrize("name", ["a.tfm", "a.mat", "a.h5"])
def test_itk_applies_a_transform_of_2d_images(tmp_path, name):
    sitk.WriteImage(sitk.GetImageFromArray(noise((20, 20))), tmp_path / "a.tif")
    assert_itk_resamples_alike(tmp_path / "a.tif", tmp_path / name)


@pytest.mark.parametrize("name", ["a.nii", "a.img", "a.mha", "a.nrrd"])
@pytest.mark.parametrize("origin", [(0, 0), (0, 0, 0), (0, 0, 7)])
def test_a_single_slice_has_the_dimensions_of_its_file(tmp_path, name, origin):
    image = sitk.GetImageFromArray(noise((1, 20, 20)[-len(origin) :]))
    image.SetOrigin(origin)
    sitk.WriteImage(image, tmp_path / name)
    assert_itk_resamples_alike(tmp_path / name, tmp_path / "a.tfm")


def test_a_2d_nifti_may_lie_at_any_height(tmp_path):
    affine = nibabel.affines.from_matvec(FLIP[:3, :3], (0, 0, 7))
    nibabel.save(nibabel.Nifti1Image(noise((20, 20)), affine), tmp_path / "a.nii.gz")
    assert_itk_resamples_alike(tmp_path / "a.nii.gz", tmp_path / "a.tfm")


def test_a_3x3_matrix_is_written_in_2d(tmp_path):
    voxkern.write_transform(tmp_path / "a.tfm", [[2, 0, 1], [0, 3, 1], [0, 0, 1]])
    assert sitk.ReadTransform(tmp_path / "a.tfm").TransformPoint((1, 1)) == (3, 4)


@pytest.mark.filterwarnings("ignore:.*ITK")
@pytest.mark.parametrize(
    ("kind", "order", "unit", "millimetres"),
    [(nibabel.Nifti1Image, ">", "mm", 1), (nibabel.Nifti2Image, "<", "micron", 1e-3)],
)
def test_fsl_goes_by_pixdim_in_the_files_own_unit(tmp_path, kind, order, unit, millimetres):
    """The sform's voxels are 4 long and pixdim's 2, so FSL's shift of 6 is 3 voxels."""
    header = kind.header_class(endianness=order)
    header.set_xyzt_units(unit)
    image = kind(noise((4, 5, 6)), np.diag([-4.0, 4, 4, 1]), header)
    image.header["pixdim"][1:4] = 2
    nibabel.save(image, path := tmp_path / "a.nii")
    (tmp_path / "a.fsl").write_text("1  0  0  0\n0  1  0  0\n0  0  1  6\n0  0  0  1\n")
    for source in (path, voxkern.read_image(path)):
        got = voxkern.read_transform(tmp_path / "a.fsl", fixed=source, moving=source)
        assert_close(got, rigid((0, 0, 0), (0, 0, -12 * millimetres)), 1e-12)
        voxkern.write_transform(tmp_path / "b.fsl", got, fixed=source, moving=source)
        assert_close(np.loadtxt(tmp_path / "b.fsl"), np.loadtxt(tmp_path / "a.fsl"), 1e-12)


def test_greedy_is_chosen_by_name(tmp_path):
    np.savetxt(tmp_path / "a.mat", IN_PLANE)
    with pytest.raises(voxkern.ArgumentError, match='format="greedy"'):
        voxkern.read_transform(tmp_path / "a.mat")
    ours = voxkern.read_transform(tmp_path / "a.mat", format="greedy")
    assert_close(ours, FLIP @ IN_PLANE @ FLIP, 0)


def test_napari_points_are_placed_by_their_image(tmp_path):
    (path := tmp_path / "a.csv").write_text("index,axis-0,axis-1,axis-2\n0,1,2,3\n")
    grid = voxkern.Grid((4, 4, 4), (5, 6, 7), (10, 20, 30))
    assert voxkern.read_points(path, image=grid).positions.tolist() == [[31, 32, 35]]
    with pytest.warns(voxkern.VoxkernWarning, match="image="):
        voxkern.read_points(path)
