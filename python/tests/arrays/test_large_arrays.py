"""What large arrays get: copies on several threads, and blocks that overlap transfers."""

import dataclasses
import os
import threading

import numpy as np
import pytest

import voxkern
from support import BLUR_TOLERANCE, SHAPE, SIGMA, assert_close, blurred, noise
from voxkern import _operation
from voxkern._exchange import _host_copy

VIEWS = {
    "crop": lambda a: a[1:-2, 2:, :-3],
    "flipped": lambda a: a[::-1, :, ::-2],
    "transposed": lambda a: a.T,
    "one slice": lambda a: a[3:4, ::2],
    "2-D": lambda a: a[:, 5],
    "big-endian": lambda a: a.astype(">f4"),
}


@pytest.fixture
def copiers(monkeypatch):
    """Makes every copy take threads, and lists them."""
    started, start = [], threading.Thread.start
    monkeypatch.setattr(_host_copy, "_BYTES_FOR_A_THREAD", 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(5))
    monkeypatch.setattr(threading.Thread, "start", lambda self: started.append(self) or start(self))
    return started


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_threads_gather_and_scatter_any_strides(context, copiers, view):
    source, whole = view(noise()), np.full(SHAPE, -1, np.float32)
    assert np.array_equal(np.array(voxkern.Image(source)), source)
    target = view(whole)
    voxkern.copy(source, output=target)
    assert np.array_equal(target, source)
    assert np.count_nonzero(whole != -1) == (target.size if target.base is whole else 0)
    assert len(copiers) >= 5
    assert not any(thread.is_alive() for thread in copiers)


def test_the_caller_copies_if_no_thread_starts(copiers, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert np.array_equal(voxkern.Image(noise().T), noise().T)


@pytest.fixture
def card(context, monkeypatch):
    """A context that passes for a card, to which every array is large."""
    strict = voxkern.Context(backend=context.device.backend, strict=True)
    strict.device = dataclasses.replace(strict.device, kind="discrete_gpu")
    monkeypatch.setattr(_operation, "_LEAST_OVERLAPPED_BYTES", 0)
    return strict


def runs_in_blocks(*args, **kwargs):
    lines = []
    voxkern.set_log_handler(lambda _, line: lines.append(line))
    try:
        voxkern.gaussian(*args, **kwargs)
    finally:
        voxkern.set_log_handler(None)
    return any("blocks of" in line for line in lines)


def test_only_a_call_between_two_arrays_runs_in_blocks(card):
    source, output = noise(), np.empty(SHAPE, np.float32)
    assert runs_in_blocks(source, SIGMA, output=output, context=card)
    assert_close(output, blurred(source), BLUR_TOLERANCE)
    assert np.array_equal(output, voxkern.gaussian(source, SIGMA, context=card))
    assert not runs_in_blocks(source, SIGMA, context=card)
    assert not runs_in_blocks(voxkern.Image(source), SIGMA, output=output, context=card)
    assert not runs_in_blocks(source, SIGMA, output=voxkern.Image.empty(SHAPE), context=card)
    assert not runs_in_blocks(source, SIGMA, output=source, context=card)
    assert np.array_equal(source, output)


@pytest.mark.parametrize("shape", [(301, 283, 317), (5003, 5407)])
def test_overlapped_calls_have_the_bits_of_whole_ones(context, shape, monkeypatch):
    if context.device.kind != "discrete_gpu":
        pytest.skip("only a card overlaps transfers with kernels")
    monkeypatch.setattr(_operation, "_LEAST_OVERLAPPED_BYTES", 0)
    source = noise(shape)
    source[tuple(n // 3 for n in shape)] = np.nan
    for call in (
        lambda **more: voxkern.gaussian(source, 2, **more),
        lambda **more: voxkern.gaussian(source, 2, mode="wrap", **more),
        lambda **more: voxkern.dog(source, 1.8, mode="constant", cval=3, **more),
        lambda **more: voxkern.box_filter(source, 4, **more),
        lambda **more: voxkern.median_filter(source, 3, **more),
    ):
        context.reset_counters()
        overlapped = call(output=np.empty_like(source))
        assert context.counters()["downloads"] > 1
        assert np.array_equal(overlapped, call(), equal_nan=True)


def test_an_output_that_cannot_come_down_is_an_error(card):
    source = voxkern.copy(noise(), context=card)
    card.inject_failure("copy", 2)  # After one on the device.
    with pytest.raises(voxkern.errors.DeviceError):
        voxkern.copy(source, output=np.empty(SHAPE, np.float32))


def test_results_are_pinned_only_in_a_loop_that_drops_them(card, monkeypatch):
    homes, create = [], _operation.image_handle

    def note_home(function, home, *args):
        homes.append(home == card._handle)
        return create(function, home, *args)

    monkeypatch.setattr(_operation, "image_handle", note_home)
    monkeypatch.setattr(_operation, "_LEAST_UNPINNED_BYTES", 1)
    kept = [np.asarray(voxkern.copy(noise(seed=seed), context=card)) for seed in range(3)]
    assert homes == [False] * 3
    assert all(np.array_equal(array, noise(seed=seed)) for seed, array in enumerate(kept))
    kept.clear()
    assert voxkern.copy(noise((5, 6)), context=card).context is card
    voxkern.copy(noise(), context=card)
    assert homes[3:] == [False, True]
