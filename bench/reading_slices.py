"""Times reading DICOM and TIFF against SimpleITK and tifffile, on files that it makes.

Needs pydicom, imagecodecs, SimpleITK and tifffile. Files are in the page cache; the best of three
runs counts. Processor time includes all threads, and voxkern's DICOM module.
"""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import pydicom
import SimpleITK as sitk
import tifffile
from pydicom import uid

import voxkern

SHAPE = (200, 512, 512)
ENCODERS: dict[str, tuple[uid.UID, Callable[[Any], Any]]] = {
    "JPEG lossless": (
        uid.JPEGLosslessSV1,
        lambda a: imagecodecs.jpeg8_encode(a, lossless=True, predictor=1, bitspersample=12),
    ),
    "JPEG-LS": (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
    "JPEG 2000": (uid.JPEG2000Lossless, lambda a: imagecodecs.jpeg2k_encode(a, codecformat="j2k")),
}


def noisy_disc() -> Any:
    y, x = np.indices(SHAPE[1:]) - 256
    noise = np.random.default_rng(0).integers(0, 40, SHAPE[1:])
    return (noise + 1000 * (np.hypot(y, x) < 200)).astype(np.uint16)


def save_dicom(folder: Path, plane: Any, syntax: str) -> None:
    data = pydicom.Dataset()
    data.SOPClassUID, data.Modality = uid.CTImageStorage, "CT"
    data.SeriesInstanceUID = uid.generate_uid()
    data.ImageOrientationPatient, data.PixelSpacing = [1, 0, 0, 0, 1, 0], [0.5, 0.5]
    data.RescaleSlope, data.RescaleIntercept = 1, -1024
    data.set_pixel_data(plane, "MONOCHROME2", 12)
    if syntax in ENCODERS:
        data.file_meta.TransferSyntaxUID, encode = ENCODERS[syntax]
        data.PixelData = pydicom.encaps.encapsulate([bytes(encode(plane))])
        data["PixelData"].VR = "OB"
    for z in range(SHAPE[0]):
        data.ImagePositionPatient, data.SOPInstanceUID = [0, 0, z], uid.generate_uid()
        data.save_as(folder / f"{z}.dcm", enforce_file_format=True)


def seconds(read: Callable[[], Any]) -> tuple[float, float]:
    """On the clock, and on the processors."""
    start, used = time.perf_counter(), sum(os.times()[:4])
    read()
    return time.perf_counter() - start, sum(os.times()[:4]) - used


def compare(name: str, path: Path, peer: Callable[[], Any]) -> None:
    def ours() -> Any:
        return voxkern.read_image(path).numpy()

    assert np.array_equal(ours(), peer())
    runs = np.min([[seconds(ours), seconds(peer)] for _ in range(3)], axis=0)
    print(f"{name:24}", *(f"{clock:7.2f} ({used:5.2f})" for clock, used in runs), flush=True)


def compare_dicom(syntax: str, folder: Path, plane: Any) -> None:
    def peer() -> Any:
        names = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))
        return sitk.GetArrayFromImage(sitk.ReadImage(names))

    save_dicom(folder, plane, syntax)
    compare(f"DICOM, {syntax}", folder, peer)


def compare_tiff(compression: str | None, folder: Path, plane: Any) -> None:
    names = [folder / f"{z}.tif" for z in range(SHAPE[0])]
    for name in names:
        tifffile.imwrite(name, plane, compression=compression)
    compare(f"TIFF folder, {compression}", folder, lambda: tifffile.imread(names, ioworkers=None))
    stack = folder / "stack.ome.tif"
    volume = np.broadcast_to(plane, SHAPE)
    tifffile.imwrite(stack, volume, compression=compression, metadata={"axes": "ZYX"})
    threads = len(os.sched_getaffinity(0))
    compare(f"OME-TIFF, {compression}", stack, lambda: tifffile.imread(stack, maxworkers=threads))


if __name__ == "__main__":
    print(f"{'seconds (processor)':24} {'voxkern':>15} {'peer':>15}")
    for compression in (None, "zlib", "lzw", "zstd"):
        with tempfile.TemporaryDirectory() as scratch:
            compare_tiff(compression, Path(scratch), noisy_disc())
    for syntax in ("plain", *ENCODERS):
        with tempfile.TemporaryDirectory() as scratch:
            compare_dicom(syntax, Path(scratch), noisy_disc())
