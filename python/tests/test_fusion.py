"""Fusion from Python and from files, against SciPy; and on Dask, against that."""

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from scipy import ndimage

import voxkern
import voxkern.dask
from support import local_cluster
from voxkern import FusionView, Grid, Image
from voxkern.stream import Blocks

SPACING = (2e-3, 1e-3, 1e-3)
TRANSFORMS = [
    voxkern.rigid_transform((0.02 * k, 0.785 * k, 0), (3.3e-3 * k, 1.1e-3 * k, 0), (0.02,) * 3)
    for k in range(3)
]


def noise(seed, shape=(21, 34, 43)):
    return np.random.default_rng(seed).random(shape, np.float32)


@pytest.fixture
def views():
    return [Image(noise(seed), SPACING) for seed in range(3)]


def with_scipy(views, grid, blend):
    points = grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1))
    sums, totals = np.zeros(grid.shape), np.zeros(grid.shape)
    for view, transform in zip(views, TRANSFORMS, strict=True):
        at = (points @ transform[:3, :3].T + transform[:3, 3])[..., ::-1] / SPACING
        inside = np.minimum(at + 0.5, np.array(view.shape) - 0.5 - at) * SPACING / min(SPACING)
        weight = (np.sin(np.pi / 2 * np.clip(inside / blend, 0, 1)) ** 2).prod(-1)
        at = np.moveaxis(at, -1, 0)
        sums += weight * ndimage.map_coordinates(np.array(view), at, order=1, mode="nearest")
        totals += weight
    return sums / np.maximum(totals, 1e-300), totals


def test_turned_views_match_scipy(context, views):
    fused = voxkern.fuse(views, TRANSFORMS, blend=6)
    assert fused.grid.spacing == (1e-3,) * 3
    expected, totals = with_scipy(views, fused.grid, 6)
    clear = (totals == 0) | (totals > 1e-6)  # On a face, voxkern keeps a least weight.
    assert np.abs(np.array(fused.volume) - expected)[clear].max() < 1e-3
    assert np.abs(np.array(fused.volume) - expected)[totals > 0.1].max() < 1e-5


@pytest.mark.parametrize("suffix", ["nii", "nii.gz", "ome.tif", "ome.zarr", "nrrd"])
def test_files_give_the_bits_of_images(views, suffix, tmp_path):
    paths = [tmp_path / f"view{k}.{suffix}" for k in range(3)]
    for path, view in zip(paths, views, strict=True):
        voxkern.write_image(path, view)
    whole = voxkern.fuse([voxkern.read_image(path) for path in paths], TRANSFORMS)
    output = tmp_path / f"fused.{suffix}"
    for blocks in (Blocks(memory=200_000), Blocks(host_memory=60_000)):
        fused = voxkern.fuse(paths, TRANSFORMS, output=output, blocks=blocks)
        assert np.prod(fused.plan.count) > 4
        np.testing.assert_array_equal(voxkern.read_image(output), whole.volume)


@pytest.mark.parametrize(
    ("options", "is_copied"),
    [
        ({"imagej": True, "byteorder": ">"}, False),
        ({"imagej": True, "truncate": True}, False),
        ({"rowsperstrip": 2}, False),
        ({"compression": "zlib"}, True),
    ],
)
def test_plain_tiff_needs_no_scratch_file(options, is_copied, tmp_path):
    pixels, lines = noise(0, (7, 5, 1500)), []  # Wide enough to skip within a row.
    tifffile.imwrite(path := tmp_path / "view.tif", pixels, metadata={"axes": "ZYX"}, **options)
    voxkern.set_log_handler(lambda _, line: lines.append(line))
    try:
        for width in (300, 1000):
            fused = voxkern.fuse([path], blocks=Blocks(core_shape=(4, 3, width)))
            np.testing.assert_array_equal(fused.volume, pixels)
    finally:
        voxkern.set_log_handler(None)
    assert any("scratch" in line for line in lines) == is_copied


