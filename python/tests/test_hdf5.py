"""HDF5 images, as h5py and SimpleITK write them."""

import json
import os
import resource

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import voxkern
from voxkern.errors import ArgumentError, FileError, FormatError, UnsupportedError, VoxkernWarning

h5py = pytest.importorskip("h5py")
hdf5plugin = pytest.importorskip("hdf5plugin")

SERIES = np.random.default_rng(0).integers(1, 4000, (2, 3, 11, 21, 30), "u2")
VOLUME = SERIES[0, 0]


def read(path, **options):
    return np.array(voxkern.read_image(path, **options))


def save(path, data=VOLUME, attributes=(), name="scan/volume", **options):
    with h5py.File(path, "w") as file:
        file.create_dataset(name, data=data, **options).attrs.update(attributes)
    return path


CHUNKS = {"chunks": (4, 8, 16)}
STORAGES = {
    "contiguous": {},
    "chunks": CHUNKS,
    "gzip": {**CHUNKS, "compression": "gzip"},
    "whole slices": {"chunks": (1, 21, 30), "compression": "gzip", "shuffle": True},
    "checksum": {"chunks": (3, 7, 5), "compression": "gzip", "shuffle": True, "fletcher32": True},
    "only a checksum": {**CHUNKS, "fletcher32": True},
    "blosc": {**CHUNKS, **hdf5plugin.Blosc("zstd")},
    "blosc, skipped where it saves nothing": {**CHUNKS, **hdf5plugin.Blosc(shuffle=0)},
    "zstd": {**CHUNKS, **hdf5plugin.Zstd()},
    "by the library": {**CHUNKS, "scaleoffset": 0},
    "growing": {**CHUNKS, "maxshape": (None, None, 30), "compression": "gzip"},
    "large chunks": {"chunks": (64, 64, 64), "maxshape": (None,) * 3},
}


@pytest.mark.parametrize("storage", STORAGES)
def test_each_kind_of_storage(tmp_path, storage):
    path = save(tmp_path / "a.h5", **STORAGES[storage])
    assert_array_equal(read(path), VOLUME, strict=True)
    assert_array_equal(read(path, dtype="f4", dataset="scan/volume"), VOLUME)


@pytest.mark.parametrize("storage", ["contiguous", "checksum", "large chunks"])
def test_each_type(tmp_path, storage):
    for code in "? u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8 >i2 >f4 >u8".split():
        data = (VOLUME.astype("i4") - 2000).astype(code)
        assert_array_equal(
            read(save(tmp_path / "a.h5", data, **STORAGES[storage])), data.astype("f8")
        )
    with pytest.raises(UnsupportedError, match="not an array of real numbers"):
        read(save(tmp_path / "a.h5", VOLUME.astype("c8")), dataset="scan/volume")


