"""Data Exchange and NXtomo, as h5py writes them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import voxkern
from voxkern.errors import ArgumentError, FileError, FormatError, VoxkernWarning

h5py = pytest.importorskip("h5py")

FRAMES = np.random.default_rng(0).integers(0, 60000, (12, 7, 9), "u2")
KEYS = np.array([2, 1, 1, 0, 0, 0, 1, 0, 0, 3, 0, 2])
VIEWS = FRAMES[KEYS == 0]
DEGREES = np.linspace(0, 180, len(VIEWS))


def save(path, contents):
    """A value may be a pair of data and attributes."""
    with h5py.File(path, "w") as file:
        for name, value in contents.items():
            data, attributes = value if isinstance(value, tuple) else (value, {})
            file[name] = data
            for key, text in attributes.items():
                file[name].attrs[key] = text
    return path


def exchange(folder, **members):
    contents = {f"exchange/{name}": value for name, value in ({"data": VIEWS} | members).items()}
    return voxkern.RawScan(save(folder / "a.h5", contents))


def nxtomo(entry="entry", **members):
    angles = np.zeros(len(KEYS))
    angles[KEYS == 0] = DEGREES
    detector = {"data": FRAMES, "image_key": KEYS} | members
    contents = {f"{entry}/instrument/detector/{name}": value for name, value in detector.items()}
    return contents | {f"{entry}/sample/rotation_angle": (angles, {"units": "degree"})}


def test_data_exchange_in_the_order_of_sinograms(tmp_path):
    data, flat = (VIEWS.swapaxes(0, 1), {"axes": "y:theta:x"}), FRAMES[1] + 0.5
    with exchange(
        tmp_path, data=data, data_white=flat, data_dark=FRAMES[:0], theta=DEGREES
    ) as scan:
        assert (scan.convention, scan.shape) == ("Data Exchange", VIEWS.shape)
        assert_array_equal(scan[:], VIEWS, strict=True)
        assert_array_equal(scan.projections(slice(2, -1), slice(1, 4)), VIEWS[1:4, 2:-1])
        assert_array_equal(scan.flats(slice(3, 5)), flat[None, 3:5])
        assert scan.darks().shape == (0, 7, 9) and scan.views_before_flat is None
        assert_array_equal(scan.angles(), DEGREES)


@pytest.mark.parametrize(
    ("stored", "unit", "expected", "warning"),
    [
        (np.radians(DEGREES), "radians", DEGREES, None),
        (np.radians(DEGREES) * 1000, np.bytes_("mrad"), DEGREES, None),
        (np.radians(DEGREES), "", DEGREES, "taken for radians"),
        (np.radians(DEGREES), "deg", np.radians(DEGREES), "may really be radians"),
        (DEGREES, "rad", np.degrees(DEGREES), "may really be degrees"),
    ],
)
def test_units_of_angles(tmp_path, recwarn, stored, unit, expected, warning):
    with exchange(tmp_path, theta=(stored, {"units": unit})) as scan:
        assert_allclose(scan.angles(), expected)
    assert [warning in str(caught.message) for caught in recwarn] == [True] * bool(warning)


@pytest.mark.parametrize(
    ("theta", "words"),
    [
        ((DEGREES, {"units": "mm"}), 'the unit "mm"'),
        (DEGREES[1:], "5 angles, but there are 6 projections"),
        (np.where(DEGREES == 36, np.nan, DEGREES), "projection 1 the angle nan"),
        (h5py.ExternalLink("motor.h5", "/theta"), "motor.h5"),
    ],
)
def test_bad_angles_leave_the_frames_readable(tmp_path, theta, words):
    with exchange(tmp_path, theta=theta) as scan:
        assert_array_equal(scan.projections(), VIEWS)
        with pytest.raises((FormatError, FileError), match=words):
            scan.angles()


def test_flats_of_another_size(tmp_path):
    with pytest.raises(FormatError, match="data_white is 2 x 7 x 8.* 6 x 7 x 9"):
        exchange(tmp_path, data_white=FRAMES[:2, :, 1:])


def test_nxtomo_through_a_virtual_dataset(tmp_path):
    save(tmp_path / "frames.h5", {"frames": FRAMES})
    layout = h5py.VirtualLayout(FRAMES.shape, "u2")
    layout[:] = h5py.VirtualSource("frames.h5", "frames", FRAMES.shape)
    contents = nxtomo(x_pixel_size=(2e-6, {"units": "m"}), y_pixel_size=(3, {"unit": "um"}))
    del contents["entry/instrument/detector/data"]
    with h5py.File(path := save(tmp_path / "a.nx", contents), "a") as file:
        file.create_virtual_dataset("entry/instrument/detector/data", layout)
    with voxkern.RawScan(path) as scan:
        assert (scan.convention, scan.views_before_flat) == ("NXtomo", (0, 0, 3))
        assert_allclose(scan.grid.spacing, [1, 3e-3, 2e-3])
        assert_array_equal(scan.projections(slice(4, 6), dtype="u2"), VIEWS[:, 4:6], strict=True)
        assert_array_equal(scan.flats(frames=slice(1, None)), FRAMES[KEYS == 1][1:])
        assert_array_equal(scan.darks(), FRAMES[KEYS == 2])
        assert_array_equal(scan.angles(), DEGREES)
    (tmp_path / "frames.h5").unlink()
    with pytest.raises(FileError, match="frames.h5"):
        voxkern.RawScan(path)


def test_keys(tmp_path):
    def views(**members):
        return voxkern.read_image(save(tmp_path / "a.nx", nxtomo(**members)))

    control = np.where(np.arange(12) == 10, -1, KEYS)
    assert_array_equal(views(image_key_control=control), VIEWS[:-1])
    for keys, words in (KEYS[1:], "11 keys"), (KEYS * 2, "the key 4"), (KEYS | 1, "no frame as"):
        with pytest.raises(FormatError, match=words):
            views(image_key=keys)


def test_several_scans(tmp_path):
    path = save(tmp_path / "a.nx", nxtomo("first") | nxtomo("second", data=FRAMES[::-1]))
    with pytest.raises(ArgumentError, match="/first/instrument/detector/ .*\n  /second/"):
        voxkern.RawScan(path)
    for dataset in "second", "/second/instrument/detector/":
        with voxkern.RawScan(path, dataset=dataset) as scan:
            assert_array_equal(scan[:], FRAMES[::-1][KEYS == 0])
            assert_array_equal(scan.angles(), DEGREES)

    save(path, nxtomo("first", data=h5py.ExternalLink("gone.h5", "/a")) | nxtomo("second"))
    with pytest.warns(VoxkernWarning, match="not its only scan.*gone.h5"):
        voxkern.RawScan(path).close()


def test_angles_under_a_motor_s_name(tmp_path):
    contents = nxtomo()
    angles, _ = contents.pop("entry/sample/rotation_angle")
    contents["entry/plot/data"] = h5py.SoftLink("/entry/instrument/detector/data")
    contents |= {"entry/plot/stage_theta": angles, "entry/plot/stage_theta_set": angles + 1}
    with voxkern.RawScan(save(tmp_path / "a.nxs", contents)) as scan:
        with pytest.warns(VoxkernWarning, match="taken from /entry/plot/stage_theta$"):
            assert_array_equal(scan.angles(), DEGREES)
