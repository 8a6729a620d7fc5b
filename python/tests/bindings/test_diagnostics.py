"""Fences, kernel times, injected failures and the log."""

import numpy as np
import pytest

import voxkern
from support import noise


def test_fences_times_and_failures(context):
    timed = voxkern.Context(backend=context.device.backend, time_kernels=True, variant="gpu")
    image = voxkern.Image.empty((64, 64), context=timed)
    for value in range(3):
        voxkern.fill(image, value + 0.5)
    fence = timed.fence()
    fence.wait()
    assert fence.poll()
    (time,) = timed.kernel_times()
    assert "fill" in time.name and time.launches == 3 and time.seconds > 0

    timed.inject_failure("launch", 2)
    voxkern.fill(image, 1.5)
    with pytest.raises(voxkern.DeviceError):
        voxkern.fill(image, 2.5)
    assert voxkern.backend_problem(context.device.backend) is None


def test_the_log_reaches_a_handler_and_warnings_stay_warnings(context, tmp_path):
    lines = []
    voxkern.set_log_handler(lambda *line: lines.append(line), ["kernels"])
    try:
        voxkern.scale(noise(), 2)
        with pytest.warns(voxkern.VoxkernWarning):
            voxkern.write_image(tmp_path / "lossy.png", 1e6 * noise((4, 5)))
    finally:
        voxkern.set_log_handler(None)
    voxkern.scale(noise(), 2)
    assert [(topic, line.split()[0]) for topic, line in lines] == [("kernels", "launch")]


def test_a_kernel_has_a_file_name_and_a_language(context, tmp_path):
    (tmp_path / "beside.h").write_text("#define VALUE 5\n")
    source = '#include "beside.h"\nVXK_KERNEL void set(VXK_GLOBAL float *p) { *p = VALUE; }\n'
    pixel = np.zeros((1, 1), np.float32)
    kernel = voxkern.Kernel(source, "set", file_name=tmp_path / "set.cl")
    kernel.launch([1], voxkern.Buffer(pixel, "w"))
    (tmp_path / "set.cl").write_text(source)
    assert pixel == 5 and voxkern.Kernel.language_of(tmp_path / "set.cl") == "portable"