def test_a_user_block_and_integers_of_twelve_bits(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w", userblock_size=512) as file:
        file["plain"] = VOLUME
        narrow = h5py.h5t.STD_I16LE.copy()
        narrow.set_precision(12)
        narrow.set_offset(3)
        h5py.h5d.create(file.id, b"narrow", narrow, h5py.h5s.create_simple(VOLUME.shape))
        file["narrow"][:] = VOLUME.astype("i2") - 2000
    assert_array_equal(read(path, dataset="plain"), VOLUME)
    assert_array_equal(read(path, dataset="narrow"), VOLUME.astype("i2") - 2000)


def test_frames_and_channels(tmp_path):
    path = tmp_path / "a.h5"
    assert_array_equal(read(save(path, SERIES), frame=1, channel=2), SERIES[1, 2])
    assert_array_equal(read(save(path, SERIES[0]), frame=2), SERIES[0, 2])
    tags = json.dumps({"axes": [{"key": key} for key in "txyzc"]})
    for labels in (
        {"axes": "txyzc"},
        {"axes": np.bytes_("time:x:y:z:channel")},
        {"axistags": tags},
        {"DIMENSION_LABELS": list("txyzc")},
    ):
        save(path, SERIES.transpose(0, 4, 3, 2, 1), labels)
        assert_array_equal(read(path, frame=1, channel=2), SERIES[1, 2])


def test_voxel_sizes_in_attributes(tmp_path):
    def spacing(data=VOLUME, **attributes):
        return voxkern.read_image(save(tmp_path / "a.h5", data, attributes), frame=0).grid.spacing

    assert_allclose(spacing(element_size_um=[3, 2, 1]), [3e-3, 2e-3, 1e-3])
    assert_allclose(spacing(SERIES[0], element_size_um=[3, 2, 1]), [3e-3, 2e-3, 1e-3])
    assert_allclose(spacing(VOLUME[0], element_size_um=[3, 2, 1]), [2e-3, 1e-3])
    assert_allclose(spacing(voxel_size=4, units="nm"), [4e-6] * 3)
    with pytest.warns(VoxkernWarning, match="resolution has no unit"):
        assert_allclose(spacing(resolution=[40, 4, 5], units="counts"), [40, 4, 5])
    with pytest.warns(VoxkernWarning, match="is ignored"):
        assert_allclose(spacing(element_size_um=[0, 2, 1]), 1)


@pytest.mark.parametrize("by_nexus", [False, True])
def test_coordinates(tmp_path, by_nexus):
    with h5py.File(path := tmp_path / "a.nxs", "w") as file:
        group = file.create_group("entry/map")
        group["data"] = VOLUME
        for axis, name in enumerate(["depth", "y", "x"]):
            group[name] = 10 * axis + (axis + 1) * np.arange(VOLUME.shape[axis])
            group[name].attrs["units"] = "cm"
            if not by_nexus:
                group["data"].dims[axis].attach_scale(group[name])
        if by_nexus:
            group.attrs.update(signal="data", axes=["depth", "y", "x"])
    grid = voxkern.read_image(path).grid
    assert_allclose(grid.spacing, [10, 20, 30])
    assert_allclose(grid.origin, [200, 100, 0])


def test_an_image_of_itk(tmp_path):
    sitk = pytest.importorskip("SimpleITK")
    theirs = sitk.GetImageFromArray(np.moveaxis(SERIES[0], 0, -1), isVector=True)
    theirs.SetSpacing((1, 2, 3))
    theirs.SetOrigin((4, 5, 6))
    theirs.SetDirection(sitk.Euler3DTransform((0, 0, 0), 0.1, 0.2, 0.3).GetMatrix())
    sitk.WriteImage(theirs, path := tmp_path / "a.h5")
    ours = voxkern.to_simpleitk(voxkern.read_image(path, channel=1))
    assert_array_equal(sitk.GetArrayFromImage(ours), SERIES[0, 1])
    corner = (9, 8, 7)
    assert_allclose(*(image.TransformIndexToPhysicalPoint(corner) for image in (ours, theirs)))


def test_imaris(tmp_path):
    def letters(**values):
        return {key: np.array(list(str(value)), "S1") for key, value in values.items()}

    with h5py.File(path := tmp_path / "a.ims", "w") as file:
        extents = letters(ExtMin0=10, ExtMax0=25, ExtMin1=0, ExtMax1=21, ExtMin2=-11, ExtMax2=11)
        file.create_group("DataSetInfo/Image").attrs.update(extents, **letters(Unit="um"))
        for level, frame, channel in np.ndindex(2, 2, 3):
            data = SERIES[frame, channel, :, :, :: level + 1]
            name = f"DataSet/ResolutionLevel {level}/TimePoint {frame}/Channel {channel}"
            file[f"{name}/Data"] = np.pad(data, (0, 3))
            file[name].attrs.update(letters(ImageSizeZ=11, ImageSizeY=21, ImageSizeX=data.shape[2]))
    image = voxkern.read_image(path, frame=1, channel=2, level=1)
    assert_array_equal(image, SERIES[1, 2, :, :, ::2])
    assert_allclose(image.grid.spacing, [2e-3, 1e-3, 1e-3])
    assert_allclose(image.grid.origin, [10.5e-3, 0.5e-3, -10e-3])


def test_the_only_image_or_a_list(tmp_path):
    with h5py.File(path := save(tmp_path / "a.h5"), "a") as file:
        file.update(
            affine=np.eye(4), points=np.ones((50, 3)), note="text", again=file["scan/volume"]
        )
        file["scan/circle"] = h5py.SoftLink("/")
    assert_array_equal(read(path), VOLUME)
    with h5py.File(path, "a") as file:
        file["lost"] = h5py.ExternalLink("gone.h5", "/data")
    with pytest.warns(VoxkernWarning, match="may not be its only image.*gone.h5"):
        read(path)
    with pytest.raises(FileError, match="/data in the file gone.h5"):
        read(path, dataset="lost")
    with h5py.File(path, "a") as file:
        file["mask"] = VOLUME[0]
    with pytest.raises(
        ArgumentError, match=r"2 images.*\n  /again  11 x 21 x 30\n  /mask  21 x 30"
    ):
        read(path)
    assert_array_equal(read(path, dataset="scan/volume"), VOLUME)
    with pytest.raises(ArgumentError, match=r'no dataset "scan/other"(.|\n)*/mask'):
        read(path, dataset="scan/other")


def test_a_missing_filter_is_named(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        options = {"compression": 40000, "allow_unknown_filter": True}
        file.create_dataset("a", (8, 8), "u1", chunks=(8, 8), **options)
    with pytest.raises(UnsupportedError, match="/a needs the HDF5 filter.*40000"):
        read(path)
    with pytest.raises(UnsupportedError, match="SZ3"):
        read(save(path, VOLUME.astype("f4"), **hdf5plugin.SZ3()))


def test_what_was_never_written(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        options = {"chunks": (1, 21, 30), "compression": "gzip", "fillvalue": 7}
        file.create_dataset("a", (20, 21, 30), "u2", **options)[:11] = VOLUME
        file.create_dataset("vast", (20000,) * 3, "u2", chunks=(8, 8, 8))[0, 0, 0] = 1
        file.create_dataset("absurd", (2**20,) * 3, "u2", chunks=(8, 8, 8))
    with pytest.warns(VoxkernWarning, match="45% of /a was never written"):
        assert_array_equal(
            read(path, dataset="a"), np.pad(VOLUME, [(0, 9), (0, 0), (0, 0)], constant_values=7)
        )
    for name in "vast", "absurd":
        with pytest.raises(FormatError, match="claims the shape"):
            read(path, dataset=name)


@pytest.mark.parametrize("storage", ["gzip", "only a checksum"])
def test_damage_is_named(tmp_path, storage):
    path = save(tmp_path / "a.h5", **STORAGES[storage])
    with h5py.File(path) as file:
        offset = file["scan/volume"].id.get_chunk_info_by_coord((4, 8, 0)).byte_offset
    data = bytearray(path.read_bytes())
    data[offset + 100] ^= 4
    path.write_bytes(data)
    with pytest.raises(FormatError, match=r"/scan/volume at \[4, 8, 0\].*damaged"):
        read(path)
    os.truncate(path, len(data) - 1)
    with pytest.raises(FormatError, match="truncated file"):
        read(path)


def save_virtual(path, parts, shape=VOLUME.shape, dtype="u2"):
    """Each part is where it goes, its source's file and shape, and what is taken from that."""
    layout = h5py.VirtualLayout(shape, dtype)
    for place, name, source_shape, taken in parts:
        source = h5py.VirtualSource(name, "scan/volume", source_shape)
        layout[place] = source if taken is None else source[taken]
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("scan/volume", layout, fillvalue=9)
    return path


def test_virtual_datasets(tmp_path):
    even, odd = VOLUME[::2], VOLUME[1::2]
    save(tmp_path / "even.h5", even, chunks=(1, 21, 30), **hdf5plugin.Zstd())
    save(tmp_path / "odd.h5", odd.astype(">i4"))
    parts = [(np.s_[::2], "even.h5", even.shape, None), (np.s_[1::2], "odd.h5", odd.shape, None)]
    assert_array_equal(read(save_virtual(tmp_path / "both.h5", parts)), VOLUME, strict=True)

    parts = [
        (np.s_[:3, :7, :10], "both.h5", VOLUME.shape, np.s_[1:9:3, ::3, 5:15]),
        (np.s_[4, :, :], "/moved/away/odd.h5", odd.shape, np.s_[2]),
    ]
    expected = np.full_like(VOLUME, 9)
    expected[:3, :7, :10], expected[4] = VOLUME[1:9:3, ::3, 5:15], odd[2]
    with pytest.warns(VoxkernWarning, match="has no source, and reads as 9"):
        assert_array_equal(read(save_virtual(nested := tmp_path / "nested.h5", parts)), expected)

    save(tmp_path / "odd.h5", odd[:-1])
    with pytest.raises(FormatError, match="odd.h5 does not fit.* 4 x 21 x 30"):
        read(nested)
    save(tmp_path / "odd.h5", odd, name="other")
    with pytest.raises(FormatError, match="odd.h5: it has no scan/volume"):
        read(nested)
    (tmp_path / "odd.h5").unlink()
    with pytest.raises(FileError, match="odd.h5: No such file"):
        read(nested)
    with pytest.raises(FormatError, match="circle"):
        read(save_virtual(nested, [(np.s_[:], "nested.h5", VOLUME.shape, None)]))


@pytest.mark.filterwarnings("ignore:.*has no source")
@pytest.mark.parametrize("seed", range(20))
def test_any_regular_mapping(tmp_path, seed):
    """Both sides select 144 elements, in blocks, and in shapes that need not agree."""
    rng = np.random.default_rng(seed)

    def selection(shape):
        count, block = np.ones((2, len(shape)), int)
        for factor in 2, 2, 2, 2, 3, 3:
            roomy = np.flatnonzero((count * block * factor * 2 < shape) | (shape == np.max(shape)))
            (count, block)[rng.integers(2)][rng.choice(roomy)] *= factor
        space, stride = h5py.h5s.create_simple(shape), block + rng.integers(2, size=len(shape))
        space.select_hyperslab(
            tuple(rng.integers(2, size=len(shape))), *map(tuple, (count, stride, block))
        )
        return space

    source, shape = rng.integers(1, 999, (9, 300) if seed % 2 else (9, 9, 300), "u2"), (9, 9, 300)
    save(tmp_path / "source.h5", source, chunks=(2, 3, 7)[-source.ndim :], compression="gzip")
    here, there = selection(shape), selection(source.shape)
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        properties.set_virtual(here, b"source.h5", b"scan/volume", there)
        h5py.h5d.create(file.id, b"a", h5py.h5t.STD_U16LE, here, properties)
        expected = file["a"][:]
    assert np.count_nonzero(expected) == 144
    assert_array_equal(read(path), expected)


def test_more_sources_than_descriptors(tmp_path):
    frames = SERIES.reshape(-1, 21, 30)
    for z, frame in enumerate(frames):
        save(tmp_path / f"{z}.h5", frame)
    parts = [(z, f"{z}.h5", (21, 30), None) for z in range(len(frames))]
    path = save_virtual(tmp_path / "all.h5", parts, frames.shape)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/dev/fd")) + 40, limits[1]))
    try:
        assert_array_equal(read(path), frames)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_a_virtual_dataset_that_grows(tmp_path):
    save(tmp_path / "source.h5", maxshape=(None, 21, 30))
    layout = h5py.VirtualLayout((1, 21, 30), "u2", maxshape=(None, 21, 30))
    source = h5py.VirtualSource("source.h5", "scan/volume", (1, 21, 30), maxshape=(None, 21, 30))
    layout[: h5py.h5s.UNLIMITED] = source[: h5py.h5s.UNLIMITED]
    with h5py.File(path := tmp_path / "a.h5", "w", libver=("v110", "v110")) as file:
        file.create_virtual_dataset("a", layout)
    with pytest.warns(VoxkernWarning, match="grows with its sources"):
        assert_array_equal(read(path), VOLUME)
    (tmp_path / "source.h5").unlink()
    with pytest.raises(FileError, match="source.h5"):
        read(path, dataset="a")


def test_it_is_not_written(tmp_path):
    with pytest.raises(UnsupportedError, match="does not write"):
        voxkern.write_image(tmp_path / "a.h5", VOLUME)
