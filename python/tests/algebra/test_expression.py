"""Formulas and the operators of Image, against NumPy."""

import numpy as np
import pytest

import voxkern

A, B = np.random.default_rng(0).random((2, 5, 9, 37), np.float32) + np.float32(0.5)


def test_one_launch_and_no_compiling_for_new_numbers(context):
    a, b = voxkern.Image(A), voxkern.Image(B)
    voxkern.evaluate("a * b + sqrt(a) * k - b", a=a, b=b, k=1)
    context.reset_counters()
    got = voxkern.evaluate("a * b + sqrt(a) * k - b", a=a, b=b, k=np.float32(2))
    counters = context.counters()
    assert counters["launches"] == 1
    assert counters["programs_built"] + counters["programs_loaded"] == 0
    assert got.dtype == np.float32
    np.testing.assert_allclose(got, A * B + np.sqrt(A) * 2 - B, rtol=1e-6)


def test_the_result_lies_on_the_grid_of_its_operands(context):
    placed = voxkern.Image(B, spacing=(3, 2, 1), origin=(1, 2, 3))
    assert voxkern.evaluate("a + b", a=A, b=placed).grid == placed.grid
    with pytest.raises(voxkern.ArgumentError, match=r"a \(origin.* from b \(origin"):
        voxkern.evaluate("a + b", a=placed, b=voxkern.Image(A, spacing=2))
    with pytest.raises(voxkern.ArgumentError, match="37 x 9 x 5, but b is 37 x 9 x 1"):
        voxkern.evaluate("a + b", a=A, b=B[0])


def test_outputs(context):
    array = A.copy()
    assert voxkern.evaluate("a + b", a=array, b=B, output=array) is array
    np.testing.assert_array_equal(array, A + B)
    voxkern.evaluate("k", k=3, output=array)
    assert (array == 3).all()
    assert voxkern.evaluate("a", a=np.int32([[2**20, 3]])).dtype == np.float64
    with pytest.raises(ValueError, match="nothing gives the result a shape"):
        voxkern.evaluate("k", k=3, output=np.float32)


def test_text_stays_text(context):
    with pytest.raises(voxkern.ArgumentError, match=r"^evaluate: column 2: formulas have no ';'"):
        voxkern.evaluate("a; } __kernel void other() {", a=A)
    with pytest.raises(ValueError, match="null character"):
        voxkern.evaluate("a\0 + b", a=A)
    with pytest.raises(TypeError, match="pass a str"):
        voxkern.evaluate(A)


def test_operators_run_on_the_device(context):
    a, b = voxkern.Image(A), voxkern.Image(B)
    for got, want in [(a + b, A + B), (1 - a, 1 - A), (a**2, A * A), (1 < a, A > 1)]:
        assert isinstance(got, voxkern.Image)
        np.testing.assert_array_equal(got, want)
    assert (a > 1).dtype == np.uint8
    same = a
    a += b
    assert a is same
    np.testing.assert_array_equal(a, A + B)


def test_only_a_comparison_of_one_voxel_is_true_or_false(context):
    small = voxkern.Image(np.float32([[0.25]]))
    assert float(small) == 0.25
    assert small > 0.125
    assert not small > 0.5
    with pytest.raises(ValueError, match="neither true nor false"):
        bool(voxkern.Image(A) > 1)
    with pytest.raises(TypeError, match="not one number"):
        float(voxkern.Image(A))
    assert voxkern.sum(voxkern.Image(A) > 1) == (A > 1).sum()


def test_operators_with_numpy_stay_numpys():
    image = voxkern.Image(A)
    two = np.float64(2)
    for got, want in [
        (B + image, B + A),
        (image - B, A - B),
        (image * two, A * two),
        (two * image, two * A),
        (image < B, A < B),
    ]:
        assert type(got) is np.ndarray
        assert got.dtype == want.dtype
        np.testing.assert_array_equal(got, want)
    assert image != voxkern.Image(A)
    assert image in {image}
    with pytest.raises(TypeError):
        image + "text"
