"""The adjoints without PyTorch."""

import subprocess
import sys

import numpy as np
import pytest

import voxkern
from support import SHAPE, noise, rigid

X, Y = noise() - 0.5, noise(seed=1) - 0.5
TURN = rigid((3, -4, 5), (0.3, 0.2, -0.6))


def dot(a, b):
    return np.vdot(np.array(a, float), np.array(b, float))


def test_importing_voxkern_imports_no_torch():
    blocked = "import sys; sys.modules['torch'] = None; import voxkern, voxkern.stream"
    subprocess.run([sys.executable, "-c", blocked], check=True)


def test_dot_products_agree(context):
    field = voxkern.Field(noise((*SHAPE, 3), 2))
    blur = voxkern.gaussian(X, 5), voxkern.gaussian_adjoint(Y, 5)
    chain = voxkern.Chain(field, TURN)
    move = voxkern.resample(X, chain), voxkern.resample_adjoint(Y, chain, X)
    for forward, adjoint in (blur, move):
        assert dot(forward, Y) == pytest.approx(dot(X, adjoint), abs=1e-5)


def test_derivatives_are_those_of_a_ramp(context):
    slope, indices = np.array([0.5, -1, 2]), np.moveaxis(np.indices(SHAPE)[::-1], 0, -1)
    weights = np.zeros(SHAPE, np.float32)
    weights[5, 9, 18] = 3
    field = voxkern.Field(np.full((*SHAPE, 3), 0.25, np.float32))
    found = voxkern.resample_derivatives(weights, (indices @ slope).astype("f4"), TURN, field=field)
    want = np.outer([*3 * slope, 0], [18.25, 9.25, 5.25, 1])
    np.testing.assert_allclose(found.transform, want, 1e-5)
    np.testing.assert_allclose(found.field, weights[..., None] * (slope @ TURN[:3, :3]), 1e-5)
