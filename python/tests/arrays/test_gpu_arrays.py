"""PyTorch, CuPy and Numba on a CUDA device: no transfers, and the right order between streams."""

import numpy as np
import pytest

import voxkern
from support import BLUR_TOLERANCE, SHAPE, SIGMA, assert_close, blurred, noise, open_backend

# Keeps a stream busy for a tenth of a second or so: work that fails to wait for it overtakes it.
STALL_CYCLES = 200_000_000


class PyTorch:
    def __init__(self):
        self.torch = pytest.importorskip("torch")
        self.from_dlpack = self.torch.from_dlpack
        self.finish = self.torch.cuda.synchronize

    def upload(self, array):
        return self.torch.from_numpy(array).cuda()

    def download(self, tensor):
        return tensor.cpu().numpy()

    def address(self, tensor):
        return tensor.data_ptr()

    def on_new_stream(self):
        return self.torch.cuda.stream(self.torch.cuda.Stream())

    def stall(self):
        self.torch.cuda._sleep(STALL_CYCLES)

    def assign(self, target, source):
        target.copy_(source)


class CuPy:
    def __init__(self):
        self.cupy = pytest.importorskip("cupy")
        self.from_dlpack = self.cupy.from_dlpack
        self.upload, self.download = self.cupy.asarray, self.cupy.asnumpy
        self.finish = self.cupy.cuda.runtime.deviceSynchronize
        source = """extern "C" __global__ void spin(long long cycles)
            { for (const long long start = clock64(); clock64() - start < cycles;); }"""
        self.spin = self.cupy.RawKernel(source, "spin")

    def address(self, array):
        return array.data.ptr

    def on_new_stream(self):
        return self.cupy.cuda.Stream(non_blocking=True)

    def stall(self):
        self.spin((1,), (1,), (np.int64(STALL_CYCLES),))

    def assign(self, target, source):
        target.data.copy_from_device_async(source.data, source.nbytes)


@pytest.fixture(scope="module", params=[PyTorch, CuPy])
def library(request, cuda):
    """Compiling, loading and allocating wait for the device, and would hide a missing wait."""
    library = request.param()
    library.stall()
    array = library.upload(noise(seed=9))
    library.assign(array, library.from_dlpack(voxkern.gaussian(array, SIGMA)))
    library.finish()
    return library


@pytest.fixture
def opencl(cuda):
    voxkern.set_default_context(open_backend("opencl"))
    yield voxkern.default_context()
    voxkern.set_default_context(cuda)


def transfers(context):
    counters = context.counters()
    return counters["uploads"], counters["downloads"]


def test_a_round_trip_transfers_nothing(library, cuda):
    array = library.upload(noise())
    cuda.reset_counters()
    result = library.from_dlpack(voxkern.gaussian(array, SIGMA))
    assert transfers(cuda) == (0, 0)
    assert cuda.counters()["launches"] > 0
    assert result.__dlpack_device__() == array.__dlpack_device__()
    assert_close(library.download(result), blurred(noise()), BLUR_TOLERANCE)


@pytest.mark.parametrize("in_place", [False, True])
def test_an_output_is_filled_on_the_device(library, cuda, in_place):
    array = library.upload(noise())
    output = array if in_place else library.upload(noise(seed=1))
    cuda.reset_counters()
    assert voxkern.gaussian(array, SIGMA, output=output) is output
    assert transfers(cuda) == (0, 0)
    assert_close(library.download(output), blurred(noise()), BLUR_TOLERANCE)


def test_overlapping_and_unaligned_slices(library, cuda):
    pixels = noise((SHAPE[0] + 1, *SHAPE[1:]))
    array = library.upload(pixels)
    cuda.reset_counters()
    voxkern.gaussian(array[1:], SIGMA, output=array[:-1])
    assert transfers(cuda) == (0, 0)
    assert_close(library.download(array[:-1]), blurred(pixels[1:]), BLUR_TOLERANCE)


def test_import_and_export_share_the_memory(library):
    array = library.upload(noise())
    again = library.from_dlpack(voxkern.from_dlpack(array, writable=True))
    assert library.address(again) == library.address(array)


def test_an_input_is_awaited_on_its_stream(library, cuda):
    array, fresh = library.upload(noise(seed=1)), library.upload(noise(seed=2))
    library.finish()
    cuda.reset_counters()
    with library.on_new_stream():
        library.stall()
        library.assign(array, fresh)
        result = library.download(library.from_dlpack(voxkern.gaussian(array, SIGMA)))
    assert transfers(cuda) == (0, 0)
    assert_close(result, blurred(noise(seed=2)), BLUR_TOLERANCE)


def test_a_consumer_on_a_third_stream_awaits_the_result(library):
    array, fresh, copy = (library.upload(noise(seed=seed)) for seed in (3, 4, 5))
    producer, consumer = library.on_new_stream(), library.on_new_stream()
    library.finish()
    with producer:
        library.stall()
        library.assign(array, fresh)
        # Unlike a borrowed array, an image lets the call return before its work is done.
        image = voxkern.from_dlpack(array)
    result = voxkern.gaussian(image, SIGMA)
    with consumer:
        shared = library.from_dlpack(result)
        library.assign(copy, shared)
    library.finish()
    assert_close(library.download(copy), blurred(noise(seed=4)), BLUR_TOLERANCE)


