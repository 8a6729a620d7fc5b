"""Checking and guarding outputs."""

import numpy as np
import pytest

import voxkern
from support import assert_close, noise


def test_outputs_are_checked_early(tmp_path):
    voxkern.check_output(tmp_path / "a.nii")
    voxkern.check_output(tmp_path / "a.tfm", "transform")
    voxkern.check_output(tmp_path / "a.what", "any")
    with pytest.raises(voxkern.UnsupportedError, match="what"):
        voxkern.check_output(tmp_path / "a.what")
    with pytest.raises(voxkern.UnsupportedError, match="png"):
        voxkern.check_output(tmp_path / "a.png", "field")
    with pytest.raises(voxkern.FileError, match="absent"):
        voxkern.check_output(tmp_path / "absent" / "a.txt", "any")
    with pytest.raises(voxkern.ArgumentError, match="images"):
        voxkern.check_output(tmp_path / "a.fsl", "transform")
    assert not list(tmp_path.iterdir())


def test_a_guard_keeps_outputs_off_inputs(tmp_path):
    scan, link = tmp_path / "scan.nii", tmp_path / "link.nii"
    voxkern.write_image(scan, noise())
    link.symlink_to(scan)
    with pytest.raises(voxkern.ArgumentError, match="link.nii"), voxkern.guard():
        voxkern.read_image(scan)
        voxkern.write_file(link, "oops")
    with voxkern.guard([scan], in_place={scan: scan}):
        voxkern.write_image(scan, 2 * np.array(voxkern.read_image(scan)))
    assert_close(voxkern.read_image(scan), 2 * noise(), 0)


def test_small_files(tmp_path):
    voxkern.write_file(tmp_path / "note.txt", "5 µm")
    assert (tmp_path / "note.txt").read_bytes() == "5 µm".encode()
    picture = (255 * noise((4, 5, 3))).astype(np.uint8)
    voxkern.write_rgb_png(tmp_path / "colour.png", picture)
    assert_close(voxkern.read_image(tmp_path / "colour.png", channel=1), picture[..., 1], 0)
    voxkern.write_transform(tmp_path / "move.xfm", np.eye(4))
    info = voxkern.describe_transform_file(tmp_path / "move.xfm")
    assert info == voxkern.TransformFileInfo("mni", 3, moving_to_fixed=True)
