"""ITK's placement of an image, and the warning that it differs, against SimpleITK."""

import itertools
import warnings

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

import voxkern

PIXELS = np.arange(24, dtype="u1").reshape(2, 3, 4)


def corners(image):
    """In the order of their values, because ITK reverses some of MINC's axes."""
    ends = [(0, n - 1) for n in image.GetSize()]
    indices = sorted(itertools.product(*ends), key=image.GetPixel)
    return np.array([image.TransformIndexToPhysicalPoint(i) for i in indices])


def read(path, monkeypatch, placement):
    """Where voxkern puts the corners, and whether it spoke of ITK."""
    monkeypatch.setenv("VXK_PLACEMENT", placement)
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        image = voxkern.to_simpleitk(voxkern.read_image(path))
    return corners(image), any("ITK" in str(w.message) for w in heard)


def check(path, monkeypatch, *, warns_if_different=True):
    want = corners(sitk.ReadImage(path))
    tolerance = 1e-4 * np.ptp(want)  # The headers hold floats.
    placed, warned = read(path, monkeypatch, "itk")
    np.testing.assert_allclose(placed, want, atol=tolerance)
    assert not warned
    ours, warned = read(path, monkeypatch, "")
    assert warned == (warns_if_different and not np.allclose(ours, want, atol=tolerance))
    assert not read(path, monkeypatch, "voxkern")[1]


def form(seed):
    turn = Rotation.random(random_state=seed).as_matrix()
    return nibabel.affines.from_matvec(turn * (2, -3, 4), (5 + seed, 6, 7))


@pytest.mark.parametrize("change", ["none", "moved", "sheared", "pixdim", "negative", "micron"])
@pytest.mark.parametrize(
    ("qform_code", "sform_code"), [(0, 0), (1, 0), (0, 2), (1, 1), (1, 2), (2, 4)]
)
def test_nifti(tmp_path, monkeypatch, change, qform_code, sform_code):
    header = nibabel.Nifti1Header()
    header.set_data_shape(PIXELS.T.shape)
    header.set_data_dtype("u1")
    header["vox_offset"] = 352
    sform = form(change == "moved")
    sform[0, 1] += change == "sheared" and qform_code > 0
    header.set_qform(form(0), qform_code)
    header.set_sform(sform, sform_code)
    header["pixdim"][1] *= {"pixdim": 2, "negative": -1}.get(change, 1)
    header.set_xyzt_units("micron" if change == "micron" else "mm")
    (path := tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(4) + PIXELS.tobytes())
    check(path, monkeypatch)


@pytest.mark.parametrize(
    "lines",
    [
        "space: RAS\nspace directions: (0,2,0) (3,0,0) (0,0,4)\nspace origin: (1,2,3)",
        'space: LPS\nspace directions: (2,0,0) (0,3,0) (0,0,4)\nspace units: "um" "um" "um"',
        "axis mins: 1 2 3\naxis maxs: 9 11 13",
    ],
)
def test_nrrd(tmp_path, monkeypatch, lines):
    header = f"NRRD0005\ntype: uchar\ndimension: 3\nsizes: 4 3 2\nencoding: raw\n{lines}\n\n"
    (path := tmp_path / "a.nrrd").write_bytes(header.encode() + PIXELS.tobytes())
    check(path, monkeypatch)


@pytest.mark.parametrize(
    "lines", ["Origin: 1 2 3\nOffset: 4 5 6", "DistanceUnits = um", "elementspacing = 2 3 4"]
)
def test_metaimage(tmp_path, monkeypatch, lines):
    header = (
        f"NDims = 3\nDimSize = 4 3 2\n{lines}\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n"
    )
    (path := tmp_path / "a.mha").write_bytes(header.encode() + PIXELS.tobytes())
    check(path, monkeypatch)


@pytest.mark.parametrize("name", ["a.mrc", "a.mnc", "a.tif", "a.ome.tif"])
def test_formats_that_itk_always_reads_otherwise(tmp_path, monkeypatch, name):
    origin = (0, 0, 0) if name.endswith(".tif") else (3, 2, 1)
    image = voxkern.Image(PIXELS, spacing=(1, 0.25, 0.5), origin=origin)
    voxkern.write_image(path := tmp_path / name, image)
    check(path, monkeypatch, warns_if_different=False)
    monkeypatch.setenv("VXK_PLACEMENT", "itk")
    voxkern.write_image(path, image)
    np.testing.assert_allclose(corners(sitk.ReadImage(path)), corners(voxkern.to_simpleitk(image)))
