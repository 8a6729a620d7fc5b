"""Zarr and OME-Zarr, against the zarr package as the other writer and reader."""

import json
import os
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import voxkern
from voxkern.errors import ArgumentError, FileError, FormatError, UnsupportedError, VoxkernWarning

zarr = pytest.importorskip("zarr", minversion="3")
numcodecs = pytest.importorskip("numcodecs")
codecs = zarr.codecs

SERIES = np.random.default_rng(0).integers(1, 4000, (2, 3, 11, 21, 30), "u2")
VOLUME = SERIES[0, 0]
TYPES = {"t": "time", "c": "channel"}


def read(path, **options):
    return np.array(voxkern.read_image(path, **options))


def save_array(path, data=VOLUME, chunks=(4, 8, 16), **options):
    zarr.create_array(path, shape=data.shape, dtype=data.dtype, chunks=chunks, **options)[:] = data
    return path


def save_ome(path, levels, names="zyx", version=3, unit="micrometer", **pyramid):
    """Each level is its array and its transformations."""
    axes = [{"name": name, "type": TYPES.get(name, "space")} for name in names]
    for axis in axes:
        if axis["type"] != "channel" and unit:
            axis["unit"] = "millisecond" if axis["type"] == "time" else unit
    datasets = [
        {"path": f"s{i}", "coordinateTransformations": moves} for i, (_, moves) in enumerate(levels)
    ]
    scales = [{"axes": axes, "datasets": datasets, **pyramid}]
    attributes = {"ome": {"version": "0.5", "multiscales": scales}}
    if version == 2:
        attributes = {"multiscales": [{**scales[0], "version": "0.4"}]}
    group = zarr.open_group(path, mode="w", zarr_format=version, attributes=attributes)
    for i, (data, _) in enumerate(levels):
        group.create_array(f"s{i}", data=data, chunks=[n // 2 + 1 for n in data.shape])
    return path


def scale(*values):
    return {"type": "scale", "scale": values}


def shift(*values):
    return {"type": "translation", "translation": values}


def edit(path, change):
    metadata = json.loads(path.read_text())
    change(metadata)
    path.write_text(json.dumps(metadata))


def sharding(**options):
    codec = codecs.ShardingCodec(chunk_shape=(2, 4, 8), **options)
    return {"serializer": codec, "compressors": None}


STORAGES = {
    "2 raw": {"zarr_format": 2, "compressors": None},
    "2 raw, by columns": {"zarr_format": 2, "compressors": None, "order": "F"},
    "2 zlib, by columns": {"zarr_format": 2, "compressors": numcodecs.Zlib(), "order": "F"},
    "2 gzip": {"zarr_format": 2, "compressors": numcodecs.GZip()},
    "2 bit shuffle": {"zarr_format": 2, "compressors": numcodecs.Blosc("zstd", shuffle=2)},
    "2 shuffle, nested": {
        "zarr_format": 2,
        "filters": [numcodecs.Shuffle(2)],
        "chunk_key_encoding": {"name": "v2", "separator": "/"},
    },
    "3 zstd": {},
    "3 whole slices": {"chunks": (1, 21, 30)},
    "3 past the shape": {"chunks": (16, 32, 32)},
    "3 dots": {"chunk_key_encoding": {"name": "default", "separator": "."}},
    "3 old keys": {"chunk_key_encoding": {"name": "v2"}},
    "3 chain": {"compressors": [codecs.BloscCodec(), codecs.GzipCodec(), codecs.Crc32cCodec()]},
    "3 big-endian": {"serializer": codecs.BytesCodec(endian="big")},
    "3 transposed": {"filters": [codecs.TransposeCodec(order=(2, 0, 1))]},
    "3 transposed twice": {
        "filters": [codecs.TransposeCodec(order=(1, 0, 2)), codecs.TransposeCodec(order=(2, 0, 1))]
    },
    "3 shards": {"shards": (8, 16, 32)},
    "3 raw shards": {"shards": (8, 16, 32), "compressors": None},
    "3 index first": sharding(index_location="start"),
    "3 index without a sum": sharding(index_codecs=[codecs.BytesCodec()]),
}


@pytest.mark.parametrize("storage", STORAGES)
def test_each_kind_of_storage(tmp_path, storage):
    path = save_array(tmp_path / "a.zarr", **STORAGES[storage])
    assert_array_equal(read(path), VOLUME, strict=True)
    assert_array_equal(read(path, dtype="f4"), VOLUME)


@pytest.mark.parametrize("version", [2, 3])
def test_each_type(tmp_path, version):
    for code in "? u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8 >i2 >f8".split():
        data = (VOLUME.astype("i4") - 2000).astype(code)
        path = save_array(tmp_path / code, data, zarr_format=version)
        assert_array_equal(read(path), data.astype("f8"))


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("names", ["tczyx", "ctxzy", "zyxct"])
def test_axes_in_any_order(tmp_path, names, version):
    order = ["tczyx".index(name) for name in names]
    moves = [
        scale(*np.take([250, 1, 2, 0.5, 0.25], order)),
        shift(*np.take([0.0, 0, 30, 20, 10], order)),
    ]
    path = save_ome(tmp_path / "a", [(SERIES.transpose(order), moves)], names, version)
    image = voxkern.read_image(path, frame=1, channel=2)
    assert_array_equal(image, SERIES[1, 2])
    assert_allclose(image.grid.spacing, [0.002, 0.0005, 0.00025])
    assert_allclose(image.grid.origin, [0.01, 0.02, 0.03])


def test_levels_and_the_transformations_of_the_whole(tmp_path):
    coarse = VOLUME[::2, ::2, ::2]
    levels = [(VOLUME, [scale(1, 1, 1)]), (coarse, [scale(2, 2, 2), shift(0.5, 0.5, 0.5)])]
    whole = [scale(30, 20, 10), shift(3, 2, 1)]
    path = save_ome(tmp_path / "a.zarr", levels, unit="nanometer", coordinateTransformations=whole)
    for image in (
        voxkern.read_image(path, level=1),
        voxkern.read_image(path, dataset="s1"),
        voxkern.read_image(f"{path}/s1/"),
    ):
        assert_array_equal(image, coarse)
        assert_allclose(image.grid.spacing, [60e-6, 40e-6, 20e-6])
        assert_allclose(image.grid.origin, [6e-6, 12e-6, 18e-6])
    with pytest.raises(ArgumentError, match="no level 2.* 0 to 1"):
        read(path, level=2)


def test_what_is_guessed_or_cannot_be_applied(tmp_path):
    with pytest.warns(VoxkernWarning, match="without a unit"):
        read(save_ome(tmp_path / "a", [(VOLUME, [scale(1, 0.3, 0.3)])], unit=None))
    with pytest.warns(VoxkernWarning, match="parsec"):
        read(save_ome(tmp_path / "a", [(VOLUME, [scale(1, 1, 1)])], unit="parsec"))
    with pytest.raises(UnsupportedError, match="rotation"):
        read(save_ome(tmp_path / "a", [(VOLUME, [{"type": "rotation"}])]))
    with pytest.raises(FormatError, match="each of the 3 axes"):
        read(save_ome(tmp_path / "a", [(VOLUME, [scale(1, 1)])]))
    with pytest.raises(FormatError, match="along y is 0"):
        read(save_ome(tmp_path / "a", [(VOLUME, [scale(1, 0, 1)])]))
    with pytest.raises(UnsupportedError, match='"delta"'):
        read(save_array(tmp_path / "b", zarr_format=2, filters=[numcodecs.Delta("u2")]))
    with pytest.raises(UnsupportedError, match="complex64"):
        read(save_array(tmp_path / "c", VOLUME.astype("c8")))


def test_a_plain_array_with_names_and_sizes(tmp_path):
    attributes = {"voxel_size": [4, 5, 40], "units": ["nm"] * 3, "most": float("nan"), "NaN": '"'}
    names = ("x", "y", "z")
    image = voxkern.read_image(
        save_array(tmp_path / "a", VOLUME.T, dimension_names=names, attributes=attributes)
    )
    assert_array_equal(image, VOLUME)
    assert_allclose(image.grid.spacing, [40e-6, 5e-6, 4e-6])


def test_a_group_gives_its_only_image_or_lists_them(tmp_path):
    group = zarr.open_group(path := tmp_path / "a.zarr", mode="w")
    group.create_array("times", data=np.arange(3))
    save_ome(path / "0", [(VOLUME, [scale(1, 1, 1)])])
    assert_array_equal(read(path), VOLUME)
    group.create_array("more/mask", data=VOLUME + 1)
    with pytest.raises(ArgumentError, match=r"2 images(.|\n)* 0\n  more/mask  11 x 21 x 30"):
        read(path)
    assert_array_equal(read(path, dataset="/more"), VOLUME + 1)
    with pytest.raises(ArgumentError, match='no array or group "less"'):
        read(path, dataset="less")


def test_absent_chunks_have_the_fill_value(tmp_path):
    data = np.full(VOLUME.shape, np.nan, "f4")
    data[::8, ::16] = 5
    shards = save_array(tmp_path / "a", data, fill_value=np.nan, shards=(8, 16, 32))
    assert_array_equal(read(shards), data)  # A shard's index says that they are empty.
    with pytest.warns(VoxkernWarning, match="lacks the chunk c/.* nan"):
        assert_array_equal(read(save_array(tmp_path / "b", data, fill_value=np.nan)), data)


@pytest.mark.parametrize("storage", STORAGES)
def test_a_truncated_chunk_is_named(tmp_path, storage):
    path = save_array(tmp_path / "a.zarr", **STORAGES[storage])
    chunk = min(file for file in path.rglob("[!.z]*") if file.is_file())
    os.truncate(chunk, chunk.stat().st_size - 5)
    with pytest.raises(FormatError, match=f"chunk {chunk}: "):
        read(path)
    chunk.unlink()
    chunk.symlink_to("elsewhere")
    with pytest.raises(FileError, match="link that leads nowhere"):
        read(path)


@pytest.mark.parametrize("length", [30000, 2**29, 2**63, -1, 0])
def test_an_absurd_shape_is_refused(tmp_path, length):
    path = save_array(tmp_path / "a.zarr")
    edit(path / "zarr.json", lambda metadata: metadata.update(shape=[length] * 3))
    with pytest.raises(FormatError, match="shape"):
        read(path)


def halved(data, axes):
    for axis in axes:
        starts = np.arange(0, data.shape[axis], 2)
        ends = np.minimum(starts + 1, data.shape[axis] - 1)
        data = (data.take(starts, axis) + data.take(ends, axis)) / 2
    return data


@pytest.mark.parametrize(("code", "version"), [("i2", 2), ("f4", 3), ("u1", 3)])
def test_a_written_pyramid(tmp_path, code, version):
    data = np.random.default_rng(1).integers(-99, 99, (67, 45, 261)).astype(code)
    image = voxkern.Image(data, spacing=(0.002, 0.001, 0.001), origin=(0.1, 0.2, 0.3))
    path = tmp_path / "a.ome.zarr"
    voxkern.write_image(path, image, version=version, compress=code == "u1")

    group = zarr.open_group(path, mode="r", zarr_format=version)
    (pyramid,) = (group.attrs["ome"] if version == 3 else group.attrs)["multiscales"]
    assert pyramid["axes"] == [{"name": n, "type": "space", "unit": "micrometer"} for n in "zyx"]
    assert len(pyramid["datasets"]) == 4
    scales = [(2, 1, 1), (2, 2, 2), (4, 4, 4), (8, 8, 8)]
    for level, dataset in enumerate(pyramid["datasets"]):
        assert_array_equal(group[dataset["path"]][:], data, strict=True)
        assert_array_equal(read(path, level=level), data)
        sizes, shifts = dataset["coordinateTransformations"]
        assert_allclose(sizes["scale"], scales[level])
        centre = np.array([300, 200, 100]) + np.subtract(scales[level], scales[0]) / 2
        assert_allclose(shifts["translation"], centre)
        means = halved(data.astype("f8"), (1, 2) if level == 0 else (0, 1, 2))
        data = (means if code == "f4" else np.rint(means)).astype(code)


def test_a_plane_is_written_with_two_axes(tmp_path):
    voxkern.write_image(tmp_path / "a.zarr", VOLUME[0])
    assert_array_equal(zarr.open(tmp_path / "a.zarr/0")[:], VOLUME[0], strict=True)
    assert_array_equal(read(tmp_path / "a.zarr"), VOLUME[0])


def test_only_a_zarr_is_replaced(tmp_path):
    path = save_ome(tmp_path / "a.zarr", [(VOLUME, [scale(1, 1, 1)])], version=2)
    shutil.copytree(path, tmp_path / "b.zarr")
    voxkern.write_image(path, VOLUME + 1)
    assert_array_equal(read(path), VOLUME + 1)
    assert sorted(os.listdir(tmp_path)) == ["a.zarr", "b.zarr"]
    assert sorted(os.listdir(path)) == ["0", "zarr.json"]

    (notes := tmp_path / "b.zarr/s0/notes.txt").write_text("mine")
    with pytest.raises(ArgumentError, match=f"would delete {notes}"):
        voxkern.write_image(tmp_path / "b.zarr", VOLUME + 1)
    assert_array_equal(read(tmp_path / "b.zarr"), VOLUME)
