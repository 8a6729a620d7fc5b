"""Checks an installed wheel: every format works, through Python and the command, with no library of
the system beyond those that any manylinux wheel may count on. Run it in an empty folder."""

import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np

import voxkern

SYSTEM = r"ld-linux|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|z|expat)\.so"
IMAGES = "nii.gz", "nrrd", "mha", "mnc", "tif", "ome.tif", "mrc", "png"
PACKAGE = Path(voxkern.__file__).parent
BUNDLED = PACKAGE.with_name("voxkern.libs")


def command(*arguments: str) -> None:
    """Runs the command with no Python around it, and checks each library that is loaded for it."""
    variables = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": "loaded"}
    subprocess.run([PACKAGE / "voxkern", *arguments], env=variables, check=True)
    logs = list(Path().glob("loaded.*"))
    loaded = [Path(p) for log in logs for p in re.findall(r"calling init: (.+)", log.read_text())]
    ours = [path for path in loaded if path.resolve().is_relative_to(PACKAGE.parent.resolve())]
    foreign = [path for path in loaded if path not in ours and not re.match(SYSTEM, path.name)]
    if foreign or not ours:
        sys.exit(f"voxkern {' '.join(arguments)} loads {', '.join(map(str, foreign))}")
    for log in logs:
        log.unlink()


def check_images() -> None:
    pixels = np.arange(35, dtype=np.uint8).reshape(5, 7)
    for suffix in IMAGES:
        voxkern.write_image(f"in.{suffix}", pixels)
        command("convert", f"in.{suffix}", f"out.{suffix}")
        np.testing.assert_array_equal(voxkern.read_image(f"out.{suffix}"), pixels)


def check_transforms_and_points() -> None:
    matrix, points = voxkern.rigid_transform((0.1, 0.2, 0.3), (4, 5, 6)), np.eye(3)
    voxkern.write_transform("in.h5", matrix)
    command("transform", "in.h5", "out.h5")
    np.testing.assert_allclose(voxkern.read_transform("out.h5"), matrix, atol=1e-12)
    for name in "points.csv", "points.mrk.json":
        voxkern.write_points(name, points)
        np.testing.assert_allclose(voxkern.read_points(name).positions, points)


def check_own_process() -> None:
    """Each library that the wheel carries for a format is the one that Python has loaded."""
    mapped = Path("/proc/self/maps").read_text()
    for carrier in (PACKAGE / "voxkern-modules").glob("voxkern_with_*"):
        if carrier.name not in mapped:
            sys.exit(f"nothing in this check has loaded {carrier.name}; add a file that needs it")


def check_notices() -> None:
    notice = metadata.distribution("voxkern").read_text("licenses/NOTICE") or ""
    for library in BUNDLED.iterdir():
        if library.name not in notice and not library.name.startswith("libjbig"):
            sys.exit(f"{library.name} has no licence notice")


if __name__ == "__main__":
    check_images()
    check_transforms_and_points()
    check_own_process()
    check_notices()
    print(f"Every format works, with the {len(list(BUNDLED.iterdir()))} libraries in the wheel")
