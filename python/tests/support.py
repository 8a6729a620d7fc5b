"""Inputs and references that the tests share."""

import os
from contextlib import contextmanager

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

import voxkern

SHAPE = (11, 19, 37)  # Primes miss every tile size.
SIGMA = (0.8, 1.5, 1.5)
# Float rounding over three short passes, on values of at most 1.
BLUR_TOLERANCE = 1e-6


def open_backend(backend):
    """A backend that VXK_TEST_BACKENDS lists must open. Without the list, what exists is tested."""
    if listed := os.environ.get("VXK_TEST_BACKENDS"):
        if backend not in (entry.split(":")[0] for entry in listed.split(",")):
            pytest.skip(f"{backend} is not in VXK_TEST_BACKENDS")
    elif all(device.backend != backend or device.problem for device in voxkern.devices()):
        pytest.skip(f"there is no {backend} device")
    return voxkern.Context(backend=backend)


def noise(shape=SHAPE, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


def blurred(array, sigma=SIGMA, mode="mirror", cval=0.0):
    return ndimage.gaussian_filter(
        np.asarray(array, float), sigma, mode=mode, cval=cval, truncate=3
    )


def assert_close(actual, expected, tolerance):
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(np.array(actual), expected, rtol=0, atol=tolerance)


def rigid(degrees, translation):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec(degrees, degrees=True).as_matrix()
    matrix[:3, 3] = translation
    return matrix


def beads(shape, centres, amplitudes):
    """Gaussian blobs of sigma 1.8 voxels."""
    volume = np.zeros(shape, np.float32)
    for centre, amplitude in zip(centres, amplitudes, strict=True):
        box = tuple(
            slice(max(int(c) - 8, 0), min(int(c) + 9, n))
            for c, n in zip(centre, shape, strict=True)
        )
        squares = sum((i - c) ** 2 for i, c in zip(np.ogrid[box], centre, strict=True))
        volume[box] += amplitude * np.exp(-squares / (2 * 1.8**2))
    return volume


def worst_error(found, truth, grid):
    """The farthest that two transforms disagree at the corners of a grid, in millimetres."""
    corners = grid.to_world(np.array(list(np.ndindex(2, 2, 2))) * (np.array(grid.shape) - 1))
    difference = (np.asarray(found) - truth)[:3]
    return np.linalg.norm(corners @ difference[:, :3].T + difference[:, 3], axis=1).max()


def moved_phantom(transform):
    """A pair that `transform` aligns. Only the moving image's header changes."""
    fixed, moving = voxkern.registration_phantom(48)
    grid, turn = moving.grid, transform[:3, :3]
    origin = turn @ grid.origin + transform[:3, 3]
    moved = voxkern.Grid(grid.shape, grid.spacing, origin, grid.direction @ turn.T)
    return fixed, moving.with_grid(moved)


@contextmanager
def local_cluster():
    """The client of two worker processes, each told its device as the manual says."""
    from dask.distributed import Client, Nanny, Scheduler, SpecCluster

    local = {"host": "127.0.0.1"}
    worker = {"nthreads": 1, "env": {"VXK_DEVICE": "0"}, **local}
    workers = {name: {"cls": Nanny, "options": worker} for name in ("a", "b")}
    options = {"dashboard": False, "dashboard_address": "127.0.0.1:0", **local}
    with SpecCluster(workers, {"cls": Scheduler, "options": options}) as cluster:
        with Client(cluster) as client:
            yield client
