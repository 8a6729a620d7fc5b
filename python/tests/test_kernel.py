import numpy as np
import pytest

import voxkern
from support import SHAPE, assert_close, noise
from voxkern import Buffer, Kernel, Local, View

pytestmark = pytest.mark.usefixtures("context")

SOURCE = """
VXK_KERNEL void ramp(VXK_GLOBAL const float *in, VXK_GLOBAL float *out, int nx, int ny, float gain)
{
    const int x = vxk_global_id(0), y = vxk_global_id(1), z = vxk_global_id(2);
    const int i = (z * ny + y) * nx + x;
    out[i] = gain * in[i] + z;
}

VXK_KERNEL void add(VXK_GLOBAL float *pixels, vxk_layout at, short amount)
{
    VXK_FOR_ROWS(y, z, at)
        VXK_FOR_X(x, at.nx)
            pixels[vxk_row(at, y, z) + x] += amount;
}
"""

REVERSE_GROUPS = """
__kernel void reverse(__global float *pixels, __local float *row)
{
    const int i = get_local_id(0);
    row[i] = pixels[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    pixels[get_global_id(0)] = row[get_local_size(0) - 1 - i];
}
"""


@pytest.mark.parametrize("in_place", [False, True])
def test_a_kernel_runs_on_arrays(in_place):
    array = noise()
    output = array if in_place else np.empty_like(array)
    Kernel(SOURCE, "ramp").launch(SHAPE, Buffer(array), Buffer(output, "w"), 37, 19, 2.0)
    assert_close(output, 2 * noise() + np.indices(SHAPE, np.float32)[0], 0)


def test_a_kernel_from_a_file_runs_over_a_crop(tmp_path):
    (tmp_path / "add.cl").write_text(SOURCE)
    image, expected = voxkern.Image(noise()), noise()
    crop = image.crop((1, 2, 3), (4, 5, 6))
    Kernel.load(tmp_path / "add.cl", "add").launch_over(crop.shape, View(crop, "rw"), np.int16(-3))
    expected[1:5, 2:7, 3:9] -= 3
    assert_close(image, expected, 0)


def test_groups_and_local_memory(context):
    if context.device.backend != "opencl":
        pytest.skip("the kernel is in OpenCL C")
    array = noise((5, 8))
    Kernel(REVERSE_GROUPS, "reverse").launch([40], Buffer(array, "rw"), Local(32), group=[8])
    assert_close(array, noise((5, 8))[:, ::-1], 0)


def test_mistakes_are_named():
    with pytest.raises(voxkern.CompileError, match="nowhere"):
        Kernel("VXK_KERNEL void broken(int x) { x = nowhere; }", "broken")
    ramp, images = Kernel(SOURCE, "ramp"), (Buffer(noise()), Buffer(noise(), "w"))
    with pytest.raises(voxkern.ArgumentError, match="given i32, but takes f32"):
        ramp.launch(SHAPE, *images, 37, 19, 2)
    with pytest.raises(TypeError, match=r"Buffer\(array, access\)"):
        ramp.launch(SHAPE, noise(), noise(), 37, 19, 2.0)
    with pytest.raises(ValueError, match="access is 'x'"):
        ramp.launch(SHAPE, Buffer(noise(), "x"))
    with pytest.raises(TypeError, match="float16"):
        ramp.launch(SHAPE, Buffer(noise().astype(np.float16)))
