"""Folders, patterns and OME-TIFF, against tifffile."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import voxkern
from voxkern import ArgumentError, FileError, FormatError, VoxkernWarning, read_image, read_series

tifffile = pytest.importorskip("tifffile")
PIXELS = np.random.default_rng(0).integers(0, 4000, (2, 3, 12, 6, 7), np.uint16)  # t, c, z, y, x
VOLUME = PIXELS[0, 0]


def save_slices(folder, name, volume=VOLUME, numbers=None):
    for number, plane in zip(numbers or range(len(volume)), volume, strict=True):
        tifffile.imwrite(folder / name(number), plane)


@pytest.mark.parametrize(
    "name",
    [
        lambda z: f"Slice {z + 1}.{'TIF' if z % 2 else 'tif'}",
        lambda z: f"scan7_{10 * z:04}_v2.tiff",
        lambda z: f"z{z / 4 + 9:.2f}.tif",
        lambda z: f"scan1.{z}.tif",
        lambda z: f"at{1700000000 + z * z}_{z}.tif",
    ],
)
def test_slices_are_in_natural_order(tmp_path, name):
    save_slices(tmp_path, name)
    for stray in ("Thumbs.db", "log1.txt", "._" + name(0)):
        (tmp_path / stray).write_bytes(bytes(200))
    (tmp_path / "previews").mkdir()
    for path in (tmp_path, tmp_path / "*"):
        assert_array_equal(read_image(path).numpy(), VOLUME, strict=True)


def test_a_stray_image_is_left_out_and_named(tmp_path):
    save_slices(tmp_path, "s{}.tif".format)
    tifffile.imwrite(tmp_path / "overview.tif", VOLUME[0])
    with pytest.warns(VoxkernWarning, match="overview.tif is not named like the rest"):
        assert_array_equal(read_image(tmp_path), VOLUME)
    assert_array_equal(read_image(tmp_path / "s[2-4].tif"), VOLUME[2:5])
    assert_array_equal(read_image(tmp_path / "o*"), VOLUME[0])
    with pytest.raises(FileError, match="no file .* matches"):
        read_image(tmp_path / "*.png")


def test_several_stacks_take_a_choice(tmp_path):
    save_slices(tmp_path, "tomo_{}.tif".format)
    save_slices(tmp_path, "flat_{}.tif".format, PIXELS[1, 0, :2])
    assert [(s.name, s.planes) for s in voxkern.list_series(tmp_path)] == [
        ("flat_*.tif", 2),
        ("tomo_*.tif", 12),
    ]
    with pytest.raises(ArgumentError, match="2 series"):
        read_image(tmp_path)
    for name in ("tomo", "tomo_*.tif"):
        assert_array_equal(read_image(tmp_path, series=name), VOLUME)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("s5.tif", VOLUME[0, 1:], "size of s5.tif is 7 x 5 x 1, but that of s0.tif is 7 x 6 x 1"),
        ("s5.tif", VOLUME[0].astype("f4"), "type of s5.tif is f32"),
        ("s05.tif", VOLUME[0], "s05.tif and s5.tif have the same number"),
        ("s11.tif", None, "s11.tif: .*truncated"),
    ],
)
def test_an_odd_slice_is_named(tmp_path, name, content, words):
    save_slices(tmp_path, "s{}.tif".format)
    if content is None:
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-5])
    else:
        tifffile.imwrite(tmp_path / name, content)
    with pytest.raises(FormatError, match=words):
        read_image(tmp_path)


def test_a_gap_is_named_or_filled(tmp_path):
    save_slices(tmp_path, "s{}.tif".format, VOLUME[:4], [7, 8, 9, 13])
    with pytest.raises(FormatError, match="between s9.tif and s13.tif: 10 is missing"):
        read_image(tmp_path)
    wanted = [*VOLUME[:2], *np.linspace(VOLUME[2], VOLUME[3], 5)]
    assert_array_equal(read_image(tmp_path, resample_slices=True), wanted)


def test_labelled_numbers_are_axes(tmp_path):
    for t, c, z in np.ndindex(PIXELS.shape[:3]):
        tifffile.imwrite(tmp_path / f"cell_z{z}_ch{c:02}_t{t + 1}.tif", PIXELS[t, c, z])
    assert_array_equal(read_series(tmp_path), PIXELS)
    (tmp_path / "cell_z4_ch01_t2.tif").unlink()
    with pytest.raises(FormatError, match="missing or extra, as shows after cell_z3_ch01_t2"):
        read_series(tmp_path)


def test_numbers_without_labels_are_told(tmp_path):
    save_slices(tmp_path, lambda z: f"tile_{z // 4}_{z % 4}.tif")
    with pytest.warns(VoxkernWarning, match="no one number counts its files"):
        assert_array_equal(read_image(tmp_path), VOLUME)


def test_volumes_are_frames(tmp_path):
    save_slices(tmp_path, "v{}.tif".format, PIXELS[0])
    assert_array_equal(read_series(tmp_path), PIXELS[0])


def test_slices_with_origins_are_placed_by_them(tmp_path):
    for z, plane in enumerate(VOLUME):
        grid = voxkern.Grid((1, 6, 7), spacing=(1, 0.5, 0.5), origin=(1, 2, 3 - 2.5 * z))
        voxkern.write_image(tmp_path / f"{z}.mha", voxkern.Image(plane[None]).with_grid(grid))
    grid = read_image(tmp_path).grid
    assert (grid.origin, grid.spacing[0], grid.direction[0][2]) == ((1, 2, 3), 2.5, -1)


def test_all_slices_warn_once(tmp_path):
    for z, plane in enumerate(VOLUME):
        tifffile.imwrite(tmp_path / f"{z}.tif", plane, photometric="miniswhite")
    with pytest.warns(VoxkernWarning, match="min-is-white") as caught:
        read_image(tmp_path)
    assert len(caught) == 1


@pytest.mark.parametrize("shape", [(1, 700, 900), (3, 500, 700), (2, 5, 300, 400)])
@pytest.mark.parametrize("layout", [{"rowsperstrip": 37}, {"tile": (64, 48)}])
def test_threads_share_pages_and_strips(tmp_path, monkeypatch, shape, layout):
    monkeypatch.setenv("VXK_IO_THREADS", "5")
    pixels = np.random.default_rng(0).integers(0, 9, shape, np.uint16)
    options = {"compression": "zlib", "photometric": "minisblack", **layout}
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    assert_array_equal(np.squeeze(read_series(tmp_path / "a.tif")), pixels.squeeze())


def test_ome_series(tmp_path):
    other = np.float32(VOLUME[:5, :4, :2])
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as file:
        file.write(PIXELS, metadata={"axes": "TCZYX", "Name": "wide", "TimeIncrement": 0.5})
        file.write(other, metadata={"axes": "ZYX", "Name": "zoom", "PhysicalSizeX": 2})
    assert voxkern.list_series(path) == [("0", "wide", (6, 7), 72), ("1", "zoom", (4, 2), 5)]
    with pytest.warns(VoxkernWarning, match="several series"):
        first = read_series(path)
    assert_array_equal(first, PIXELS)
    assert first.time_step == 0.5
    for name in (1, "zoom"):
        second = read_image(path, series=name)
        assert_array_equal(second.numpy(), other, strict=True)
        assert second.grid.spacing[2] == 0.002


@pytest.mark.parametrize("kind", ["ome", "imagej", "shaped"])
def test_a_movie_is_a_volume_or_a_series(tmp_path, kind):
    metadata = {"axes": "TYX", "finterval" if kind == "imagej" else "TimeIncrement": 0.5}
    tifffile.imwrite(path := tmp_path / "a.tif", VOLUME, metadata=metadata, **{kind: True})
    assert_array_equal(read_image(path), VOLUME)
    movie = read_series(path)
    assert (movie.frames, movie.time_step) == (12, None if kind == "shaped" else 0.5)
    assert_array_equal(movie, VOLUME)


def save_set(folder, companion):
    """A file for each channel, whose names are not in the channels' order."""
    names = ["red.ome.tif", "green.ome.tif", "blue.ome.tif"]
    runs = "".join(
        f'<TiffData FirstC="{c}"><UUID FileName="{name}">urn:uuid:{c}</UUID></TiffData>'
        for c, name in enumerate(names)
    )
    sizes = 'SizeX="7" SizeY="6" SizeZ="12" SizeT="2" SizeC="3"'
    whole = f'<Image><Pixels DimensionOrder="XYZTC" {sizes}>{runs}</Pixels></Image>'
    (folder / "a.companion.ome").write_text(f'<OME UUID="urn:uuid:9">{whole}</OME>')
    inside = '<BinaryOnly MetadataFile="a.companion.ome"/>' if companion else whole
    for c, name in enumerate(names):
        xml = f'<OME UUID="urn:uuid:{c}">{inside}</OME>'
        tifffile.imwrite(folder / name, PIXELS[:, c], description=xml, metadata=None, ome=False)


