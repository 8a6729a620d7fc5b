"""The rules of the CUDA array interface, with host memory in place of a device's.

test_gpu_arrays.py has the same exchanges with real arrays and streams.
"""

from types import SimpleNamespace

import numpy as np
import pytest

import voxkern
from support import BLUR_TOLERANCE, SHAPE, SIGMA, assert_close, blurred, noise, open_backend
from voxkern._exchange import _cuda_array
from voxkern._native import ffi, lib


class Offered:
    def __init__(self, array, **entries):
        self.array = array
        self.__cuda_array_interface__ = array.__array_interface__ | entries


class OfferedAndCopyable(Offered):
    def __array__(self, dtype=None, copy=None):
        return self.array


def consume(image):
    """As consumers do: it keeps the image and the address, and never reports back."""
    interface = image.__cuda_array_interface__
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=image))


@pytest.fixture
def awaited(monkeypatch):
    """Passes an OpenCL context off as CUDA's. Gives the streams that it is told to wait for."""
    streams = []

    def wait_for(context, stream):
        streams.append(int(ffi.cast("uintptr_t", stream)))
        return lib.VXK_OK

    class HostLibrary:
        vxk_cuda_wait_for = staticmethod(wait_for)

        def vxk_cuda_wrap(self, context, *arguments):
            return lib.vxk_image_wrap(*arguments)

        def __getattr__(self, name):
            return getattr(lib, name)

    monkeypatch.setattr(_cuda_array, "lib", HostLibrary())
    monkeypatch.setattr(_cuda_array, "_device_of", lambda address: 0)
    context = open_backend("opencl")
    context.cuda_ordinal = 0
    voxkern.set_default_context(context)
    yield streams
    voxkern.set_default_context(None)


@pytest.mark.parametrize(("stream", "expected"), [(None, 1), (2, 2), (0xABC0, 0xABC0)])
def test_an_input_is_awaited_on_its_stream(awaited, stream, expected):
    result = voxkern.gaussian(Offered(noise(), stream=stream), SIGMA)
    assert awaited == [expected]
    assert_close(result, blurred(noise()), BLUR_TOLERANCE)


def test_an_output_may_overlap_the_input(awaited):
    pixels = noise((SHAPE[0] + 1, *SHAPE[1:]))
    expected = blurred(pixels[1:])
    voxkern.gaussian(Offered(pixels[1:]), SIGMA, output=Offered(pixels[:-1]))
    assert_close(pixels[:-1], expected, BLUR_TOLERANCE)


@pytest.mark.parametrize(
    ("array", "entries", "words"),
    [
        (noise()[:, :, ::2], {}, "contiguous"),
        (noise().astype("f2"), {}, "float16"),
        (noise().astype(">f4"), {}, ">f4"),
        (noise(), {"mask": Offered(noise())}, "mask"),
        (noise(), {"version": 4}, "version 4"),
    ],
)
def test_what_cannot_be_shared_is_copied_or_refused(awaited, array, entries, words):
    with pytest.raises(BufferError, match=words):
        voxkern.gaussian(Offered(array, **entries), SIGMA)
    copyable = OfferedAndCopyable(array, **entries)
    assert_close(voxkern.gaussian(copyable, SIGMA), blurred(array.astype("f4")), BLUR_TOLERANCE)
    with pytest.raises(BufferError, match=words):
        voxkern.gaussian(array, SIGMA, output=copyable)


def test_a_read_only_array_is_not_written(awaited):
    array = noise()
    array.flags.writeable = False
    with pytest.raises(BufferError, match="read-only"):
        voxkern.gaussian(noise(), SIGMA, output=Offered(array))


def test_each_side_sees_the_others_writes(awaited):
    image = voxkern.gaussian(noise(), SIGMA)
    shared = consume(image)
    assert_close(shared, blurred(noise()), BLUR_TOLERANCE)
    for seed in (1, 2):
        shared[...] = noise(seed=seed)
        assert_close(np.asarray(image), noise(seed=seed), 0)
        voxkern.gaussian(image, SIGMA, output=image)
        assert_close(shared, blurred(noise(seed=seed)), BLUR_TOLERANCE)


def test_a_crop_is_offered_with_its_strides_and_holds_its_parent(awaited):
    image = voxkern.gaussian(noise(), SIGMA)
    shared = consume(image.crop((1, 2, 3), (2, 3, 4)))
    assert_close(shared, blurred(noise())[1:3, 2:5, 3:7], BLUR_TOLERANCE)
    shared[...] = 7
    with pytest.raises(voxkern.BusyError):
        np.array(image)
    del shared
    assert (image[1:3, 2:5, 3:7] == 7).all()


def test_pixels_that_others_read_are_offered_read_only(awaited):
    image = voxkern.gaussian(noise(), SIGMA)
    view = np.asarray(image)
    assert not consume(image).flags.writeable
    assert_close(image, view, 0)


def test_an_image_on_the_host_has_no_interface():
    assert not hasattr(voxkern.Image(noise()), "__cuda_array_interface__")
