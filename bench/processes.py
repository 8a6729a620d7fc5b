"""Whole processes: start-up with a cold and a warm cache, and a registration from files."""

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


def cold_and_warm(command: list[str], folder: Path) -> tuple[float, float]:
    """Cold is with every compiler's cache empty; the programs' own files may be in memory."""
    cache = tempfile.mkdtemp(dir=folder)
    names = ("VXK_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR")
    environment = os.environ | {name: f"{cache}/{name}" for name in names}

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
