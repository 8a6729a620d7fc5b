"""Chunked work against SciPy and against one call on the whole, in threads and on a cluster."""

import os
import re
import signal
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
import zarr
from dask.distributed import WorkerPlugin

import voxkern
import voxkern.dask
from support import (
    BLUR_TOLERANCE,
    SIGMA,
    assert_close,
    beads,
    blurred,
    local_cluster,
    moved_phantom,
    noise,
    rigid,
    worst_error,
)


def write_zarr(path, array, chunks, repeats=1):
    depth = len(array)
    shape = (repeats * depth, *array.shape[1:])
    plain = {"zarr_format": 2, "compressor": None} if repeats > 1 else {}  # Quicker to write.
    store = zarr.open_array(path, mode="w", shape=shape, chunks=chunks, dtype=array.dtype, **plain)
    for i in range(repeats):
        store[i * depth : (i + 1) * depth] = array
    return path


def bead_volume(shape, count):
    """The beads brighten along x, so a chunk that was scaled by itself would find others."""
    centres = np.random.default_rng(0).random((count, len(shape))) * shape
    return beads(shape, centres, centres[:, -1] / shape[-1]) + 0.02 * noise(shape)


def assert_same_peaks(found, expected):
    assert len(expected) > 20
    for column in ("voxel", "value", "bright", "converged", "range"):
        np.testing.assert_array_equal(getattr(found, column), getattr(expected, column), column)
    assert_close(found.position, expected.position, 1e-9)
    assert_close(found.world, expected.world, 1e-9)


@pytest.fixture(params=["dask", "zarr"])
def chunked(request, tmp_path):
    if request.param == "dask":
        return da.from_array
    return lambda array, chunks: write_zarr(tmp_path / "volume.zarr", array, chunks)


@pytest.mark.parametrize("mode", ["mirror", "reflect", "nearest", "wrap", "constant"])
@pytest.mark.parametrize("chunks", [(5, 9, 12), (2, 19, 34)], ids=["ragged", "under-the-halo"])
def test_gaussian_matches_scipy(chunked, mode, chunks):
    result = voxkern.dask.gaussian(chunked(noise(), chunks), SIGMA, mode=mode, cval=0.5)
    assert isinstance(result, da.Array) and result.npartitions > 1
    assert_close(result.compute(), blurred(noise(), SIGMA, mode, 0.5), BLUR_TOLERANCE)


@pytest.mark.parametrize("mode", ["mirror", "wrap"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("gaussian", {"sigma": (0.1, 2.4, 1), "truncate": 4.5}),
        ("gaussian", {"sigma": (1, 0, 20)}),
        ("dog", {"sigma": (1, 2, 1.5), "ratio": 2, "image_sigma": (0.5, 1.9, 0)}),
    ],
)
def test_the_halo_follows_every_option(name, options, mode):
    result = getattr(voxkern.dask, name)(noise(), mode=mode, chunks=(5, 9, 12), **options)
    whole = getattr(voxkern, name)(noise(), mode=mode, **options)
    assert_close(result.compute(), np.asarray(whole), BLUR_TOLERANCE)


def test_dog_matches_scipy(chunked):
    expected = (blurred(noise()) - blurred(noise(), np.multiply(SIGMA, 1.5))) / 0.5
    result = voxkern.dask.dog(chunked(noise(), (6, 10, 13)), SIGMA, ratio=1.5)
    assert_close(result.compute(), expected, 4 * BLUR_TOLERANCE)


def test_different_volumes_stay_apart(tmp_path):
    paths = [write_zarr(tmp_path / f"{i}.zarr", noise(seed=i), (6, 10, 37)) for i in range(2)]
    results = dask.compute(*(voxkern.dask.gaussian(path, SIGMA) for path in paths))
    for seed, result in enumerate(results):
        assert_close(result, blurred(noise(seed=seed)), BLUR_TOLERANCE)


def test_different_filters_of_one_volume_stay_apart(chunked):
    volume = chunked(noise(), (6, 10, 13))
    modes = "mirror", "nearest"
    results = dask.compute(*(voxkern.dask.gaussian(volume, SIGMA, mode=mode) for mode in modes))
    for mode, result in zip(modes, results, strict=True):
        assert_close(result, blurred(noise(), SIGMA, mode), BLUR_TOLERANCE)


@pytest.mark.parametrize("shape", [(41, 70, 90), (150, 190)])
def test_detect_finds_the_peaks_of_the_whole(chunked, shape):
    array = bead_volume(shape, 150)
    array[(20,) * len(shape)] = np.nan
    grid = voxkern.Grid(shape, (3, 2, 1)[-len(shape) :], (10, 20, 30))
    with pytest.warns(voxkern.VoxkernWarning, match="not finite"):
        expected = voxkern.detect(voxkern.Image(array).with_grid(grid), find="both")
    volume = chunked(array, (20, 32, 40)[-len(shape) :])
    with pytest.warns(voxkern.VoxkernWarning, match="not finite"):
        found = voxkern.dask.detect(volume, find="both", grid=grid)
    assert_same_peaks(found, expected)


@pytest.mark.parametrize(
    ("place", "value", "words"),
    [(np.s_[3, 5, 7], 1e9, "hot"), (np.s_[:, :, :9], -1e6, "filler")],
)
def test_detect_leaves_out_what_the_whole_does(place, value, words):
    array = bead_volume((41, 70, 90), 40).astype("f4")
    array[place] = value
    with pytest.warns(voxkern.VoxkernWarning, match=words):
        expected = voxkern.detect(array)
    with pytest.warns(voxkern.VoxkernWarning, match=words):
        found = voxkern.dask.detect(da.from_array(array, 40))
    assert_same_peaks(found, expected)


