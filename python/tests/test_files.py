"""Files and conversions, with SimpleITK and nibabel as the other party."""

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

import voxkern
from support import assert_close, noise, rigid

INDEX = (3, 5, 7)
TRANSFORM = rigid((4, -7, 5), (3, -2, 4))


@pytest.fixture
def itk_image():
    image = sitk.GetImageFromArray(noise())
    image.SetSpacing((1, 2, 3))
    image.SetOrigin((10, -20, 30))
    image.SetDirection(rigid((20, 30, -40), 0)[:3, :3].ravel())
    return image


def assert_same_image(ours, theirs, tolerance=1e-9):
    assert_close(ours, sitk.GetArrayFromImage(theirs), 0)
    for index in [(0,) * ours.ndim, INDEX[: ours.ndim]]:
        expected = theirs.TransformIndexToPhysicalPoint(index[::-1])
        assert_close(ours.grid.to_world(index)[: ours.ndim], expected, tolerance)


def test_simpleitk_both_ways(itk_image):
    plane = sitk.GetImageFromArray(noise((19, 37)))
    plane.SetSpacing((2, 3))
    plane.SetOrigin((4, 5))
    plane.SetDirection((0.6, -0.8, 0.8, 0.6))
    for theirs in (itk_image, plane):
        ours = voxkern.from_simpleitk(theirs)
        assert_same_image(ours, theirs)
        assert_same_image(ours, voxkern.to_simpleitk(ours))
    with pytest.raises(TypeError, match="2 components"):
        voxkern.from_simpleitk(sitk.Compose(plane, plane))


def test_nibabel_both_ways(itk_image, tmp_path):
    sitk.WriteImage(itk_image, tmp_path / "theirs.nii")
    ours = voxkern.from_nibabel(nibabel.load(tmp_path / "theirs.nii"))
    assert_same_image(ours, itk_image, 1e-5)  # NIfTI-1 holds its geometry in floats.
    nibabel.save(voxkern.to_nibabel(ours), tmp_path / "ours.nii")
    assert_same_image(ours, sitk.ReadImage(tmp_path / "ours.nii"), 1e-5)


def test_an_operation_takes_their_images_and_agrees_with_itk(context, itk_image, tmp_path):
    voxkern.write_transform(tmp_path / "motion.tfm", TRANSFORM)
    expected = sitk.Resample(itk_image, sitk.ReadTransform(tmp_path / "motion.tfm"))
    assert_close(voxkern.resample(itk_image, TRANSFORM), sitk.GetArrayFromImage(expected), 1e-5)
    same = voxkern.to_nibabel(voxkern.from_simpleitk(itk_image))
    assert_close(voxkern.resample(same, like=itk_image), noise(), 1e-5)


@pytest.mark.parametrize("name", ["image.nii.gz", "image.nrrd", "image.mha"])
def test_image_files_both_ways(itk_image, tmp_path, name):
    sitk.WriteImage(itk_image, tmp_path / name)
    ours = voxkern.read_image(tmp_path / name)
    assert_same_image(ours, itk_image, 1e-5)
    voxkern.write_image(tmp_path / name, ours, compress=name != "image.nii.gz")
    assert_same_image(ours, sitk.ReadImage(tmp_path / name), 1e-5)


def test_frames_are_chosen_or_warned_about(tmp_path):
    series = noise((6, 5, 4, 3))
    nibabel.save(nibabel.Nifti1Image(series, np.eye(4)), tmp_path / "series.nii")
    chosen = voxkern.read_image(tmp_path / "series.nii", frame=2, dtype=float)
    assert chosen.dtype == float
    assert_close(chosen, series[..., 2].T, 0)
    with pytest.warns(voxkern.VoxkernWarning, match="frame") as caught:
        voxkern.read_image(tmp_path / "series.nii")
    assert caught[0].filename == __file__


def test_bad_files_are_named(tmp_path):
    with pytest.raises(OSError, match="absent.nii"):
        voxkern.read_image(tmp_path / "absent.nii")
    (tmp_path / "junk.nrrd").write_text("junk")
    with pytest.raises(voxkern.FormatError, match="junk.nrrd"):
        voxkern.read_image(tmp_path / "junk.nrrd")


def test_a_transform_from_itk(tmp_path):
    theirs = sitk.Euler3DTransform((5, 6, 7), 0.1, 0.2, 0.3, (1, 2, 3))
    sitk.WriteTransform(theirs, tmp_path / "euler.tfm")
    moved = voxkern.read_transform(tmp_path / "euler.tfm") @ [*INDEX, 1]
    assert_close(moved[:3], theirs.TransformPoint(INDEX), 1e-9)


def test_an_fsl_matrix_needs_its_images(itk_image, tmp_path):
    images = {"fixed": itk_image, "moving": voxkern.Grid((4, 5, 6), 2)}
    voxkern.write_transform(tmp_path / "flirt.fsl", TRANSFORM, **images)
    assert_close(voxkern.read_transform(tmp_path / "flirt.fsl", **images), TRANSFORM, 1e-9)
    with pytest.raises(voxkern.ArgumentError, match="FSL"):
        voxkern.read_transform(tmp_path / "flirt.fsl")


def test_points_and_scans(tmp_path):
    (tmp_path / "in.csv").write_text("x,y,z\n1,2,3\n4,5,6\n")
    positions = voxkern.read_points(tmp_path / "in.csv", axes="ras").positions
    assert positions.tolist() == [[-1, -2, 3], [-4, -5, 6]]
    voxkern.write_points(tmp_path / "out.tag", positions, np.array(["a", "b"]))
    again = voxkern.read_points(tmp_path / "out.tag")
    assert (again.positions.tolist(), again.labels) == (positions.tolist(), ["a", "b"])

    scan = voxkern.Scan([0, 30], 400, [600, 610], source_offset=(1, 2))
    voxkern.write_scan(tmp_path / "scan.xml", scan)
    assert_close(voxkern.read_scan(tmp_path / "scan.xml").matrices, scan.matrices, 0)
