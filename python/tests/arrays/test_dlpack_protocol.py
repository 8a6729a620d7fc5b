"""What DLPack's specification asks of a producer and a consumer, on the host."""

import ctypes

import pytest

import voxkern
from support import assert_close, noise

READ_ONLY, IS_COPIED = 1, 2

pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def flags_of(capsule):
    """They follow the version, the manager's context and the deleter."""
    return ctypes.c_uint64.from_address(pointer_of(capsule, b"dltensor_versioned") + 24).value


def read_only_image():
    array = noise()
    array.flags.writeable = False
    return voxkern.from_dlpack(array)


class Copier:
    """A producer that cannot share its memory."""

    def __dlpack__(self, **options):
        return voxkern.Image(noise()).__dlpack__(**options | {"copy": True})


@pytest.mark.parametrize(
    ("copy", "flags"), [(None, READ_ONLY), (False, READ_ONLY), (True, IS_COPIED)]
)
def test_flags(copy, flags):
    assert flags_of(read_only_image().__dlpack__(max_version=(1, 0), copy=copy)) == flags


@pytest.mark.parametrize(
    ("version", "name"),
    [(None, b"dltensor"), ((0, 8), b"dltensor"), ((2, 0), b"dltensor_versioned")],
)
def test_the_version_is_the_newest_that_both_know(version, name):
    assert pointer_of(voxkern.Image(noise()).__dlpack__(max_version=version), name)


@pytest.mark.parametrize(
    ("call", "also", "words"),
    [
        (lambda: read_only_image().__dlpack__(), voxkern.ArgumentError, "read-only"),
        (lambda: voxkern.Image(noise()).__dlpack__(stream=1), ValueError, "host memory"),
        (lambda: voxkern.Image(noise()).__dlpack__(dl_device=(2, 0)), BufferError, "device"),
        (lambda: voxkern.Image.empty((4, 4)).__dlpack__(), voxkern.UnwrittenError, "written"),
        (lambda: voxkern.from_dlpack(noise()[:, ::2]), voxkern.ArgumentError, "contiguous"),
        (lambda: voxkern.from_dlpack(noise().astype("c8")), voxkern.ArgumentError, "complex"),
    ],
)
def test_a_refusal_is_a_buffer_error(call, also, words):
    with pytest.raises(BufferError, match=words) as caught:
        call()
    assert isinstance(caught.value, also)


def test_a_producers_copy_is_read_but_not_written():
    assert_close(voxkern.from_dlpack(Copier()), noise(), 0)
    with pytest.raises(BufferError, match="only copies"):
        voxkern.from_dlpack(Copier(), writable=True)
