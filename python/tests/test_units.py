"""Each of NIfTI's units comes to LPS millimetres, from nibabel as from a file."""

import nibabel
import numpy as np
import pytest

import voxkern

SKEW_RAS = np.array([[2, 0.25, 0.5, 10], [0.5, 3, 0.25, 20], [0.25, 0.5, 4, 30], [0, 0, 0, 1]])


@pytest.mark.parametrize(
    ("unit", "millimetres"), [("unknown", 1), ("meter", 1e3), ("mm", 1), ("micron", 1e-3)]
)
def test_nifti_units(tmp_path, unit, millimetres):
    nifti = nibabel.Nifti1Image(np.zeros((2, 3, 4), np.float32), SKEW_RAS)
    nifti.header.set_xyzt_units(unit, "sec")
    nibabel.save(nifti, path := tmp_path / "a.nii")
    want = (SKEW_RAS @ (1, 2, 3, 1))[:3] * (-1, -1, 1) * millimetres
    for image in (voxkern.from_nibabel(nifti), voxkern.read_image(path, placement="voxkern")):
        np.testing.assert_allclose(image.grid.to_world((3, 2, 1)), want, rtol=1e-12)
