"""How arrays go in and out: layouts, types, outputs, sharing and DLPack on the host."""

import gc
import pickle
import tracemalloc
import weakref

import numpy as np
import pytest

import voxkern
from support import BLUR_TOLERANCE, SHAPE, SIGMA, assert_close, blurred, noise

pytestmark = pytest.mark.usefixtures("context")


def read_only(array):
    array.flags.writeable = False
    return array


def misaligned(array):
    shifted = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    shifted[...] = array
    return shifted


LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=2)[:, :, ::2],
    "reversed": lambda array: array[::-1, :, ::-1],
    "big-endian": lambda array: array.astype(">f4"),
    "misaligned": misaligned,
}
MORE_INPUTS = {
    "read-only": read_only,
    "broadcast": lambda array: np.broadcast_to(array[0], array.shape),
    "lists": np.ndarray.tolist,
    "bool": lambda array: array > 0.5,
}


@pytest.mark.parametrize("name", LAYOUTS | MORE_INPUTS)
def test_any_layout_is_read(name):
    array = (LAYOUTS | MORE_INPUTS)[name](noise())
    assert_close(voxkern.gaussian(array, SIGMA), blurred(array), BLUR_TOLERANCE)


@pytest.mark.parametrize("name", LAYOUTS)
def test_any_layout_is_written(name):
    output = LAYOUTS[name](noise(seed=1))
    assert voxkern.gaussian(noise(), SIGMA, output=output) is output
    assert_close(output, blurred(noise()), BLUR_TOLERANCE)


def test_an_output_may_be_or_overlap_the_input():
    array = noise()
    voxkern.gaussian(array, SIGMA, output=array)
    assert_close(array, blurred(noise()), BLUR_TOLERANCE)
    array = noise()
    voxkern.gaussian(array[1:], SIGMA, output=array[:-1])
    assert_close(array[:-1], blurred(noise()[1:]), BLUR_TOLERANCE)


@pytest.mark.parametrize("in_place", [False, True])
def test_a_cpu_device_works_in_the_arrays_own_memory(context, monkeypatch, in_place):
    if context.device.kind != "cpu":
        pytest.skip("the device is not a CPU")
    monkeypatch.delenv("VXK_STRICT", raising=False)
    cpu = voxkern.Context("cpu")
    array = noise((40, 128, 128))
    expected = blurred(array)
    output = array if in_place else np.empty_like(array)
    tracemalloc.start()
    voxkern.gaussian(array, SIGMA, output=output, context=cpu)
    numpy_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert numpy_bytes < array.nbytes / 10
    assert (cpu.counters()["uploads"], cpu.counters()["downloads"]) == (0, 0)
    assert_close(output, expected, BLUR_TOLERANCE)


def test_an_array_is_given_back_after_the_call():
    array = noise()
    result = voxkern.gaussian(array, SIGMA)
    array[...] = 0
    watcher = weakref.ref(array)
    del array
    assert watcher() is None
    assert_close(result, blurred(noise()), BLUR_TOLERANCE)


@pytest.mark.parametrize(
    ("array", "error", "words"),
    [
        (np.zeros(5, np.float32), ValueError, r"shape is \(5,\); use 2 axes"),
        (np.zeros((2, 2, 2, 2)), ValueError, "3 axes"),
        (np.zeros((0, 4)), ValueError, "empty"),
        (np.zeros((4, 4), np.complex64), TypeError, "complex64"),
        (np.zeros((4, 4), "datetime64[s]"), TypeError, "pixels are real numbers"),
        ("brain.nii", TypeError, "read_image"),
        (None, TypeError, "NoneType"),
    ],
)
def test_a_wrong_rank_or_type_is_named(array, error, words):
    with pytest.raises(error, match=words):
        voxkern.gaussian(array, 1)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"sigma": (1, 2)}, ValueError, "each of 3 axes"),
        ({"sigma": -1}, voxkern.ArgumentError, "^Gaussian blur: sigma"),
        ({"mode": "edge"}, ValueError, "mirror, reflect, nearest, wrap, constant"),
        ({"truncate": 0}, ValueError, "truncate is 0"),
        ({"output": np.zeros((3, 3), np.float32)}, ValueError, r"output has shape \(3, 3\)"),
        ({"output": np.zeros(SHAPE, np.uint8)}, voxkern.ArgumentError, "the output is u8"),
        ({"output": read_only(noise())}, ValueError, "read-only"),
        ({"output": np.zeros(SHAPE, bool)}, TypeError, "pixel type is bool"),
        ({"output": np.zeros(5, np.float32)}, ValueError, "2 axes"),
        ({"output": []}, TypeError, "list cannot be written"),
        ({"mode": ["wrap"] * 3}, ValueError, "use one of mirror"),
        ({"context": "cpu"}, TypeError, "context is a str; pass a voxkern.Context"),
        ({"memory": "64M"}, ValueError, "memory is '64M'; use a number"),
        ({"memory": 10}, MemoryError, "budget"),
    ],
)
def test_a_wrong_option_is_named(options, error, words):
    array = noise()
    with pytest.raises(error, match=words):
        voxkern.gaussian(array, **{"sigma": 1} | options)
    voxkern.from_dlpack(array, writable=True)  # BusyError, if the failed call still held it.


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: voxkern.Image(voxkern.Image(noise(), spacing=2)), "lose its geometry"),
        (lambda: voxkern.Image(noise()).with_grid(SHAPE), "pass a voxkern.Grid"),
        (lambda: voxkern.from_dlpack([1, 2]), "does not offer DLPack"),
        (lambda: voxkern.from_nibabel(noise()), "not a nibabel image"),
        (lambda: voxkern.project(noise(), None, SHAPE), "pass a voxkern.Scan"),
        (lambda: voxkern.resample(noise(), "motion.tfm"), "read_transform"),
        (lambda: voxkern.resample(noise(), like=5), "gives no grid"),
        (lambda: voxkern.set_default_context("cpu"), "pass a voxkern.Context"),
    ],
)
def test_a_wrong_kind_of_object_is_named(call, words):
    with pytest.raises(TypeError, match=words):
        call()