@pytest.mark.parametrize("companion", [False, True])
def test_ome_sets(tmp_path, companion):
    save_set(tmp_path, companion)
    for path in (tmp_path, tmp_path / "green.ome.tif"):
        assert_array_equal(read_series(path), PIXELS)
    (tmp_path / "blue.ome.tif").rename(tmp_path / "lost")
    assert_array_equal(read_image(tmp_path, frame=1, channel=1), PIXELS[1, 1])
    with pytest.raises(FileError, match="blue.ome.tif, of its set, is missing"):
        read_image(tmp_path, frame=1, channel=2)
    (tmp_path / "lost").replace(tmp_path / "red.ome.tif")
    with pytest.raises(FormatError, match="red.ome.tif, of its set: its UUID"):
        read_series(tmp_path / "green.ome.tif")


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("a.tif", 1),
        ("a.ome.tif", 1),
        ("%t.ome.tif", 2),
        ("c%c_t%t.ome.tif", 6),
        ("%z_%c_%t.ome.tif", 72),
    ],
)
def test_series_are_written(tmp_path, name, files, compress):
    grid = voxkern.Grid((12, 6, 7), spacing=(0.25, 0.5, 2), origin=(1, 2, 3))
    series = voxkern.Series(PIXELS, "tczyx", grid=grid, time_step=1.5)
    voxkern.write_series(tmp_path / name, series, compress=compress)
    written = sorted(tmp_path.iterdir())
    assert len(written) == files
    with tifffile.TiffFile(written[0]) as file:
        theirs = file.series[0]
        assert_array_equal(
            theirs.asarray().transpose([theirs.axes.index(a) for a in "TCZYX"]), PIXELS
        )
    ours = read_series(written[-1])
    assert_array_equal(ours, PIXELS)
    assert (ours.time_step, ours.grid.spacing, ours.grid.origin) == (1.5, (0.25, 0.5, 2), (1, 2, 3))


@pytest.mark.parametrize(("name", "words"), [("%c.ome.tif", "needs %t"), ("<%t.ome.tif", "UTF-8")])
def test_a_bad_name_for_a_set_writes_nothing(tmp_path, name, words):
    with pytest.raises(ArgumentError, match=words):
        voxkern.write_series(tmp_path / name, voxkern.Series(PIXELS, "tczyx"))
    assert not list(tmp_path.iterdir())
