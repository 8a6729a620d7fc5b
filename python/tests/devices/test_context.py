import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import voxkern
from support import BLUR_TOLERANCE, SIGMA, assert_close, blurred, noise


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)


def test_a_device_is_chosen_by_index():
    assert voxkern.Context(0).device == voxkern.devices()[0]
    with pytest.raises(voxkern.NoDeviceError, match="no-such-card"):
        voxkern.Context("no-such-card")


def test_threads_share_a_context(context):
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda seed: voxkern.gaussian(noise(seed=seed), SIGMA), range(40))
    for seed, result in enumerate(results):
        assert result.context is context
        assert_close(result, blurred(noise(seed=seed)), BLUR_TOLERANCE)


def test_calls_leave_no_memory_behind(context):
    before = context.counters()["buffers_in_use"]
    for _ in range(20):
        voxkern.gaussian(noise(), SIGMA).numpy()
    assert context.counters()["buffers_in_use"] == before


def test_a_context_stays_in_its_process(context):
    with pytest.raises(TypeError, match="another process"):
        pickle.dumps(context)


def test_a_forked_child_gets_an_error():
    result = run_python("""if True:
        import os, numpy, voxkern
        voxkern.default_context()
        if os.fork() == 0:
            try:
                voxkern.gaussian(numpy.ones((4, 4)), 1)
            except voxkern.ForkedError as error:
                print(error, flush=True)
            os._exit(0)  # As multiprocessing does: a driver's exit handlers are the parent's.
        os.wait()""")
    assert "fork" in result.stdout


def test_exit_with_live_views_and_queued_work():
    result = run_python(f"""if True:
        import numpy, voxkern
        image = voxkern.from_dlpack(numpy.ones((11, 19, 37), "f4"))
        view, shared = numpy.asarray(image), numpy.from_dlpack(image)
        queued = voxkern.gaussian(image, {SIGMA})""")
    assert (result.returncode, result.stderr) == (os.EX_OK, "")
