"""Series and vector images, against SimpleITK and nibabel."""

import pickle

import numpy as np
import pytest
from scipy import ndimage

import voxkern
from support import noise

sitk = pytest.importorskip("SimpleITK")
nibabel = pytest.importorskip("nibabel")
SUFFIXES = ["nii.gz", "nrrd", "mha"]


def itk_image(array, axes):
    """Oblique, with 2.5 s between frames."""
    image = sitk.GetImageFromArray(array, isVector="c" in axes)
    ndim = image.GetDimension()
    direction = np.eye(4)
    angles = (0.3, -0.2, 0.1) if ndim > 2 else (0, 0, 0.3)
    direction[:3, :3] = np.reshape(sitk.Euler3DTransform((0, 0, 0), *angles).GetMatrix(), (3, 3))
    image.SetDirection(direction[:ndim, :ndim].ravel())
    image.SetSpacing((1, 1.5, 2, 2.5)[:ndim])
    image.SetOrigin((5, -6, 7, 8)[:ndim])
    return image


def assert_same_image(got, want):
    assert got.GetPixelID() == want.GetPixelID()
    np.testing.assert_array_equal(sitk.GetArrayFromImage(got), sitk.GetArrayFromImage(want))
    for part in ("GetSpacing", "GetOrigin", "GetDirection"):  # NIfTI holds floats.
        np.testing.assert_allclose(getattr(got, part)(), getattr(want, part)(), atol=1e-5)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("axes", ["tzyx", "zyxc", "tzyxc", "yxc"])
def test_itk_reads_back_what_it_wrote(tmp_path, axes, suffix):
    array = noise([{"t": 4, "z": 5, "y": 6, "x": 7, "c": 2}[axis] for axis in axes])
    want = itk_image(array, axes)
    sitk.WriteImage(want, source := tmp_path / f"in.{suffix}")
    series = voxkern.read_series(source)
    np.testing.assert_array_equal(series, np.einsum(f"{axes}->{series.axes}", array))
    assert series.time_step == (2.5 if "t" in axes else None)
    for other in SUFFIXES:
        voxkern.write_series(target := tmp_path / f"out.{other}", series, compress=True)
        assert_same_image(sitk.ReadImage(target), want)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("shape", [(5, 6, 7, 3), (6, 7, 2)])
def test_itk_takes_a_written_field(tmp_path, shape, suffix):
    want = itk_image(noise(shape).astype(float), "c")
    sitk.WriteImage(want, source := tmp_path / "in.mha")
    voxkern.write_field(target := tmp_path / f"out.{suffix}", voxkern.read_field(source))
    assert_same_image(sitk.ReadImage(target), want)
    sitk.DisplacementFieldTransform(sitk.ReadImage(target))


@pytest.mark.parametrize(("unit", "seconds"), [("msec", 0.8), ("sec", 800), ("hz", None)])
def test_nifti_keeps_its_time_step(tmp_path, unit, seconds):
    image = nibabel.Nifti1Image(noise((4, 3, 2, 5)), np.eye(4))
    image.header.set_zooms((1, 1, 1, 800))
    image.header.set_xyzt_units("mm", unit)
    nibabel.save(image, source := tmp_path / "in.nii")
    series = voxkern.read_series(source)
    assert series.time_step == pytest.approx(seconds)
    voxkern.write_series(target := tmp_path / "out.nii", series)
    written = nibabel.load(target)
    np.testing.assert_array_equal(written.get_fdata(), image.get_fdata())
    assert written.header.get_zooms()[3] == pytest.approx(seconds or 1)
    assert written.header.get_xyzt_units() == ("mm", "sec" if seconds else "unknown")


def test_ras_vectors_become_lps_as_in_itk(tmp_path):
    image = nibabel.Nifti1Image(noise((4, 3, 2, 1, 3)), np.eye(4))
    image.header.set_intent(1006)
    nibabel.save(image, path := tmp_path / "in.nii")
    want = sitk.GetArrayFromImage(sitk.ReadImage(path))
    np.testing.assert_array_equal(voxkern.read_series(path).interleave(), want)


def test_files_stream_frame_by_frame(tmp_path):
    frames, path = noise((3, 4, 5, 6)), tmp_path / "a.nii.gz"
    with voxkern.SeriesWriter(path, frames[0], frames=3, time_step=2) as writer:
        for frame in frames:
            writer.write(frame)
    np.testing.assert_array_equal(nibabel.load(path).get_fdata().T, frames)
    with voxkern.SeriesReader(path) as reader:
        assert (len(reader), reader.time_step, reader.grid.shape) == (3, 2, (4, 5, 6))
        np.testing.assert_array_equal([np.array(image) for image in reader], frames)
    with pytest.raises(ValueError, match="closed"):
        reader[0]
    with (
        pytest.raises(voxkern.ArgumentError, match="needs 8 slices"),
        voxkern.SeriesWriter(tmp_path / "b.nii", frames[0], frames=2) as writer,
    ):
        writer.write(frames[0])
    assert list(tmp_path.iterdir()) == [path]


def test_arrays_come_and_go_in_any_allowed_order():
    array = noise((2, 3, 4, 5, 6))
    series = voxkern.Series(array, "tczyx", grid=voxkern.Grid((4, 5, 6), 2), time_step=3)
    last = np.moveaxis(array, 1, -1)
    np.testing.assert_array_equal(voxkern.Series(last, "tzyxc"), array)
    np.testing.assert_array_equal(series.interleave(-1), last[1])
    copy = pickle.loads(pickle.dumps(series))
    np.testing.assert_array_equal(copy[1, 2], array[1, 2])
    assert (copy.time_step, copy.grid.spacing) == (3, (2, 2, 2))
    with pytest.raises(ValueError, match="index as"):
        series[0]
    with pytest.raises(ValueError, match="not contiguous"):
        series.interleave(0, last[0])
    with pytest.raises(ValueError, match="but axes is"):
        voxkern.Series(array)


def test_device_arrays_stay_on_the_device(cuda):
    cupy = pytest.importorskip("cupy")
    array = cupy.asarray(noise((2, 4, 5, 6, 3)))
    series = voxkern.Series(array, "tzyxc", context=cuda)
    assert cupy.array_equal(series.interleave(1, cupy.empty_like(array[1])), array[1])
    np.testing.assert_array_equal(series[1, 2], array[1, ..., 2].get())
    np.testing.assert_array_equal(voxkern.Series(array[0])[3], array[0, 3].get())


def test_drift_of_a_movie_is_found_and_removed(context):
    scene = ndimage.gaussian_filter(noise((140, 150)), 2.5)
    shifts = [(0, 0), (1.5, -2.25), (-6, 4.5)]
    frames = [ndimage.shift(scene, shift)[20:-20, 20:-20] for shift in shifts]
    series = voxkern.Series([*frames, np.ones_like(frames[0])], "tyx", time_step=0.1)
    with pytest.warns(voxkern.VoxkernWarning) as caught:
        corrected, motions = voxkern.correct_motion(series, order=3)
    assert "doubtful: 3" in str(caught[-1].message)
    # A twentieth of a pixel, and the change in value that this makes.
    np.testing.assert_allclose([m.shift[1::-1] for m in motions[:3]], shifts, atol=0.05)
    inside = np.array(corrected)[:3, 10:-10, 10:-10]
    np.testing.assert_allclose(inside, [inside[0]] * 3, atol=0.002)
    tracker = voxkern.Tracker(frames[0])
    for frame, motion in zip(frames, motions, strict=False):
        np.testing.assert_array_equal(tracker.track(frame), motion)
