"""Operations from a source to a target, which must give the results of the whole."""

import threading

import numpy as np
import pytest

import voxkern
from support import SIGMA, assert_close, beads, noise
from voxkern import stream

pytestmark = pytest.mark.filterwarnings("ignore:.*the blocks are so small")

VOLUME = voxkern.Image(noise(), (3, 2, 1), (4, 5, 6))
SMALL = stream.Blocks(core_shape=(3, 10, 20))


class Store:
    """Like the arrays of h5py and Zarr: reached only by slicing."""

    def __init__(self, array, fails_at=None):
        self.array, self.shape, self.dtype = array, array.shape, array.dtype
        self.fails_at, self.most_slices = fails_at, 0

    def __getitem__(self, index):
        if self.fails_at is not None and index.stop > self.fails_at:
            raise KeyError("the store has failed")
        self.most_slices = max(self.most_slices, len(self.array[index]))
        return self.array[index]

    def __setitem__(self, index, values):
        self.array[index] = values


def test_a_file_is_blurred_into_a_file(context, tmp_path):
    voxkern.write_image(tmp_path / "in.nrrd", VOLUME)
    planned = stream.Blocks(core_shape=SMALL.core_shape, plan_only=True)
    plan = stream.gaussian(tmp_path / "in.nrrd", tmp_path / "out.mha", SIGMA, blocks=planned)
    assert (plan.count, plan.halo) == ((4, 2, 2), (2, 5, 5)) and len(list(tmp_path.iterdir())) == 1
    fractions = []
    options = {"blocks": SMALL, "progress": fractions.append}
    assert stream.gaussian(tmp_path / "in.nrrd", tmp_path / "out.mha", SIGMA, **options) == plan
    result = voxkern.read_image(tmp_path / "out.mha")
    assert result.grid == VOLUME.grid and fractions[-1] == 1
    assert_close(result, voxkern.gaussian(VOLUME, SIGMA), 0)


@pytest.mark.parametrize("shape", [(40, 19, 37), (19, 37)])
def test_stores_are_read_and_written_by_slab(context, shape):
    values, blocks = noise(shape), stream.Blocks(core_shape=8)
    source, target = Store(values.astype(">f4")), Store(np.zeros(shape))
    stream.dog(source, target, 1.5, blocks=blocks)
    assert_close(target.array, voxkern.dog(values, 1.5), 0)
    assert len(shape) == 2 or source.most_slices < 40
    taps = [None] * (len(shape) - 1) + [[1, 2, 4]]
    want = np.array(voxkern.convolve(values, taps))
    stream.convolve(values, values, taps, blocks=blocks)
    assert_close(values, want, 0)


def test_windows_give_their_own_types(context, tmp_path):
    counts = (1000 * noise()).astype(np.uint16)
    for name in "box_filter", "median_filter":
        getattr(stream, name)(Store(counts), tmp_path / "out.nii", 3, blocks=SMALL)
        got, want = voxkern.read_image(tmp_path / "out.nii"), getattr(voxkern, name)(counts, 3)
        assert got.dtype == want.dtype
        assert_close(got, want, 0)


def test_a_failure_raises_its_own_error_and_leaves_no_file(context, tmp_path):
    with pytest.raises(KeyError, match="has failed"):
        stream.gaussian(Store(noise(), 7), tmp_path / "out.nii", SIGMA, blocks=SMALL)
    assert not list(tmp_path.iterdir())
    store = Store(noise())
    with pytest.raises(ValueError, match="the target is the source"):
        stream.gaussian(store, store, SIGMA)
    with pytest.raises(TypeError, match="uint8.*float32"):
        stream.gaussian(store, Store(np.zeros(store.shape, np.uint8)), SIGMA)
    with pytest.raises(ValueError, match=r"\(2, 3, 4\).*\(11, 19, 37\)"):
        stream.gaussian(store, np.zeros((2, 3, 4), np.float32), SIGMA)


def test_own_operation_with_a_survey(context):
    largest, kept, lock = [], [], threading.Lock()

    def survey(core, block):
        with lock:
            largest.append(voxkern.statistics(core).max)

    def normalised_blur(src, dst, block):
        assert src.grid.origin == tuple(VOLUME.grid.to_world(block.start))
        kept.append(src)
        voxkern.scale(voxkern.gaussian(src, SIGMA, output=dst), 1 / max(largest), output=dst)

    result = np.zeros(VOLUME.shape, np.float32)
    options = {"halo": (2, 5, 5), "survey": survey, "blocks": SMALL}
    plain = stream.run_blocks(normalised_blur, VOLUME, result, **options)
    assert_close(result, np.array(voxkern.gaussian(VOLUME, SIGMA)) / noise().max(), 2e-7)
    with pytest.raises(voxkern.ArgumentError):
        voxkern.statistics(kept[0])
    more = stream.run_blocks(
        normalised_blur, VOLUME, result, scratch_bytes=lambda shape: 1 << 20, **options
    )
    assert more.device_bytes >= plain.device_bytes + (1 << 20)
    with pytest.raises(ZeroDivisionError):
        stream.run_blocks(lambda src, block: 1 / 0, VOLUME, blocks=SMALL)


def test_detection_and_fdk(context, tmp_path):
    volume = beads((30, 40, 40), [(10.2, 12.5, 20), (20, 28.3, 11.6)], [1, 0.7])
    peaks = stream.detect(Store(volume), threshold=0.02, blocks=stream.Blocks(core_shape=16))
    assert len(peaks) == 2
    assert_close(peaks, voxkern.detect(volume, threshold=0.02), 0)

    scan, ball = voxkern.Scan(range(0, 360, 10), 200, 300), voxkern.Ellipsoid(1, (1, 0, 0), [4] * 3)
    stack = np.array(voxkern.project_phantom([ball], scan, (36, 24, 24)))
    stream.fdk(Store(stack), tmp_path / "ct.mha", scan, (9, 10, 11), window="hann")
    want, found = voxkern.fdk(stack, scan, (9, 10, 11), window="hann"), tmp_path / "ct.mha"
    assert voxkern.read_image(found).grid == want.grid
    assert_close(voxkern.read_image(found), want, 0)


def test_a_movie_gives_its_frames_and_their_sum(context):
    movie, (shift_y, shift_x) = noise((5, 19, 37)), 3 * noise((2, 4, 4, 4), 1)
    want = np.array(voxkern.warp_movie(movie, shift_y, shift_x))
    frames = Store(np.zeros_like(movie))
    assert_close(stream.warp_movie(Store(movie), frames, shift_y, shift_x), want.sum(0), 2e-6)
    assert_close(frames.array, want, 0)
    assert_close(stream.warp_frame(movie[3], 3, 5, shift_y, shift_x), want[3], 0)
    spline = voxkern.spline_filter(movie, stack=True)
    assert_close(voxkern.warp_movie(spline, shift_y, shift_x, prefiltered="reflect"), want, 2e-6)
