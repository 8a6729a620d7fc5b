"""Whole processes: start-up with a cold and a warm cache, and a registration from files.

As a script, it times the first and the second run of each main command, on small inputs.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from peers import noise
from timing import median_seconds

SIDE = 64
PEER_BLUR = """
import {xp} as xp, {ndimage} as ndimage
src = xp.fromfile('in.raw', 'float32').reshape([{side}] * 3)
ndimage.gaussian_filter(src, 2, mode='mirror', truncate=3).tofile('out.raw')
"""
COMMANDS = {
    "blur": "blur ultrasound/mr.nii.gz out.mha --sigma 2",
    "detect": "detect ultrasound/mr.nii.gz -o out.csv",
    "resample": "resample ultrasound/mr.nii.gz out.mha --transform turn.txt --like head.mha",
    "register": "register ultrasound/us.nii.gz ultrasound/mr.nii.gz -o out.tfm",
    "deformable": "register deformed/fixed.nii.gz deformed/moving.nii.gz --model deformable"
    " -o field.nii",
    "fdk": "fdk views.mha out.mha --geometry orbit.xml --like head.mha",
    "reconstruct": "reconstruct scan/views.tif out.mha --flat scan/flats.tif --dark scan/darks.tif"
    " --arc 180",
    "align-movie": "align-movie movie/movie.mrcs out.mrc --gain movie/gain.mrc",
    "align-views": "align-views views/view0.tif views/view1.tif -o aligned",
    "fuse": "fuse views/view0.tif views/view1.tif --transforms views -o out.mha",
}
INPUTS = (
    *(f"simulate {kind} {kind} --size {SIDE}" for kind in ("ultrasound", "deformed", "scan")),
    "simulate movie movie --size 256",
    "simulate views views --size 96",
    "geometry orbit.xml --views 90 --sid 1000 --sdd 1500",
    f"phantom head.mha --size {SIDE} --spacing 3",
    f"phantom views.mha --geometry orbit.xml --size {SIDE} --spacing 5",
)
MOVIE = "256,256,24,1"  # The width, height, frames and pixel size of the one above.
TURN = "0.96 -0.28 0 0\n0.28 0.96 0 0\n0 0 1 0\n0 0 0 1\n"
DOUBTFUL = 3  # The exit status of a job that finished, but may be wrong.


def with_empty_caches(folder: Path) -> dict[str, str]:
    """An environment in which every compiler starts from nothing."""
    cache = tempfile.mkdtemp(dir=folder)
    names = ("VXK_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR")
    return os.environ | {name: f"{cache}/{name}" for name in names}


def cold_and_warm(command: list[str], folder: Path) -> tuple[float, float]:
    """Cold is with every compiler's cache empty; the programs' own files may be in memory."""
    environment = with_empty_caches(folder)

    def run() -> None:
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)

    start = time.perf_counter()
    run()
    return time.perf_counter() - start, median_seconds(run)


def time_start(voxkern: str, backends: list[str], on_gpu: bool) -> Iterator[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        noise(1, (SIDE,) * 3).tofile(folder / "in.raw")
        (folder / "in.mhd").write_text(
            f"NDims = 3\nDimSize = {SIDE} {SIDE} {SIDE}\n"
            "ElementType = MET_FLOAT\nElementDataFile = in.raw\n"
        )
        blur = [voxkern, "blur", "in.mhd", "out.mha", "--sigma", "2", "--backend"]
        ours = {backend: cold_and_warm([*blur, backend], folder) for backend in backends}
        xp, ndimage = ("cupy", "cupyx.scipy.ndimage") if on_gpu else ("numpy", "scipy.ndimage")
        script = PEER_BLUR.format(xp=xp, ndimage=ndimage, side=SIDE)
        theirs = cold_and_warm([sys.executable, "-c", script], folder)
    for i, cache in enumerate(("cold", "warm")):
        yield {
            "name": f"process: blur a {SIDE}^3 file, {cache} cache",
            "seconds": {backend: times[i] for backend, times in ours.items()},
            "peers": [{"name": "CuPy" if on_gpu else "SciPy", "seconds": theirs[i]}],
        }


def time_registration(voxkern: str, backends: list[str], pair: list[Path]) -> dict[str, Any]:
    fixed, moving = (str(path.resolve()) for path in pair)
    peer: dict[str, Any] = {"name": "NiftyReg", "missing": "reg_aladin"}
    with tempfile.TemporaryDirectory() as name:
        ours = [voxkern, "register", fixed, moving, "-o", "out.tfm", "--backend"]
        seconds = {backend: cold_and_warm([*ours, backend], Path(name))[1] for backend in backends}
        if shutil.which("reg_aladin"):
            theirs = ["reg_aladin", "-ref", fixed, "-flo", moving, "-rigOnly", "-res", "out.nii"]
            peer = {"name": "NiftyReg", "seconds": cold_and_warm(theirs, Path(name))[1]}
    return {"name": "process: register two files", "seconds": seconds, "peers": [peer]}


def time_command(command: list[str], folder: Path, environment: dict[str, str]) -> str:
    """Its time, its processor time, and how many programs it compiled."""
    start, before = time.perf_counter(), os.times()
    done = subprocess.run(
        command, cwd=folder, env=environment | {"VXK_LOG": "info"}, capture_output=True, text=True
    )
    seconds, after = time.perf_counter() - start, os.times()
    if done.returncode not in (0, DOUBTFUL):
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    busy = sum(after[2:4]) - sum(before[2:4])  # The children's user and system time.
    return f"{seconds:.2f} ({busy:.2f}), {done.stderr.count('vxk: compiling')}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voxkern", type=Path, help="the command")
    parser.add_argument("jobs", nargs="*", default=list(COMMANDS), help="default: all")
    parser.add_argument("--inputs", type=Path, help="keep the inputs here, or use those here")
    parser.add_argument("--warm", action="store_true", help="run `voxkern warm` first")
    args = parser.parse_args()
    voxkern = str(args.voxkern.resolve())
    with tempfile.TemporaryDirectory() as name:
        caches = Path(name)
        folder = args.inputs or caches / "inputs"
        if not folder.exists():
            folder.mkdir()
            (folder / "turn.txt").write_text(TURN)
            for line in INPUTS:
                time_command([voxkern, *line.split()], folder, dict(os.environ))
        print("Seconds (of processor time), and programs compiled.\n")
        print("| command | first run | second run |\n|---|---|---|")
        warmed = with_empty_caches(caches)
        if args.warm:
            jobs = ",".join(job for job in args.jobs if job != "align-movie")
            warm = [voxkern, "warm", "--jobs", jobs, "--types", "u16,f32"]
            warm += ["--movie", MOVIE] if "align-movie" in args.jobs else []
            print(f"| warm | {time_command(warm, folder, warmed)} | |", flush=True)
        for job in args.jobs:
            environment = warmed if args.warm else with_empty_caches(caches)
            command = [voxkern, *COMMANDS[job].split()]
            first, second = (time_command(command, folder, environment) for _ in range(2))
            print(f"| {job} | {first} | {second} |", flush=True)


if __name__ == "__main__":
    main()
