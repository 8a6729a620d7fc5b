"""Arrays of the types that no image holds."""

import warnings

import numpy as np
import pytest

import voxkern
from support import BLUR_TOLERANCE, SIGMA, assert_close, blurred, noise

pytestmark = [pytest.mark.usefixtures("context"), pytest.mark.filterwarnings("error")]

HELD_AS = {"?": "u1", "f2": "f4", "i8": "f8", "u8": "f8", "g": "f8", "q": "f8"}


def counts(dtype):
    return (noise() * 100).astype(int).astype(dtype)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("code", HELD_AS)
def test_every_real_type_is_read(code, order):
    array = counts(np.dtype(code).newbyteorder(order))
    image = voxkern.Image(array)
    assert image.dtype == HELD_AS[code]
    assert np.array_equal(image, array)
    assert_close(voxkern.gaussian(array, SIGMA), blurred(array), 100 * BLUR_TOLERANCE)


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_arrays_and_files_give_the_same_image(dtype, tmp_path):
    nibabel = pytest.importorskip("nibabel")
    source = nibabel.Nifti1Image(counts(dtype) << 40, np.eye(4), dtype=dtype)
    nibabel.save(source, tmp_path / "labels.nii")
    from_file, from_array = (
        voxkern.read_image(tmp_path / "labels.nii"),
        voxkern.from_nibabel(source),
    )
    assert from_array.dtype == from_file.dtype
    assert np.array_equal(from_array, from_file)


@pytest.mark.parametrize(
    ("dtype", "exact", "rounded"),
    [
        (np.int64, [2**53, -(2**63), 2**60], [2**53 + 1, 2**63 - 1]),
        (np.uint64, [2**63, 0], [2**63 + 1, 2**64 - 1]),
        (np.longdouble, [0.1, np.nan, np.inf], ["0.1", "1e400"]),
    ],
)
def test_only_values_that_change_are_warned_of(dtype, exact, rounded):
    if np.finfo(np.longdouble).bits == 64 and dtype == np.longdouble:
        pytest.skip("a long double is a double here")
    voxkern.Image(np.array([exact], dtype))
    with pytest.warns(voxkern.VoxkernWarning, match="changes 2 of its values") as heard:
        voxkern.statistics(np.array([exact + [dtype(value) for value in rounded]], dtype))
    assert len(heard) == 1


@pytest.mark.parametrize("dtype", ["u4", "i8", "u8", ">i8"])
def test_the_integer_filters_take_wide_integers_that_fit(dtype):
    array, narrow = counts(dtype), counts(np.int32)
    assert np.array_equal(voxkern.lowpass5(array), voxkern.lowpass5(narrow))
    assert np.array_equal(voxkern.lowpass9(array), voxkern.lowpass9(narrow))
    assert np.array_equal(voxkern.pyramid(array, 2)[1], voxkern.pyramid(narrow, 2)[1])
    array[1, 2, 3] = 2**31 if array.dtype.kind == "i" else np.iinfo(dtype).max
    with pytest.raises(ValueError, match="values beyond int32"):
        voxkern.lowpass9(array)


def test_a_result_must_be_of_a_type_that_images_hold():
    for output in (np.float16, counts(np.int64)):
        with pytest.raises(TypeError, match="which no image holds; use one of uint8"):
            voxkern.gaussian(noise(), SIGMA, output=output)


def test_an_ignored_mask_is_warned_of():
    voxkern.Image(np.ma.masked_greater(noise(), 2))
    with pytest.warns(voxkern.VoxkernWarning, match="mask is ignored"):
        voxkern.Image(np.ma.masked_greater(noise(), 0.5))


@pytest.mark.parametrize("name", ["float16", "bfloat16", "int64", "bool"])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_pytorch_tensors_of_other_types(name, device):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Its own, about the machine.
        torch = pytest.importorskip("torch")
        if device == "cuda" and not torch.cuda.is_available():
            pytest.skip("PyTorch has no GPU")
        tensor = torch.from_numpy(counts(np.int32)).to(device, getattr(torch, name))
    expected = blurred(tensor.double().cpu().numpy())
    assert_close(voxkern.gaussian(tensor, SIGMA), expected, 100 * BLUR_TOLERANCE)
