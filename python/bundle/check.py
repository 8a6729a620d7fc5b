"""Checks an installed wheel: every format works, through Python and the command, with no library of
the system beyond those that any manylinux wheel may count on. Run it in an empty folder."""

import json
import re
import struct
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np

import voxkern

SYSTEM = r"ld-linux|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|z|expat)\.so"
IMAGES = "nii.gz", "nrrd", "mha", "mnc", "tif", "ome.tif", "mrc", "png", "ome.zarr"
PIXELS = np.arange(30, dtype=np.uint8).reshape(5, 6)
PACKAGE = Path(voxkern.__file__).parent
BUNDLED = PACKAGE.with_name("voxkern.libs")


def require_own(who: str, loaded: list[Path]) -> None:
    ours = [path for path in loaded if path.resolve().is_relative_to(PACKAGE.parent.resolve())]
    foreign = [path for path in loaded if path not in ours and not re.match(SYSTEM, path.name)]
    if foreign or not ours:
        sys.exit(f"{who} loads {', '.join(map(str, foreign)) or 'nothing of the wheel'}")


def command(*arguments: str) -> None:
    """Runs the command with no Python around it, and checks each library that is loaded for it."""
    variables = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": "loaded"}
    subprocess.run([PACKAGE / "voxkern", *arguments], env=variables, check=True)
    logs = list(Path().glob("loaded.*"))
    loaded = [Path(p) for log in logs for p in re.findall(r"calling init: (.+)", log.read_text())]
    require_own(f"voxkern {' '.join(arguments)}", loaded)
    for log in logs:
        log.unlink()


def check_images() -> None:
    for suffix in IMAGES:
        voxkern.write_image(f"in.{suffix}", PIXELS)
        command("convert", f"in.{suffix}", f"out.{suffix}")
        np.testing.assert_array_equal(voxkern.read_image(f"out.{suffix}"), PIXELS)


def check_zstd() -> None:
    """voxkern writes no such file. A frame of one raw block needs no compressor."""
    Path("zstd.zarr").mkdir()
    array = {"zarr_format": 2, "dtype": "|u1", "order": "C", "fill_value": 0, "filters": None}
    layout = {"shape": PIXELS.shape, "chunks": PIXELS.shape, "compressor": {"id": "zstd"}}
    Path("zstd.zarr/.zarray").write_text(json.dumps(array | layout))
    header = struct.pack("<IBBHB", 0xFD2FB528, 0x20, PIXELS.size, PIXELS.size << 3 | 1, 0)
    Path("zstd.zarr/0.0").write_bytes(header + PIXELS.tobytes())
    np.testing.assert_array_equal(voxkern.read_image("zstd.zarr"), PIXELS)


def check_dicom() -> None:
    """The least that is a DICOM image, in the default transfer syntax."""

    def element(group: int, number: int, value: bytes | int) -> bytes:
        data = struct.pack("<H", value) if isinstance(value, int) else value
        return struct.pack("<HHI", group, number, len(data)) + data

    syntax = struct.pack("<HH2sH", 2, 0x10, b"UI", 18) + b"1.2.840.10008.1.2\0"
    meta = struct.pack("<HH2sHI", 2, 0, b"UL", 4, len(syntax)) + syntax
    elements = [
        element(0x08, 0x16, b"1.2.840.10008.5.1.4.1.1.2\0"),  # A CT image.
        element(0x20, 0x32, rb"0\0\0 "),  # Its position and orientation.
        element(0x20, 0x37, rb"1\0\0\0\1\0 "),
        element(0x28, 0x02, 1),  # Samples in a pixel.
        element(0x28, 0x04, b"MONOCHROME2 "),
        element(0x28, 0x10, PIXELS.shape[0]),
        element(0x28, 0x11, PIXELS.shape[1]),
        element(0x28, 0x30, rb"1\1 "),  # Spacing.
        element(0x28, 0x100, 8),  # Bits allocated and stored, the high bit, and no sign.
        element(0x28, 0x101, 8),
        element(0x28, 0x102, 7),
        element(0x28, 0x103, 0),
        element(0x7FE0, 0x10, PIXELS.tobytes()),
    ]
    Path("dicom").mkdir()
    Path("dicom/1").write_bytes(bytes(128) + b"DICM" + meta + b"".join(elements))
    np.testing.assert_array_equal(voxkern.read_image("dicom"), PIXELS)
    command("convert", "dicom", "out.nii")
    module = PACKAGE / "voxkern-modules/voxkern-dicom"  # A program, which gets no LD_DEBUG.
    listing = subprocess.check_output(["ldd", module], text=True)
    require_own(module.name, [Path(path) for path in re.findall(r"=> (.+) \(", listing)])


def check_transforms_and_points() -> None:
    matrix, points = voxkern.rigid_transform((0.1, 0.2, 0.3), (4, 5, 6)), np.eye(3)
    voxkern.write_transform("in.h5", matrix)
    command("transform", "in.h5", "-o", "out.h5")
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
        if library.name not in notice and b"the voxkern wheel leaves" not in library.read_bytes():
            sys.exit(f"{library.name} has no licence notice")


if __name__ == "__main__":
    check_images()
    check_zstd()
    check_dicom()
    check_transforms_and_points()
    check_own_process()
    check_notices()
    print(f"Every format works, with the {len(list(BUNDLED.iterdir()))} libraries in the wheel")