def test_detect_keeps_the_grid_of_an_image():
    image = voxkern.Image(bead_volume((41, 70, 90), 150), spacing=(3, 2, 1), origin=(10, 20, 30))
    assert_same_peaks(voxkern.dask.detect(image, chunks=40), voxkern.detect(image))


@pytest.mark.parametrize(("slices", "sigma"), [(5, None), (12, None), (30, None), (30, (0, 2, 2))])
def test_chunks_of_one_slice_search_the_ends_only_if_the_whole_does(slices, sigma):
    array = bead_volume((41, 70, 90), 150)[10 : 10 + slices]
    found = voxkern.dask.detect(array, sigma, fit=False, chunks=(1, 70, 90))
    assert_same_peaks(found, voxkern.detect(array, sigma, fit=False))


def test_empty_chunks_are_harmless():
    array = bead_volume((150, 190), 150)
    volume = da.from_array(array, ((70, 0, 80), 190))
    assert_same_peaks(voxkern.dask.detect(volume), voxkern.detect(array))


def test_a_flat_volume_has_no_peaks():
    with pytest.warns(voxkern.VoxkernWarning, match="flat"):
        assert len(voxkern.dask.detect(da.ones((20, 30, 40), dtype="f4", chunks=20))) == 0


def test_mistakes_are_reported_before_any_task_runs():
    volume = da.from_array(noise(), 8)
    with pytest.raises(ValueError, match="3 axes"):
        voxkern.dask.gaussian(volume[None], 1)
    with pytest.raises(TypeError, match="complex64"):
        voxkern.dask.gaussian(volume.astype(np.complex64), 1)
    with pytest.raises(ValueError, match="sigma"):
        voxkern.dask.dog(volume, -1)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        voxkern.dask.gaussian(volume[volume[:, 0, 0] > 0.5], 1)
    with pytest.raises(ValueError, match="wrap"):
        voxkern.dask.detect(volume, mode="wrap")
    with pytest.raises(TypeError, match="modle"):
        voxkern.dask.register_pairs([(volume, volume)], modle="rigid")


@pytest.fixture(scope="module")
def client():
    with local_cluster() as client:
        yield client


@pytest.fixture(scope="module")
def slab():
    return (1000 * bead_volume((64, 128, 192), 150)).astype(np.float32)


def test_each_worker_searches_with_one_context(client, slab, tmp_path):
    path = write_zarr(tmp_path / "beads.zarr", slab, (32, 64, 64))
    assert_same_peaks(voxkern.dask.detect(path), voxkern.detect(slab))
    launches = client.run(lambda: voxkern.default_context().counters()["launches"])
    assert len(launches) == 2 and min(launches.values()) > 0


def test_worker_memory_stays_flat(client, slab, tmp_path):
    def peak_bytes(repeats):
        path = write_zarr(tmp_path / f"{repeats}.zarr", slab, slab.shape, repeats)
        # This resets the high-water mark, under which compiling would have left room to grow.
        client.run(lambda: Path("/proc/self/clear_refs").write_text("5"))
        assert len(voxkern.dask.detect(path)) > 100 * repeats
        statuses = client.run(lambda: Path("/proc/self/status").read_text()).values()
        return 1024 * max(int(re.search(r"VmHWM:\s*(\d+)", text)[1]) for text in statuses)

    peak_bytes(4)
    small, large = peak_bytes(4), peak_bytes(40)
    print(f"A worker's peak memory: {small >> 20} MiB, and {large >> 20} MiB at ten times the size")
    assert large - small < 0.1 * (40 - 4) * slab.nbytes


def test_pairs_are_registered_and_one_failure_spoils_no_other(client, tmp_path):
    truths = [rigid((4, -7, 5), (3, -2, 4)), rigid((-6, 0, 3), (-4, 1, 0))]
    (fixed, first), (_, second) = map(moved_phantom, truths)
    voxkern.write_image(tmp_path / "second.nrrd", second)
    pairs = [(fixed, first), (fixed, tmp_path / "second.nrrd"), (fixed, tmp_path / "absent.nrrd")]
    *futures, failed = client.compute(voxkern.dask.register_pairs(pairs, model="rigid"))
    for future, truth in zip(futures, truths, strict=True):
        assert worst_error(future.result(), truth, fixed.grid) < max(fixed.grid.spacing)
    with pytest.raises(voxkern.FileError, match="absent.nrrd"):
        failed.result()


def test_a_killed_worker_changes_nothing(client, slab, tmp_path):
    marker = tmp_path / "killed"

    class DieOnce(WorkerPlugin):
        """Kills the first worker to begin a third search. It takes two results with it."""

        searches = 0

        def transition(self, key, start, finish, **_):
            self.searches += finish == "executing" and "voxkern-detect" in str(key)
            if self.searches == 3:
                try:
                    marker.touch(exist_ok=False)
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    client.register_plugin(DieOnce())
    found = voxkern.dask.detect(write_zarr(tmp_path / "beads.zarr", slab, (32, 64, 64)))
    assert marker.exists()
    assert_same_peaks(found, voxkern.detect(slab))
