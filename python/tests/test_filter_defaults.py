"""The defaults that Python's signatures show are those of the C library."""

import numpy as np
import pytest

import voxkern
from support import noise
from voxkern._calls import check, created, struct
from voxkern._detect import _unpack
from voxkern._native import lib
from voxkern._operation import Operation

pytestmark = pytest.mark.usefixtures("context")


@pytest.mark.parametrize("name", ["gaussian", "dog"])
def test_a_filter_has_the_defaults_of_c(name):
    image = noise()
    with Operation(None) as op:
        src, opts = op.read(image), struct(f"vxk_{name}_opts", sigma=[1.8] * 3)
        check(getattr(lib, f"vxk_{name}")(op.ctx, op.output(src, lib.VXK_F32), src._handle, opts))
    np.testing.assert_array_equal(getattr(voxkern, name)(image, 1.8), op.result)


def test_detection_has_the_defaults_of_c():
    image = noise((30, 60, 60))  # Its peaks crowd both sides of the threshold.
    with Operation(None) as op:
        src, opts = op.read(image), struct("vxk_detect_opts")
        found = created(
            "vxk_peaks **",
            lib.vxk_peaks_release,
            lambda peaks: lib.vxk_detect(op.ctx, src._handle, opts, peaks),
        )
    want = _unpack(found, 3)
    assert len(want) > 100
    np.testing.assert_array_equal(voxkern.detect(image).value, want.value)
