"""DICOM that pydicom wrote, against the arrays and positions that went into it."""

import shutil

import numpy as np
import pytest
from dicom_files import (
    AXIAL,
    PATIENT,
    SPACING,
    along_z,
    encapsulate,
    enhanced,
    image,
    item,
    mosaic,
    pydicom,
    save,
    save_series,
    uid,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import interp1d
from scipy.spatial.transform import Rotation

import voxkern
from voxkern import ArgumentError, FormatError, UnsupportedError, VoxkernWarning, read_image

imagecodecs = pytest.importorskip("imagecodecs")
pytestmark = pytest.mark.filterwarnings("ignore:.* is one slice")
ROUNDING = 1e-5  # Of positions, which the files give to eight digits.


def counts(*shape, dtype=np.uint16, low=0, high=4000):
    return np.random.default_rng(1).integers(low, high, shape).astype(dtype)


def world(volume, z, y, x):
    grid = volume.grid
    return grid.origin + np.multiply(grid.spacing, (z, y, x)) @ grid.direction


def assert_placed(volume, positions, cosines):
    """By the standard's own equation for a pixel's position."""
    row, column = np.reshape(cosines, (2, 3))
    for z, position in enumerate(positions):
        wanted = position + 4 * SPACING[1] * row + 3 * SPACING[0] * column
        assert_allclose(world(volume, z, 3, 4), wanted, atol=ROUNDING)


def tilted(folder):
    turn = Rotation.from_euler("xyz", [20, -35, 50], degrees=True).as_matrix()
    cosines = turn.T[:2].ravel()
    positions = [np.array([10, -20, 30]) + z * turn @ (0, 0.8, 2) for z in range(5)]
    # The tag contradicts the positions, as it does in sign between makers.
    save_series(folder, counts(5, 6, 7), positions, cosines, GantryDetectorTilt=-10)
    return positions, cosines


def test_slices_lie_at_their_positions(tmp_path):
    positions, cosines = tilted(tmp_path)
    volume = read_image(tmp_path)
    assert_array_equal(volume.numpy(), counts(5, 6, 7), strict=True)
    assert_placed(volume, positions, cosines)
    with pytest.warns(VoxkernWarning, match="elsewhere in ITK"):
        read_image(tmp_path, placement="for_transform")


@pytest.mark.parametrize("suffix", [".nii", ".nrrd", ".mha", ".mnc", ".mrc", ".tif"])
def test_shear_is_written_or_its_loss_is_told(tmp_path, suffix):
    positions, cosines = tilted(tmp_path / "ct")
    volume, path = read_image(tmp_path / "ct"), tmp_path / f"out{suffix}"
    if suffix in (".mrc", ".tif"):
        with pytest.warns(VoxkernWarning, match="cannot hold this image's direction"):
            voxkern.write_image(path, volume)
    else:
        voxkern.write_image(path, volume)
        assert_placed(read_image(path), positions, cosines)
    assert not any(detail[:5].encode() in path.read_bytes() for detail in PATIENT.values())


CODECS = {
    "jpeg": (
        uid.JPEGLosslessSV1,
        lambda a: imagecodecs.jpeg8_encode(a, lossless=True, predictor=1, bitspersample=16),
    ),
    "jpeg-ls": (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
    "jpeg 2000": (uid.JPEG2000Lossless, lambda a: imagecodecs.jpeg2k_encode(a, codecformat="j2k")),
}
SYNTAXES = ["explicit", "implicit", "big", "deflated", "rle", *CODECS]


def save_as(path, data, syntax, fragments=1):
    frames = data.pixel_array.reshape(-1, data.Rows, data.Columns)
    if syntax in CODECS:
        name, encode = CODECS[syntax]
        stored = frames if syntax == "jpeg 2000" else frames.view(np.uint16)
        encapsulate(data, name, [bytes(encode(frame)) for frame in stored], fragments)
    elif syntax == "rle":
        data.compress(uid.RLELossless, encoding_plugin="pydicom")
    elif syntax == "big":
        data.PixelData = frames.byteswap().tobytes()
        data.file_meta.TransferSyntaxUID = uid.ExplicitVRBigEndian
    elif syntax == "implicit":
        data.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    elif syntax == "deflated":
        data.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    return save(path, data)


def at_height(z, **more):
    return {"PlanePositionSequence": {"ImagePositionPatient": [0, 0, z]}, **more}


@pytest.mark.parametrize("dtype", [np.uint16, np.int16])
@pytest.mark.parametrize("syntax", SYNTAXES)
def test_transfer_syntaxes(tmp_path, syntax, dtype):
    frames = counts(3, 33, 21, dtype=dtype, low=np.iinfo(dtype).min, high=np.iinfo(dtype).max)
    data = enhanced(frames, [at_height(z) for z in (4, 2, 0)])
    volume = read_image(save_as(tmp_path / "a.dcm", data, syntax, fragments=2))
    assert_array_equal(volume.numpy(), frames[::-1], strict=True)
    assert volume.grid.spacing == (2, 0.75, 0.5)


@pytest.mark.parametrize(
    ("bits", "syntax"), [(8, uid.JPEGBaseline8Bit), (12, uid.JPEGExtended12Bit)]
)
def test_lossy_jpeg(tmp_path, bits, syntax):
    pixels = counts(24, 40, dtype=np.uint8 if bits == 8 else np.uint16, high=2**bits)
    stream = bytes(imagecodecs.jpeg8_encode(pixels, level=90, bitspersample=bits))
    path = save(tmp_path / "a.dcm", encapsulate(image(pixels, bits=bits), syntax, [stream]))
    # JPEG allows decoders to differ by one.
    assert_allclose(read_image(path, dtype="f4"), imagecodecs.jpeg8_decode(stream), atol=1)


def test_a_file_without_preamble(tmp_path):
    data = image(counts(6, 7))
    del data.file_meta
    pydicom.dcmwrite(tmp_path / "old", data, implicit_vr=True, little_endian=True)
    assert_array_equal(read_image(tmp_path / "old"), counts(6, 7))


@pytest.mark.parametrize("kind", ["plain", "planar", "rle", "jpeg", "jpeg 2000", "jpeg-ls"])
def test_colour_is_read_by_channel(tmp_path, kind):
    pixels = counts(16, 24, 3, dtype=np.uint8, high=256)
    data, tolerance = image(pixels, colour="RGB"), 0
    if kind == "planar":
        data.PlanarConfiguration, data.PixelData = 1, np.moveaxis(pixels, 2, 0).tobytes()
    elif kind == "rle":
        data.compress(uid.RLELossless, encoding_plugin="pydicom")
    elif kind == "jpeg":
        stream = bytes(imagecodecs.jpeg8_encode(pixels, level=95, subsampling="422"))
        encapsulate(data, uid.JPEGBaseline8Bit, [stream]).PhotometricInterpretation = "YBR_FULL_422"
        pixels, tolerance = imagecodecs.jpeg8_decode(stream), 2  # One, through the colour matrix.
    elif kind in CODECS:
        encapsulate(data, CODECS[kind][0], [bytes(CODECS[kind][1](pixels))])
        data.PhotometricInterpretation = "YBR_RCT" if kind == "jpeg 2000" else "RGB"
    path = save(tmp_path / "a.dcm", data)
    for channel in range(3):
        got = read_image(path, channel=channel, dtype="f4")
        assert_allclose(got, pixels[..., channel], atol=tolerance)
    with pytest.raises(UnsupportedError, match="colour image"):
        read_image(path)


def test_each_slice_has_its_own_scale(tmp_path):
    stored, scales = counts(3, 6, 7), [(0.5, -10), (1, 0), (2.25, 3.5)]
    for z, (slope, intercept) in enumerate(scales):
        data = image(stored[z], (0, 0, z), RescaleSlope=slope, RescaleIntercept=intercept)
        save(tmp_path / f"{z}.dcm", data)
    wanted = [
        plane * slope + intercept for plane, (slope, intercept) in zip(stored, scales, strict=True)
    ]
    assert_array_equal(read_image(tmp_path).numpy(), np.float32(wanted), strict=True)


@pytest.mark.parametrize("dtype", [None, np.float32])
@pytest.mark.parametrize("stored_type", [np.uint16, np.int16])
def test_hounsfield_units_spare_bits_and_padding(tmp_path, stored_type, dtype):
    low = -2048 if stored_type == np.int16 else 0
    stored = counts(9, 11, dtype=stored_type, low=low, high=low + 4096)
    stored[0, :3] = low + np.arange(5, 8)
    data = image(stored, bits=12, RescaleSlope=1, RescaleIntercept=-1024)
    data.PixelData = (stored.view(np.uint16) & 0xFFF | 0x5000).tobytes()  # An old overlay.
    for tag, value in ((0x280120, low + 6), (0x280121, low + 5)):
        data.add_new(tag, "SS" if low else "US", value)
    path = save(tmp_path / "a.dcm", data)
    kept = (stored.astype(int) - 1024).astype(dtype or np.int16)
    assert_array_equal(read_image(path, dtype=dtype, keep_padding=True).numpy(), kept, strict=True)
    filled = np.where((stored == low + 5) | (stored == low + 6), -1024, kept)
    assert_array_equal(read_image(path, dtype=dtype), filled)


def test_float_pixels(tmp_path):
    data, pixels = image(counts(6, 7)), counts(6, 7, dtype=np.float32) / 7
    del data.PixelData, data.BitsStored, data.HighBit, data.PixelRepresentation
    data.BitsAllocated, data.FloatPixelData = 32, pixels.tobytes()
    assert_array_equal(read_image(save(tmp_path / "a.dcm", data)).numpy(), pixels, strict=True)


def test_a_dose_is_placed_by_its_offsets(tmp_path):
    stored = counts(3, 6, 7, high=60000).astype(np.uint32) << 12
    data = image(counts(3, 6, 7), (1, 2, 3), GridFrameOffsetVector=[0, -2, -4], DoseGridScaling=0.5)
    data.BitsAllocated, data.BitsStored, data.HighBit, data.PixelData = 32, 32, 31, stored.tobytes()
    volume = read_image(save(tmp_path / "dose.dcm", data))
    assert_array_equal(volume, stored[::-1] / 2)
    assert_placed(volume, [(1, 2, z) for z in (-1, 1, 3)], AXIAL)


@pytest.mark.filterwarnings("ignore:The DICOM readers are highly experimental")
@pytest.mark.parametrize("side", [1, -1])
def test_mosaics_against_nibabel(tmp_path, side):
    wrappers = pytest.importorskip("nibabel.nicom.dicomwrappers")
    frames, cosines = counts(2, 7, 8, 8), (0, 1, 0, 0, 0, -1)
    for t, frame in enumerate(frames):
        more = {"AcquisitionNumber": t + 1, "RepetitionTime": 2000, "PixelSpacing": [2, 2]}
        path = save(tmp_path / f"{9 - t}", mosaic(frame, (5, -9, 7), cosines, (side, 0, 0), **more))
    assert voxkern.read_series(tmp_path).time_step == 2
    volume, theirs = read_image(tmp_path, frame=1), wrappers.wrapper_from_file(path)
    assert theirs.is_mosaic
    for z in range(7):  # Ours run along the normal, which is -x.
        tile = z if side < 0 else 6 - z
        assert_array_equal(volume[z], frames[1, tile])
        assert_allclose(
            world(volume, z, 3, 4), (theirs.affine @ (3, 4, tile, 1))[:3], atol=ROUNDING
        )


def save_echoes(folder, pixels, time_keyword):
    """The array's axes are time, echo, z, y and x."""
    for number, (t, echo, z) in enumerate(np.ndindex(pixels.shape[:3])):
        more = {"EchoTime": 5 + 10 * echo, "InstanceNumber": number, time_keyword: t + 1}
        if time_keyword != "InstanceNumber":
            more["InstanceNumber"] = 100 - number
        save(folder / f"{z}_{echo}_{9 - t}", image(pixels[t, echo, z], (0, 0, z), **more))


@pytest.mark.parametrize(
    "keyword", ["TemporalPositionIdentifier", "AcquisitionNumber", "TriggerTime", "InstanceNumber"]
)
def test_times_are_frames_and_echoes_are_channels(tmp_path, keyword):
    pixels = counts(3, 2, 4, 6, 7)
    save_echoes(tmp_path, pixels, keyword)
    assert_array_equal(voxkern.read_series(tmp_path), pixels)


def test_an_enhanced_file_in_any_order(tmp_path):
    pixels, order = counts(2, 2, 3, 6, 7), np.random.default_rng(2).permutation(12)
    places = [np.unravel_index(i, (2, 2, 3)) for i in order]
    groups = [
        at_height(
            int(z),
            FrameContentSequence={"TemporalPositionIndex": int(t) + 1},
            MRImageFrameTypeSequence={"ComplexImageComponent": ("MAGNITUDE", "PHASE")[c]},
            PixelValueTransformationSequence={"RescaleSlope": 1, "RescaleIntercept": -100 * int(c)},
        )
        for t, c, z in places
    ]
    path = save(tmp_path / "a.dcm", enhanced(np.array([pixels[p] for p in places]), groups))
    wanted = pixels - np.reshape([0, 100], (2, 1, 1, 1))
    assert_array_equal(voxkern.read_series(path), wanted)


def test_a_frame_that_lacks_a_slice_is_named(tmp_path):
    pixels = counts(3, 1, 4, 6, 7)
    save_echoes(tmp_path, pixels, "AcquisitionNumber")
    (tmp_path / "1_0_8").unlink()
    assert_array_equal(read_image(tmp_path, frame=2), pixels[2, 0])
    with pytest.raises(FormatError, match="missing from frame 1"):
        voxkern.read_series(tmp_path)
    mended = read_image(tmp_path, frame=1, resample_slices=True)
    assert_array_equal(mended[1], pixels[1, 0, [0, 2]].mean(0))


def test_frames_that_cannot_be_told_apart_are_refused(tmp_path):
    save_echoes(tmp_path, counts(3, 1, 4, 6, 7), "TriggerTime")
    (tmp_path / "1_0_8").unlink()
    with pytest.raises(FormatError, match="3 lie at the place of .*, but 2 at that of 1_0"):
        read_image(tmp_path, frame=0, resample_slices=True)


def test_a_missing_frame_is_told(tmp_path):
    save_echoes(tmp_path, counts(4, 1, 1, 6, 7), "AcquisitionNumber")
    (tmp_path / "0_0_7").unlink()
    with pytest.warns(VoxkernWarning, match="gap in the numbers of its frames before 0_0_6"):
        read_image(tmp_path, frame=0)


@pytest.mark.parametrize(
    ("heights", "words", "step"),
    [
        (
            [0, 2, 4, 8, 10],
            "1 of its 6 slices are missing: there is a gap of 4 mm between {2} and {3}",
            2,
        ),
        ([0, 2, 4, 7, 10], "uneven, from 2 to 3 mm .3 mm between {2} and {3}", 2),
        ([0, 2, 4, 4, 6], "duplicate slices: ({2} and {3}|{3} and {2})", 2),
    ],
)
def test_uneven_slices_are_named_or_resampled(tmp_path, heights, words, step):
    pixels = np.array([counts(6, 7) + z * z for z in heights], np.uint16)
    paths = save_series(tmp_path, pixels, [(0, z / 2, z) for z in heights])
    with pytest.raises(FormatError, match=words.format(*(path.name for path in paths))):
        read_image(tmp_path)
    volume, even = read_image(tmp_path, resample_slices=True), np.arange(0, heights[-1] + 1, step)
    places, first = np.unique(heights, return_index=True)
    assert_allclose(volume, interp1d(places, np.float64(pixels[first]), axis=0)(even), rtol=1e-7)
    assert_placed(volume, [(0, z / 2, z) for z in even], AXIAL)


def test_rounded_positions_are_even(tmp_path):
    save_series(tmp_path, counts(40, 2, 2), along_z(np.round(np.arange(40) * 0.625, 2)))
    assert read_image(tmp_path).grid.spacing[0] == pytest.approx(0.625, abs=0.01 / 39)


def test_a_slice_off_the_line_is_named(tmp_path):
    paths = save_series(tmp_path, counts(3, 6, 7), [(0, 0, 0), (2, 0, 1), (0, 0, 2)])
    with pytest.raises(FormatError, match=f"{paths[1].name} lies 2 mm to the side"):
        read_image(tmp_path, resample_slices=True)


def test_copies_of_files_are_ignored(tmp_path):
    for path in save_series(tmp_path, counts(3, 6, 7), along_z(range(3))):
        shutil.copy(path, f"{path} copy")
    with pytest.warns(VoxkernWarning, match="is a duplicate of"):
        assert_array_equal(read_image(tmp_path), counts(3, 6, 7))


def test_images_without_positions_are_stacked_by_number(tmp_path):
    for number, pixels in enumerate(counts(3, 6, 7)):
        save(tmp_path / f"{9 - number}.dcm", image(pixels, None, InstanceNumber=number))
    shutil.copy(tmp_path / "8.dcm", tmp_path / "again.dcm")
    with pytest.warns(VoxkernWarning, match="gives no positions|duplicate") as caught:
        assert_array_equal(read_image(tmp_path), counts(3, 6, 7))
    assert len(caught) == 2


def test_a_study_lists_its_series_and_takes_a_choice(tmp_path):
    thin, thick = counts(3, 6, 7), counts(2, 4, 5)
    save_series(tmp_path / "S1/A", thin, along_z(range(3)), SeriesDescription="Head 1mm")
    save(tmp_path / "S1/scout", image(thin[0], cosines=(0, 1, 0, 0, 0, -1), InstanceNumber=9))
    save_series(
        tmp_path / "S2", thick, along_z([0, 5]), SeriesNumber=7, SeriesDescription="Mr ZZYZX"
    )
    report = item(SOPClassUID=uid.BasicTextSRStorage, SOPInstanceUID="1.2", **PATIENT)
    report.file_meta = pydicom.dataset.FileMetaDataset(
        item(TransferSyntaxUID=uid.ExplicitVRLittleEndian)
    )
    save(tmp_path / "S2/report", report)
    for stray in ("DICOMDIR", "logo.png", "S2/Thumbs.db", "S2/._IM0.dcm"):
        (tmp_path / stray).write_bytes(bytes(200))

    assert voxkern.list_series(tmp_path) == [
        ("1.1", "CT Head 1mm", (6, 7), 3),
        ("1.2", "CT", (6, 7), 1),
        ("7", "CT", (4, 5), 2),
    ]
    for wanted in (None, "1", "CT H?"):
        with pytest.raises(ArgumentError, match="1.1: CT Head 1mm, 7 x 6, 3 planes") as refusal:
            read_image(tmp_path, series=wanted)
        assert "zzyzx" not in str(refusal.value).lower()
    for wanted, pixels in (("1.1", thin), ("head", thin), (7, thick), ("1.2.3.7", thick)):
        assert_array_equal(read_image(tmp_path, series=wanted), pixels)
    assert_array_equal(read_image(tmp_path / "S2/IM*"), thick)


@pytest.mark.parametrize("kept", [0, 100, 140, 400, -1])
def test_a_truncated_last_slice_is_named(tmp_path, kept):
    last = save_series(tmp_path, counts(3, 6, 7), along_z(range(3)))[-1]
    last.write_bytes(last.read_bytes()[:kept])
    with pytest.raises(FormatError, match=f"{last.name}: the file is (truncated|empty)"):
        read_image(tmp_path)


@pytest.mark.parametrize("syntax", ["explicit", "rle", *CODECS])
@pytest.mark.parametrize(
    "change", [{"Rows": 65535}, {"Columns": 20}, {"NumberOfFrames": 2**31 - 1}]
)
def test_a_header_that_does_not_fit_the_pixels_is_refused(tmp_path, syntax, change):
    data = pydicom.dcmread(save_as(tmp_path / "a.dcm", image(counts(33, 21)), syntax))
    data.update(item(**change))
    with pytest.raises(FormatError, match="a.dcm: the file is truncated or damaged"):
        read_image(save(tmp_path / "a.dcm", data))


@pytest.mark.parametrize("syntax", CODECS)
def test_a_stream_that_is_cut_short_is_refused(tmp_path, syntax):
    name, encode = CODECS[syntax]
    stream = bytes(encode(counts(64, 64)))
    data = encapsulate(image(counts(64, 64)), name, [stream[:3000] + stream[-2:]])
    with pytest.raises(FormatError, match="truncated or damaged"):
        read_image(save(tmp_path / "a.dcm", data))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("syntax", SYNTAXES)
def test_damage_is_silent_and_never_fatal(tmp_path, capfd, syntax):
    path = save_as(
        tmp_path / "a.dcm", enhanced(counts(2, 9, 8), [at_height(0), at_height(1)]), syntax
    )
    sound, random = np.fromfile(path, np.uint8), np.random.default_rng(3)
    for length in random.integers(0, len(sound) - 8, 4):
        sound[:length].tofile(path)
        with pytest.raises((FormatError, UnsupportedError), match="a.dcm"):
            read_image(path)
    for _ in range(8):
        damaged = sound.copy()
        damaged[random.integers(132, len(sound), 3)] = random.integers(0, 256, 3)
        damaged.tofile(path)
        try:
            read_image(path)
        except voxkern.VoxkernError as error:
            assert "a.dcm" in str(error) and "zzyzx" not in str(error).lower()
    assert capfd.readouterr() == ("", "")
