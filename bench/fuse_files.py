"""Times `voxkern fuse` from files to a file, and measures the process's peak memory.

It writes six views of SIDE x SIDE x SIDE / 3 16-bit voxels into FOLDER, 60 degrees apart or, with
--step, another angle, and fuses them into SIDE^3. Other flags go to the command.
"""

import argparse
import math
import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np

VIEWS, PLANE_STEP = 6, 3


def write_header(path: Path, side: int, planes: int, step: int) -> None:
    path.write_text(
        f"NDims = 3\nDimSize = {side} {side} {planes}\nElementSpacing = 1 1 {step}\n"
        f"ElementType = MET_USHORT\nElementDataFile = {path.stem}.raw\n"
    )


def write_view(path: Path, side: int, seed: int) -> None:
    """Shot noise on a background. Each plane is a different window of one array."""
    planes = -(-side // PLANE_STEP)
    counts = np.random.default_rng(seed).poisson(100, side * side + planes * 7919).astype("<u2")
    with path.with_suffix(".raw").open("wb") as raw:
        for plane in range(planes):
            raw.write(counts[plane * 7919 :][: side * side].data)
    write_header(path, side, planes, PLANE_STEP)


def write_turn(path: Path, degrees: float, side: int) -> None:
    cos, sin, middle = math.cos(math.radians(degrees)), math.sin(math.radians(degrees)), side / 2
    path.write_text(
        "#Insight Transform File V1.0\nTransform: AffineTransform_double_3_3\n"
        f"Parameters: {cos} 0 {sin} 0 1 0 {-sin} 0 {cos} 0 0 0\n"
        f"FixedParameters: {middle} {middle} {middle}\n"
    )


def seconds_and_peak_mib(command: list[str | Path]) -> tuple[float, float]:
    start = time.perf_counter()
    process = subprocess.Popen(command)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voxkern")
    parser.add_argument("folder", type=Path)
    parser.add_argument("side", type=int)
    parser.add_argument("suffixes", nargs="+", help="of the outputs, as in mha ome.zarr")
    parser.add_argument("--step", type=float, default=60, help="degrees between views")
    args, flags = parser.parse_known_args()
    folder, side = args.folder / str(args.side), args.side
    folder.mkdir(parents=True, exist_ok=True)
    views = [folder / f"view{number}.mhd" for number in range(VIEWS)]
    for number, view in enumerate(views):
        if not view.exists():
            write_view(view, side, number)
        write_turn(view.with_suffix(".tfm"), args.step * number, side)
    write_header(like := folder / "grid.mhd", side, side, 1)
    with like.with_suffix(".raw").open("wb") as sparse:
        sparse.truncate(2 * side**3)

    for suffix in args.suffixes:
        output = folder / f"fused.{suffix}"
        command = [args.voxkern, "fuse", *views, "--transforms", folder, "--like", like]
        seconds, peak = seconds_and_peak_mib([*command, "-o", output, *flags])
        print(f"{side}^3 to {suffix:9} {' '.join(flags):20} {seconds:6.2f} s {peak:6.0f} MiB")
        (shutil.rmtree if output.is_dir() else os.remove)(output)


if __name__ == "__main__":
    main()
