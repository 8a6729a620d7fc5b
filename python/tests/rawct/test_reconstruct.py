"""Raw CT against exact chords and NumPy, from every kind of source, and on a cluster."""

import os
import signal
from contextlib import suppress

import h5py
import numpy as np
import pytest
import zarr
from dask.distributed import Client, Nanny, Scheduler, SpecCluster, WorkerPlugin
from scans import chords, densities, write_exchange
from scipy import ndimage

import voxkern
import voxkern.dask

HALF_TURN = np.arange(120) * 1.5


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write_exchange(tmp_path_factory.mktemp("ct") / "scan.h5", HALF_TURN)


@pytest.fixture(scope="module")
def whole(path):
    return voxkern.reconstruct(path, across=True)


def assert_shows_the_balls(result):
    """Nearly as well as from flawless views and the true axis, where only aliasing errs."""
    expected, clear = densities(result.grid)
    views = voxkern.Image(chords(HALF_TURN)).with_grid(
        voxkern.Grid((120, 12, 72), 1, (-38.3, -5.5))
    )
    best = voxkern.fdk(views, voxkern.Scan(HALF_TURN, 0, 0), result.grid)
    error, least = (np.std((np.array(v) - expected)[clear]) for v in (result.volume, best))
    assert error < 1.2 * least < 0.05 * expected[clear].max()


def test_a_file_needs_nothing_more(path):
    result = voxkern.reconstruct(path)
    assert result.grid.shape == (72, 12, 72) and result.from_counts
    assert abs(result.axis.column - 38.3) < 0.1 and not result.axis.doubtful
    assert (result.repairs.dead, result.repairs.zingers) == (12 * 120, 1)
    np.testing.assert_allclose(result.drift, -np.log(np.linspace(1, 0.85, 120)), atol=1e-4)
    assert_shows_the_balls(result)


def test_arrays_and_files_agree(path, whole, tmp_path):
    assert_shows_the_balls(whole)
    np.savetxt(angles := tmp_path / "angles.txt", HALF_TURN)
    with h5py.File(path) as file:
        data, flat = file["exchange/data"], file["exchange/data_white"]
        sliced = voxkern.reconstruct(data, flat=flat, dark=100, angles=angles, across=True)
        out = tmp_path / "volume.nrrd"
        voxkern.reconstruct(data[...], out, flat=flat[0], dark=100, arc=180, across=True)
    np.testing.assert_array_equal(sliced.volume, whole.volume)
    np.testing.assert_array_equal(voxkern.read_image(out), whole.volume)


@pytest.mark.parametrize("name", ["volume.nii", "volume.nii.gz", "volume.h5"])
def test_the_default_axes_are_written_by_boxes(path, tmp_path, name):
    expected = voxkern.reconstruct(path)
    settled = {"axis": expected.axis.column, "drift": expected.drift, "host_memory": 240_000}
    if name.endswith(".h5"):
        with h5py.File(tmp_path / name, "w") as file:
            array = file.create_dataset("volume", expected.grid.shape, "f4")
            got = voxkern.reconstruct(path, array, **settled).volume[...]
    else:
        voxkern.reconstruct(path, tmp_path / name, **settled)
        got = voxkern.read_image(tmp_path / name)
    np.testing.assert_allclose(got, expected.volume, atol=1e-6)


def test_angles_that_do_not_match_are_told():
    views, shuffled = chords(HALF_TURN), np.random.default_rng(3).permutation(HALF_TURN)
    for fault, angles in ("disordered", shuffled), ("wrong-arc", 1.1 * HALF_TURN):
        with pytest.warns(voxkern.VoxkernWarning, match="do not match the views"):
            result = voxkern.survey_scan(views, angles=angles, axis=38.3)
        assert result.doubtful and result.angle_fault == fault
        assert not voxkern.survey_scan(views, angles=angles, axis=38.3, trust_angles=True).doubtful


def test_the_steps_make_the_whole(path, whole):
    with voxkern.RawScan(path) as scan:
        flat, dark = voxkern.median_frame(scan.flats()), voxkern.median_frame(scan.darks())
        clean, repairs = voxkern.repair_pixels(voxkern.flat_field(scan.projections(), flat, dark))
    clean = voxkern.remove_drift(clean, voxkern.measure_drift(clean))
    assert repairs == whole.repairs
    assert voxkern.find_axis(clean, HALF_TURN).column == pytest.approx(whole.axis.column, abs=1e-3)
    error = np.array(clean) - chords(HALF_TURN)
    error[..., 30] = error[40, 5, 44] = 0
    assert abs(error).max() < 1e-3


