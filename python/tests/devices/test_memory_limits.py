"""What a user is told when a shell or a job scheduler limits the process's memory."""

import os
import subprocess
import sys

import pytest

# Leaves the process 64 MiB beyond what it has by then, which no driver can start in.
LIMIT = """
import re, resource
used = int(re.search(r"{field}:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
resource.setrlimit(resource.{limit}, (used + (64 << 20),) * 2)
"""
ADDRESSES = LIMIT.format(field="VmSize", limit="RLIMIT_AS")
DATA = LIMIT.format(field="VmData", limit="RLIMIT_DATA")


def failure_of(limit, statement, **environment):
    script = f"import numpy, voxkern\nlarge = numpy.empty((1024,) * 3, 'u1')\n{limit}\n{statement}"
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 1
    return done.stderr


@pytest.mark.parametrize(("limit", "flag"), [(ADDRESSES, "-v"), (DATA, "-d")], ids=["-v", "-d"])
def test_running_out_names_the_limit_and_the_ways_out(limit, flag):
    message = failure_of(limit, "voxkern.Image(large)")
    assert "out of host memory for 1.00 GiB" in message
    assert f"(ulimit {flag})" in message
    assert "--memory" in message


def test_a_driver_that_does_not_start_is_not_called_missing(tmp_path):
    """A driver that cannot be mapped looks to the OpenCL loader like an empty folder."""
    drivers = {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    statement = "voxkern.Context(backend='opencl')"
    limited = failure_of(ADDRESSES, statement, **drivers)
    if "no such backend" in limited:
        pytest.skip("this build has no OpenCL")
    assert "no OpenCL driver started, probably because this process's memory is limited" in limited
    assert "no OpenCL driver is installed" not in limited


def test_a_limit_that_starves_the_compiler_is_warned_of():
    warmed = "first = voxkern.Context()\nimport warnings\nwarnings.simplefilter('error')"
    message = failure_of(warmed + ADDRESSES, "voxkern.Context()")
    assert "VoxkernWarning: this process's memory is limited" in message