def test_a_consumers_write_reaches_the_host(library):
    image, fresh = voxkern.gaussian(noise(), SIGMA), library.upload(noise(seed=6))
    np.array(image)  # The host now has a copy that could go stale.
    library.finish()
    with library.on_new_stream():
        shared = library.from_dlpack(image)
        library.stall()
        library.assign(shared, fresh)
    with pytest.raises(voxkern.BusyError):
        np.array(image)
    del shared
    assert_close(image, noise(seed=6), 0)


def test_a_result_goes_back_in(library, cuda):
    once = library.from_dlpack(voxkern.gaussian(library.upload(noise()), SIGMA))
    cuda.reset_counters()
    twice = library.from_dlpack(voxkern.gaussian(once, SIGMA))
    assert transfers(cuda) == (0, 0)
    assert_close(library.download(twice), blurred(blurred(noise())), 2 * BLUR_TOLERANCE)


def test_a_choice_of_opencl_is_honoured_through_the_host(library, opencl):
    array, fresh = library.upload(noise(seed=1)), library.upload(noise())
    voxkern.gaussian(array, SIGMA, output=array)
    library.finish()
    with library.on_new_stream():
        library.stall()
        library.assign(array, fresh)
        result = voxkern.gaussian(array, SIGMA)
        voxkern.gaussian(array, SIGMA, output=array)
    assert result.context is opencl is voxkern.from_dlpack(array).context
    assert_close(result, blurred(noise()), BLUR_TOLERANCE)
    assert_close(library.download(array), blurred(noise()), BLUR_TOLERANCE)


def test_unusable_arrays_are_refused(library):
    with pytest.raises(ValueError, match="contiguous"):
        voxkern.gaussian(library.upload(noise())[:, :, ::2], 1)
    with pytest.raises(ValueError, match="1 axes"):
        voxkern.gaussian(library.upload(noise((5,))), 1)


def test_half_floats_are_widened(library):
    halves = noise().astype(np.float16)
    result = voxkern.gaussian(library.upload(halves), 1)
    assert_close(result, np.array(voxkern.gaussian(halves.astype(np.float32), 1)), 0)


class InterfaceOnly:
    """Hides DLPack, as the arrays of RTK have none."""

    def __init__(self, array):
        self.array = array

    @property
    def __cuda_array_interface__(self):
        return self.array.__cuda_array_interface__


@pytest.fixture(scope="module")
def cupy(cuda):
    library = CuPy()
    library.stall()
    voxkern.gaussian(library.upload(noise()), SIGMA).astype("f4")
    library.finish()
    return library


def test_the_cuda_array_interface_is_taken_without_a_transfer(library, cuda):
    array, output = library.upload(noise()), library.upload(noise(seed=1))
    cuda.reset_counters()
    voxkern.gaussian(InterfaceOnly(array), SIGMA, output=InterfaceOnly(output))
    assert transfers(cuda) == (0, 0)
    assert_close(library.download(output), blurred(noise()), BLUR_TOLERANCE)


def test_the_stream_that_the_interface_names_is_awaited(cupy):
    array, fresh = cupy.upload(noise(seed=1)), cupy.upload(noise(seed=2))
    cupy.finish()
    with cupy.on_new_stream():
        cupy.stall()
        cupy.assign(array, fresh)
        result = voxkern.gaussian(InterfaceOnly(array), SIGMA)
    assert_close(result, blurred(noise(seed=2)), BLUR_TOLERANCE)


def test_each_side_of_the_interface_sees_the_others_writes(cupy):
    image, fresh = voxkern.gaussian(noise(), SIGMA), cupy.upload(noise(seed=6))
    np.array(image)  # The host now has a copy that could go stale.
    shared = cupy.cupy.asarray(image)
    assert cupy.address(shared) == image.__cuda_array_interface__["data"][0]
    assert_close(cupy.download(shared), blurred(noise()), BLUR_TOLERANCE)
    stream = cupy.on_new_stream()
    with stream:
        cupy.stall()
        cupy.assign(shared, fresh)
    assert_close(image, noise(seed=6), 0)
    voxkern.gaussian(image, SIGMA, output=image)
    assert_close(cupy.download(shared), blurred(noise(seed=6)), BLUR_TOLERANCE)


def test_numba_arrays_go_in_and_out(cuda):
    numba = pytest.importorskip("numba.cuda")
    array = numba.to_device(noise())
    cuda.reset_counters()
    result = numba.as_cuda_array(voxkern.gaussian(array, SIGMA))
    assert transfers(cuda) == (0, 0)
    assert_close(result.copy_to_host(), blurred(noise()), BLUR_TOLERANCE)
