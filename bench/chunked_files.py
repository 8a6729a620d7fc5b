"""Times the reading of HDF5 and Zarr beside h5py and zarr, and finds the memory of `convert`.

Usage: chunked_files.py VOXKERN [FOLDER]

The files are 16-bit noisy blobs of 256 x 512 x 512, in FOLDER or under TMPDIR, read from the page
cache. Each time is the best of five, on the clock and summed over threads.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin
import numpy as np
import zarr

import voxkern

CUBES, SLICES = {"chunks": (64, 64, 64)}, {"chunks": (1, 512, 512)}
GZIP = {"compression": "gzip", "compression_opts": 1, "shuffle": True}
BLOSC = {"compressors": {"id": "blosc", "cname": "lz4", "shuffle": 1}, "zarr_format": 2}
CASES: dict[str, dict[str, Any]] = {
    "contiguous.h5": {},
    "raw-slices.h5": SLICES,
    "raw-small-cubes.h5": {"chunks": (16, 16, 16)},
    "gzip-cubes.h5": CUBES | GZIP,
    "gzip-slices.h5": SLICES | GZIP,
    "blosc-slices.h5": SLICES | dict(hdf5plugin.Blosc()),
    "raw-cubes.zarr": CUBES | {"compressors": None},
    "blosc-cubes.zarr": CUBES | BLOSC,
    "zstd-cubes.zarr": CUBES,
    "zstd-shards.zarr": {"chunks": (32, 32, 32), "shards": (128, 256, 256)},
}


def make_volume() -> Any:
    z, y, x = (np.sin(axis / 20).astype("f4") for axis in np.ogrid[:256, :512, :512])
    noise = np.random.default_rng(0).integers(0, 40, (256, 512, 512), "u2")
    return (1000 + 900 * z * y * x).astype("u2") + noise


def save(path: Path, volume: Any, copies: int = 1) -> None:
    layout = {"shape": (copies * len(volume), *volume.shape[1:]), "dtype": "u2"} | CASES[path.name]

    def fill(array: Any) -> None:
        for first in range(0, len(volume) * copies, len(volume)):
            array[first : first + len(volume)] = volume

    if path.suffix == ".zarr":
        fill(zarr.create_array(path, overwrite=True, **layout))
    else:
        with h5py.File(path, "w") as file:
            fill(file.create_dataset("volume", **layout))


def read_by_peer(path: Path) -> Any:
    if path.suffix == ".zarr":
        return zarr.open_array(path, mode="r")[:]
    with h5py.File(path) as file:
        return file["volume"][:]


def best_times(read: Callable[[], object]) -> str:
    times = []
    for _ in range(5):
        start = time.perf_counter(), time.process_time()
        read()
        times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    return "{:6.0f} {:6.0f}".format(*1000 * np.min(times, axis=0))


def peak_mebibytes(*command: str | Path) -> float:
    """Through a small parent, since a child's peak starts from that of the process that forked."""
    code = "import resource as r, subprocess, sys; subprocess.check_call(sys.argv[1:]); "
    code += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    return int(subprocess.check_output([sys.executable, "-c", code, *command])) / 1024


def main(tool: str, folder: Path) -> None:
    volume = make_volume()
    print(f"{len(os.sched_getaffinity(0))} processors; ms, as clock and CPU")
    print(f"{'':20} {'voxkern':>13} {'peer':>13}")
    for name in CASES:
        save(path := folder / name, volume)
        assert np.array_equal(voxkern.read_image(path), volume)
        ours, theirs = (partial(read, path) for read in (voxkern.read_image, read_by_peer))
        print(f"{name:20} {best_times(ours)} {best_times(theirs)}", flush=True)
    for name in "blosc-slices.h5", "blosc-cubes.zarr":
        for copies in 1, 10:
            save(folder / name, volume, copies)
            peak = peak_mebibytes(tool, "convert", folder / name, folder / "out.ome.zarr")
            shutil.rmtree(folder / "out.ome.zarr")
            print(f"convert {name} of {128 * copies} MiB to OME-Zarr: {peak:.0f} MiB at the peak")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=sys.argv[2] if len(sys.argv) > 2 else None) as scratch:
        main(sys.argv[1], Path(scratch))
