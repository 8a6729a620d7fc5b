"""A caller's own queues and buffers, which these tests make by calling the drivers."""

import ctypes
import gc
import weakref
from ctypes import byref, c_size_t, c_void_p

import numpy as np
import pytest

import voxkern
from support import assert_close, noise
from voxkern import interop


class OpenCL:
    def __init__(self, handles):
        self.api, self.context = ctypes.CDLL("libOpenCL.so.1"), c_void_p(handles.context)
        self.api.clCreateCommandQueue.restype = self.api.clCreateBuffer.restype = c_void_p
        device = c_void_p(handles.device)
        self.queue = self.api.clCreateCommandQueue(self.context, device, c_size_t(0), None)

    def allocate(self, size):
        return self.api.clCreateBuffer(self.context, c_size_t(1), c_size_t(size), None, None)

    def read(self, memory, array):
        where = c_size_t(0), c_size_t(array.nbytes), c_void_p(array.ctypes.data)
        queue, memory = c_void_p(self.queue), c_void_p(memory)
        assert self.api.clEnqueueReadBuffer(queue, memory, 1, *where, 0, None, None) == 0


class Cuda:
    def __init__(self, handles):
        self.api, stream = ctypes.CDLL("libcuda.so.1"), c_void_p()
        assert self.api.cuCtxSetCurrent(c_void_p(handles.context)) == 0
        assert self.api.cuStreamCreate(byref(stream), 1) == 0
        self.queue = stream.value

    def allocate(self, size):
        address = c_void_p()
        assert self.api.cuMemAlloc_v2(byref(address), c_size_t(size)) == 0
        return address.value

    def read(self, memory, array):
        ends, stream = (c_void_p(array.ctypes.data), c_void_p(memory)), c_void_p(self.queue)
        assert self.api.cuMemcpyDtoHAsync_v2(*ends, c_size_t(array.nbytes), stream) == 0
        assert self.api.cuStreamSynchronize(stream) == 0


@pytest.fixture
def driver(context):
    return {"opencl": OpenCL, "cuda": Cuda}[context.device.backend](interop.handles(context))


def test_a_crop_is_lent_to_another_queue(context, driver):
    whole = voxkern.scale(noise(), 2)
    crop, raw = whole.crop((1, 2, 3), (4, 5, 6)), np.empty(noise().size, np.float32)
    with interop.acquire(crop) as buffer:
        interop.signal(driver.queue, context=context)
        driver.read(buffer.memory, raw)
        interop.wait_for(driver.queue, context=context)
        with pytest.raises(voxkern.BusyError):
            voxkern.fill(whole, 0)
    assert raw[buffer.offset + np.dot((3, 2, 1), buffer.strides)] == 2 * noise()[4, 4, 4]
    voxkern.fill(whole, 0)


def test_wrapped_memory_is_written_on_the_callers_queue_and_kept_alive(context, driver):
    class Buffer:
        int_ptr = driver.allocate(noise().nbytes)

    own = interop.QueueContext(driver.queue, backend=context.device.backend)
    assert interop.handles(own).queue == driver.queue
    owner = Buffer()
    alive, image = weakref.ref(owner), interop.wrap(owner, noise().shape, "f4", "w", context=own)
    view = voxkern.scale(noise(), 2, output=image).crop((0, 0, 0), (1, 1, 1))
    del owner, image
    gc.collect()
    assert alive()
    del view
    gc.collect()
    assert not alive()
    raw = np.empty_like(noise())
    driver.read(Buffer.int_ptr, raw)
    assert_close(raw, 2 * noise(), 0)
    with pytest.raises(TypeError, match="pass its handle"):
        interop.signal("queue", context=own)