def test_rings_are_removed_as_in_numpy():
    stack = np.random.default_rng(1).random((37, 2, 30), np.float32)
    order = np.argsort(stack, 0, kind="stable")
    smooth = ndimage.median_filter(np.take_along_axis(stack, order, 0), (1, 1, 21), mode="mirror")
    expected = np.take_along_axis(smooth, np.argsort(order, 0), 0)
    np.testing.assert_array_equal(voxkern.remove_rings(stack), expected)


def test_mistakes_are_named():
    views = chords(HALF_TURN)
    with pytest.raises(ValueError, match="each of 120 views"):
        voxkern.survey_scan(views, angles=HALF_TURN[1:])
    with pytest.raises(voxkern.DataError, match="radians"):
        voxkern.survey_scan(views, angles=np.radians(HALF_TURN))
    with pytest.raises(ValueError, match="solver has 'lambda'"):
        voxkern.survey_scan(views, arc=180, method="tv", solver={"lambda": 1})
    with pytest.warns(voxkern.VoxkernWarning, match="spans"):  # From the thread of the bands.
        voxkern.reconstruct(views[:60], arc=90, axis=38.3, across=True)


def test_slabs_from_zarr_to_an_array_make_the_whole(path, whole, tmp_path):
    with h5py.File(path) as file:
        raw = zarr.create_array(tmp_path / "raw.zarr", data=file["exchange/data"][...])
        flat = file["exchange/data_white"][...]
    out = zarr.create_array(
        tmp_path / "out.zarr", shape=(12, 72, 72), chunks=(5, 72, 72), dtype="f4"
    )
    for source in raw, tmp_path / "raw.zarr":
        out[...] = 0
        voxkern.dask.reconstruct(source, out, slab=7, flat=flat, dark=100, arc=180)
        np.testing.assert_allclose(out[...], whole.volume, atol=1e-6)
    with pytest.warns(voxkern.VoxkernWarning, match="doubtful"):
        noise = np.random.default_rng(2).random((120, 12, 72), np.float32)
        voxkern.dask.reconstruct(noise, out, arc=180)


def test_iterative_slabs_stand_alone(path, tmp_path):
    out = zarr.create_array(tmp_path / "a.zarr", shape=(12, 72, 72), chunks=(4, 72, 72), dtype="f4")
    result = voxkern.dask.reconstruct(path, out, slab=4, method="cgls", iterations=8)
    expected, clear = densities(result.grid)
    assert np.std((out[...] - expected)[clear]) < 0.05 * expected[clear].max()
    with pytest.raises(ValueError, match="sart with sdd may depend"):
        voxkern.dask.reconstruct(path, out, method="sart", sid=100, sdd=200)


def test_a_killed_worker_changes_nothing(path, whole, tmp_path):
    marker = tmp_path / "killed"

    class Killer(WorkerPlugin):
        """Kills the first worker that finishes a slab, before it can say so."""

        def transition(self, key, start, finish, **_):
            if "reconstruct_slab" in str(key) and finish == "memory":
                with suppress(FileExistsError):
                    marker.touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)

    local = {"host": "127.0.0.1"}
    worker = {"cls": Nanny, "options": {"nthreads": 1, "memory_limit": 0, **local}}
    scheduler = {
        "cls": Scheduler,
        "options": {"dashboard": False, "dashboard_address": "127.0.0.1:0", **local},
    }
    with SpecCluster({0: worker, 1: worker}, scheduler) as cluster, Client(cluster) as client:
        client.register_plugin(Killer())
        result = voxkern.dask.reconstruct(path, tmp_path / "out.zarr", slab=2)
        with pytest.raises(voxkern.ArgumentError, match="off the detector"):
            voxkern.dask.reconstruct(path, tmp_path / "none.zarr", axis=500)
    assert marker.exists() and result.repairs == whole.repairs
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["killed", "out.zarr"]
    np.testing.assert_allclose(voxkern.read_image(tmp_path / "out.zarr"), whole.volume, atol=1e-6)
    with pytest.raises(FileExistsError):
        voxkern.dask.reconstruct(path, tmp_path / "out.zarr")
