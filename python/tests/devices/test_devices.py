import json
import os
import subprocess
import sys

import pytest

import voxkern


def test_hidden_features_show(monkeypatch):
    monkeypatch.setenv("VXK_WITHOUT", "doubles, large-buffers")
    device = voxkern.Context().device
    assert device.without == ("doubles", "large-buffers")
    assert not device.has_f64
    assert device.problem is None
    assert device in voxkern.devices()


def test_an_unknown_feature_is_refused(monkeypatch):
    monkeypatch.setenv("VXK_WITHOUT", "wings")
    with pytest.raises(voxkern.VoxkernError, match="'wings'"):
        voxkern.devices()


def test_the_library_is_told_where_pip_puts_nvrtc(tmp_path):
    (tmp_path / "nvidia").mkdir()
    code = f"""if True:
        import json, sys, unittest.mock
        from voxkern import _context
        sys.path[:] = [{str(tmp_path)!r}, {str(tmp_path / "nvidia")!r}]
        with unittest.mock.patch.object(_context, "lib") as lib:
            lib.vxk_add_package_folder.return_value = 0
            _context._add_package_folders()
        calls = lib.vxk_add_package_folder.call_args_list
        print(json.dumps([_context.text(call.args[0]) for call in calls]))"""
    output = subprocess.check_output([sys.executable, "-c", code], timeout=60)
    assert json.loads(output) == [os.fspath(tmp_path)]