def test_another_packages_image_is_told_from_ours():
    sitk = pytest.importorskip("SimpleITK")
    with pytest.raises(TypeError, match=r"is a SimpleITK\.Image; .*from_simpleitk"):
        voxkern.to_nibabel(sitk.GetImageFromArray(noise()))
    with pytest.raises(TypeError, match=r"a voxkern\.Image is not a SimpleITK image"):
        voxkern.from_simpleitk(voxkern.Image(noise()))


def test_views_follow_the_coherence_rules():
    image = voxkern.gaussian(noise(), SIGMA)
    view = np.asarray(image)
    assert not view.flags.writeable
    assert np.shares_memory(view, np.asarray(image))
    with pytest.raises(voxkern.BusyError, match="np.array"):
        voxkern.gaussian(noise(), SIGMA, output=image)
    del view
    image.numpy(writable=True)[...] = noise(seed=1)
    assert_close(voxkern.gaussian(image, SIGMA), blurred(noise(seed=1)), BLUR_TOLERANCE)
    with pytest.raises(voxkern.UnwrittenError):
        np.asarray(voxkern.Image.empty((4, 4)))


def test_a_chain_stays_on_the_device(context):
    strict = voxkern.Context(backend=context.device.backend, strict=True)
    result = voxkern.gaussian(voxkern.gaussian(noise(), SIGMA, context=strict), SIGMA)
    assert_close(result, blurred(blurred(noise())), 2 * BLUR_TOLERANCE)
    assert (strict.counters()["uploads"], strict.counters()["downloads"]) == (1, 1)


def test_a_crop_is_a_view_in_its_place():
    image = voxkern.Image(noise(), spacing=(3, 2, 1), origin=(10, 20, 30))
    crop = image.crop((1, 2, 3), (4, 5, 6))
    assert crop.grid.origin == (13, 24, 33)
    assert_close(crop, noise()[1:5, 2:7, 3:9], 0)
    crop.numpy(writable=True)[...] = 7
    assert image[1, 2, 3] == 7
    assert image[0, 2, 3] == noise()[0, 2, 3]


def test_astype_rounds_and_saturates():
    image = voxkern.Image(np.array([[-3, 0.6, 2.5, 300]], np.float32))
    assert image.astype(np.uint8).numpy().tolist() == [[0, 1, 2, 255]]


def test_an_image_survives_pickling():
    image = voxkern.Image(noise(), (3, 2, 1), (4, 5, 6), [[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    copy = pickle.loads(pickle.dumps(image))
    assert copy.grid == image.grid
    assert_close(copy, noise(), 0)


class Legacy:
    """A producer from before DLPack 1.0."""

    def __init__(self, source):
        self.source = source

    def __dlpack__(self, stream=None):
        return self.source.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.source.__dlpack_device__()


@pytest.mark.parametrize("producer", [lambda source: source, Legacy], ids=["1.0", "legacy"])
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f4", "f8"])
def test_dlpack_shares_memory_with_numpy(producer, dtype):
    array = np.arange(24).reshape(2, 3, 4).astype(dtype)
    image = voxkern.from_dlpack(producer(array), writable=True)
    again = np.from_dlpack(producer(image.crop((1, 0, 1), (1, 2, 2))))
    assert again.dtype == dtype
    assert np.shares_memory(again, array)
    assert again.tolist() == [[[13, 14], [17, 18]]]

    watcher = weakref.ref(array)
    del array, image
    assert watcher() is not None
    del again
    assert watcher() is None


def test_dlpack_keeps_read_only_memory_read_only():
    with pytest.raises(ValueError, match="read-only"):
        voxkern.from_dlpack(read_only(noise()), writable=True)
    image = voxkern.from_dlpack(read_only(noise()))
    assert not np.from_dlpack(image).flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        voxkern.gaussian(noise(), SIGMA, output=image)


def test_an_export_holds_the_image_until_it_is_deleted():
    image = voxkern.gaussian(noise(), SIGMA)
    image.__dlpack__(max_version=(1, 0))  # A capsule that nobody takes.
    gc.collect()
    shared = np.from_dlpack(image, device="cpu")
    shared[...] = noise(seed=1)
    with pytest.raises(voxkern.BusyError):
        voxkern.gaussian(image, SIGMA)
    del shared
    assert_close(voxkern.gaussian(image, SIGMA), blurred(noise(seed=1)), BLUR_TOLERANCE)


def test_a_copy_through_dlpack_leaves_the_image_free():
    image = voxkern.Image(noise())
    copy = np.from_dlpack(image, copy=True)
    copy[...] = 0
    assert_close(image, noise(), 0)


def test_pytorch_tensors_on_the_host():
    torch = pytest.importorskip("torch")
    tensor, output = torch.from_numpy(noise()), torch.zeros(SHAPE)
    voxkern.gaussian(tensor, SIGMA, output=output)
    assert_close(output.numpy(), blurred(noise()), BLUR_TOLERANCE)
    result = torch.from_dlpack(voxkern.gaussian(tensor, SIGMA))
    assert_close(result.cpu().numpy(), blurred(noise()), BLUR_TOLERANCE)
