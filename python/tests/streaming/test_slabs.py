"""Reading and writing files by slab."""

import nibabel
import numpy as np
import pytest

import voxkern
from support import assert_close, noise
from voxkern.stream import Reader, Writer

GRID = voxkern.Grid(noise().shape, (3, 2, 1), (4, 5, 6))


def test_a_reader_indexes_as_numpy_does(tmp_path):
    series = np.stack([noise(), noise(seed=1)])
    nibabel.save(nibabel.Nifti1Image(series.T, np.diag([1, 2, 3, 1])), tmp_path / "a.nii.gz")
    with Reader(tmp_path / "a.nii.gz", frame=1) as reader:
        assert (reader.shape, reader.grid.spacing, reader.dtype) == (GRID.shape, (3, 2, 1), "f4")
        assert (reader.info.format, reader.info.frames, reader.info.compressed) == ("NIfTI-1", 2, 1)
        s = np.s_
        for index in (
            3,
            -1,
            s[2:5],
            s[9:1:-3],
            s[::4, 2, 5:],
            s[5:5],
            s[..., 3],
            s[[4, 1]],
            s[9:99],
        ):
            assert_close(reader[index], series[1][index], 0)
        with pytest.raises(IndexError):
            reader[11]
    with pytest.raises(ValueError, match="closed"):
        reader[0]


def test_a_file_appears_whole_or_not_at_all(tmp_path):
    path = tmp_path / "a.nii"
    with pytest.raises(voxkern.ArgumentError, match="11"), Writer(path, GRID) as writer:
        writer.write(noise()[:4])
    with pytest.raises(TypeError, match="float64.*float32"), Writer(path, GRID) as writer:
        writer.write(np.zeros(GRID.shape))
    with pytest.raises(ValueError, match=r"\(37, 19\)"), Writer(path, GRID) as writer:
        writer.write(noise()[0].T)
    assert not list(tmp_path.iterdir())
    with Writer(path, GRID, dtype=np.float64) as writer:
        writer.write(noise()[0])
        writer.write(np.asfortranarray(noise()[1:]))
        assert not path.exists()
    written = nibabel.load(path)
    assert written.get_data_dtype() == np.float64 and written.header.get_zooms() == (1, 2, 3)
    assert_close(written.get_fdata().T, noise(), 0)
