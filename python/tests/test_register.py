import signal
import threading

import numpy as np
import pytest

import voxkern
from support import assert_close, moved_phantom, rigid, worst_error

pytestmark = pytest.mark.usefixtures("context")

TRUTH = rigid((4, -7, 5), (3, -2, 4))


def test_a_moved_pair_is_registered():
    fixed, moving = moved_phantom(TRUTH)
    fractions = []
    found = voxkern.register(fixed, moving, progress=fractions.append)
    assert (found.verdict, found.doubtful) == ("trusted", False)
    assert worst_error(found, TRUTH, fixed.grid) < max(fixed.grid.spacing)
    assert fractions == sorted(fractions) and fractions[-1] == 1
    assert voxkern.resample(moving, found, fixed).grid == fixed.grid


def test_a_start_is_refined_without_a_search():
    fixed, moving = moved_phantom(TRUTH)
    start = rigid((0, 0, 0), (1.5, 0, -1)) @ TRUTH
    found = voxkern.register(fixed, moving, start=start, search_distance=0, search_degrees=0)
    assert found.verdict == "unchecked"
    assert worst_error(found, TRUTH, fixed.grid) < max(fixed.grid.spacing)


def test_unusable_data_raises_the_librarys_message():
    fixed, moving = moved_phantom(TRUTH)
    with pytest.raises(voxkern.DataError, match="mask"):
        voxkern.register(fixed, moving, fixed_mask=np.zeros(fixed.shape, bool))


def test_a_bare_mask_covers_its_image_and_doubts_are_named():
    fixed, moving = moved_phantom(TRUTH)
    local = {"start": TRUTH, "search_distance": 0, "search_degrees": 0}
    found = voxkern.register(fixed, moving, moving_mask=np.ones(moving.shape, bool), **local)
    assert found.doubts == () and found.significance > 6
    assert worst_error(found, TRUTH, fixed.grid) < max(fixed.grid.spacing)
    with pytest.raises(voxkern.ArgumentError, match="sizes must match"):
        voxkern.register(fixed, moving, fixed_mask=np.ones((5, 5, 5)))
    noise = np.random.default_rng(0).random(moving.shape, "f4")
    found = voxkern.register(fixed, voxkern.Image(noise).with_grid(moving.grid), **local)
    assert found.doubtful and "chance" in found.doubts


def test_an_exception_from_progress_cancels():
    calls = []

    def fail(fraction):
        calls.append(fraction)
        raise KeyError("enough")

    with pytest.raises(KeyError, match="enough"):
        voxkern.register(*moved_phantom(TRUTH), progress=fail)
    assert len(calls) == 1


def test_another_thread_runs_meanwhile_and_ctrl_c_cancels(context):
    pair = moved_phantom(TRUTH)
    context.reset_counters()
    voxkern.register(*pair)
    whole = context.counters()["launches"]
    context.reset_counters()

    def interrupt():
        while context.counters()["launches"] == 0:
            pass
        signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    thread = threading.Thread(target=interrupt, daemon=True)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        voxkern.register(*pair)
    thread.join()
    assert 0 < context.counters()["launches"] < whole


def test_fit_transform_recovers_a_motion():
    points = np.random.default_rng(0).normal(0, 20, (6, 3))
    assert_close(
        voxkern.fit_transform(points, points @ TRUTH[:3, :3].T + TRUTH[:3, 3]), TRUTH, 1e-9
    )