def test_a_coarse_grid_reads_the_pyramid(tmp_path):
    path = tmp_path / "view.ome.zarr"
    voxkern.write_image(path, Image(pixels := noise(0, (8, 132, 136)), 1e-3))
    means = pixels.reshape(4, 2, 66, 2, 68, 2).mean((1, 3, 5))
    zarr.open_array(path / "0")[:] = np.nan
    fused = voxkern.fuse([path], spacing=2e-3)
    assert (fused.levels, fused.bins) == ((1,), ((1, 1, 1),))
    np.testing.assert_allclose(fused.volume, means, atol=1e-6)


def flat_tiles():
    scene = ndimage.gaussian_filter(noise(5, (90, 150)), 3) * 100
    tiles = [
        FusionView(scene[:, :90]),
        FusionView(scene[:, 60:] * 2 + 7, Grid((90, 90), 1, (60, 0))),
    ]
    return scene, tiles


def test_flat_tiles_are_equalised_and_masked():
    scene, tiles = flat_tiles()
    fused = voxkern.fuse(tiles, equalise=True, output=(output := np.empty_like(scene)))
    assert fused.volume is output
    np.testing.assert_allclose([fused.gains, fused.offsets], [[1, 0.5], [0, -3.5]], atol=1e-3)
    np.testing.assert_allclose(output, scene, atol=1e-3)

    mask = np.ones((90, 90), bool)
    mask[:, :30] = 0
    masked = [tiles[0], FusionView(tiles[1].source, tiles[1].grid, weights=mask)]
    np.testing.assert_array_equal(np.array(voxkern.fuse(masked).volume)[:, :90], scene[:, :90])


def test_mistakes_are_named(views):
    with pytest.raises(ValueError, match="3 views, but 2 transforms"):
        voxkern.fuse(views, TRANSFORMS[:2])
    with pytest.raises(ValueError, match="view 1 has no transform"):
        voxkern.fuse(views[:2], [np.eye(4), None])
    with pytest.raises(ValueError, match="0 views"):
        voxkern.fuse([])
    with pytest.raises(ValueError, match="one of the views"):
        voxkern.fuse(views[:1], output=views[0])
    with pytest.raises(ValueError, match="overlaps it"):
        voxkern.fuse([pixels := noise(0)], output=pixels[::-1])
    planned = voxkern.fuse(views, TRANSFORMS, blocks=Blocks(plan_only=True))
    assert planned.volume is None
    assert planned.plan.device_bytes > 0


def test_dask_gives_the_same_bits_on_a_cluster(views, tmp_path):
    voxkern.write_image(path := tmp_path / "view0.ome.zarr", views[0])
    store = zarr.create_array(tmp_path / "view1.zarr", data=np.array(views[1]), chunks=(8, 9, 10))
    lazy = da.from_array(np.array(views[2]), chunks=15)
    given = [path, FusionView(store, views[1].grid), FusionView(lazy, views[2].grid, gain=2)]
    expected = voxkern.fuse(given, TRANSFORMS, fill=-1)
    with local_cluster():
        output = tmp_path / "fused.ome.zarr"
        fused = voxkern.dask.fuse(given, TRANSFORMS, output=output, chunks=24, fill=-1)
    assert fused.grid == expected.grid
    written = voxkern.read_image(output)
    np.testing.assert_array_equal(written, expected.volume)
    np.testing.assert_allclose(written.grid.origin, expected.grid.origin, atol=1e-12)


def test_dask_surveys_once_and_stays_lazy():
    _, tiles = flat_tiles()
    options = {"equalise": True, "content": True, "content_sigma": 4}
    fused, expected = voxkern.dask.fuse(tiles, chunks=50, **options), voxkern.fuse(tiles, **options)
    assert fused.volume.numblocks == (2, 3)
    assert fused.gains == expected.gains
    np.testing.assert_array_equal(fused.volume.compute(scheduler="threads"), expected.volume)
