"""Times `voxkern reconstruct` on a made-up parallel scan of raw counts, from file to file.

    python bench/reconstruct.py [--size 2048] [--rows N] [--folder /dev/shm] [-- FLAGS ...]

Each FLAGS is one run's further flags, as in "--across --backend opencl". The whole scan takes
16 GiB of the folder, and its volume 32 GiB. It needs only NumPy.
"""

import argparse
import json
import os
import shlex
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

BEAM, DARK = 20000, 100
AXIS_OFFSET = 13.3  # Columns from the middle.
# Each rod's x, z and radius as shares of the detector's width, and its density times that width.
RODS = [(0, 0, 0.4, 1.0), (0.2, 0.1, 0.05, 2.0), (-0.15, 0.2, 0.08, -0.5), (0.05, -0.3, 0.02, 4.0)]


def start_file(path: Path, shape: tuple[int, ...]) -> int:
    """Writes a MetaImage header for u16 pixels, and returns its length."""
    header = (
        f"ObjectType = Image\nNDims = 3\nDimSize = {' '.join(map(str, shape[::-1]))}\n"
        "ElementType = MET_USHORT\nElementDataFile = LOCAL\n"
    )
    return path.write_bytes(header.encode())


def write_frames(path: Path, means: NDArray[np.float32], rows: int) -> None:
    """A frame for each row of `means`, with photon noise and a zinger."""
    shape = (len(means), rows, means.shape[1])
    offset = start_file(path, shape)
    noise = np.random.default_rng(1).standard_normal((rows + len(means), shape[2]), np.float32)

    def write(index: int) -> None:
        frame = means[index] + np.sqrt(means[index]) * noise[index : index + rows]
        frame[index % rows, index * 7 % shape[2]] = 60000
        pixels = frame.astype("<u2")
        os.pwrite(file.fileno(), pixels, offset + index * pixels.nbytes)

    with path.open("r+b") as file, ThreadPoolExecutor() as pool:
        list(pool.map(write, range(len(means))))


def write_scan(folder: Path, size: int, rows: int) -> None:
    angles = np.arange(size)[:, None] * np.pi / size
    u = (np.arange(size) - (size - 1) / 2 - AXIS_OFFSET) / size
    integrals = np.zeros((size, size))
    for x, z, radius, density in RODS:
        across = u - x * np.cos(angles) + z * np.sin(angles)
        integrals += 2 * density * np.sqrt(np.maximum(radius**2 - across**2, 0))
    write_frames(folder / "views.mha", (DARK + BEAM * np.exp(-integrals)).astype("f4"), rows)
    write_frames(folder / "flats.mha", np.full((10, size), DARK + BEAM, "f4"), rows)
    write_frames(folder / "darks.mha", np.full((10, size), DARK, "f4"), rows)


def middle_density(path: Path, size: list[int]) -> float:
    """The mean of the voxels around the volume's centre, which should be 1 / the scan's size."""
    shape = size[::-1]
    voxels = np.memmap(
        path, "<f4", "r", path.stat().st_size - 4 * int(np.prod(shape)), tuple(shape)
    )
    return float(voxels[tuple(slice(n * 15 // 32, n * 17 // 32 + 1) for n in shape)].mean())


def time_run(folder: Path, flags: str, size: int) -> None:
    output = folder / "volume.mha"
    command: list[str | Path] = [os.environ.get("VOXKERN", "voxkern"), "reconstruct"]
    command += [folder / "views.mha", output]
    command += ["--flat", folder / "flats.mha", "--dark", folder / "darks.mha", "--arc", "180"]
    start = time.perf_counter()
    done = subprocess.run(
        [*command, "--json", *shlex.split(flags)], stdout=subprocess.PIPE, check=True
    )
    seconds = time.perf_counter() - start
    result = json.loads(done.stdout)
    axis_error = result["axis"] - (size - 1) / 2 - AXIS_OFFSET
    density = middle_density(output, result["size"]) * size
    print(
        f"{seconds:6.2f} s  axis off by {axis_error:+.2f}, density {density:.3f} of 1  {flags}",
        flush=True,
    )
    output.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=2048, help="columns and views")
    parser.add_argument("--rows", type=int, help="default: the size")
    parser.add_argument("--folder", default="/dev/shm")
    parser.add_argument("runs", nargs="*", default=[""], metavar="FLAGS")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        write_scan(Path(folder), arguments.size, arguments.rows or arguments.size)
        for flags in arguments.runs:
            time_run(Path(folder), flags, arguments.size)


if __name__ == "__main__":
    main()
