"""The same fusion from ndimage's resampling.

Each view is resampled once. On a GPU, one generated kernel then finds its blending weight and adds
it to the sums, so no weight is stored or resampled. Slabs keep the floats within a few GiB.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from . import Array, Job, Output, Peer, arrays, noise, shape_of

VIEWS, PLANE_STEP, BLEND_WIDTH, BRIGHTEST, SLAB = 6, 3, 40, 4096, 128

ACCUMULATE = """
    const float at[3] = {(float)(j / (side * side)), (float)(j / side % side), (float)(j % side)};
    float weight = 1;
    for (int a = 0; a < 3; a++) {
        const int r = 4 * a;
        const float p = m[r] * at[0] + m[r + 1] * at[1] + m[r + 2] * at[2] + m[r + 3];
        const float way = fminf(p + 0.5f, m[12 + a] - 0.5f - p) * m[15 + a];
        const float sine = __sinf(1.5707963f * __saturatef(way));
        weight *= sine * sine;
    }
    if (weight > 0) {
        sum[j] += weight * value;
        total[j] += weight;
    }
"""


def index_map(view: int, side: int) -> Array:
    """From the grid's (z, y, x) to the view's, as 3 x 4."""
    tilt, angle, middle = 0.01 * view, 2 * np.pi * view / VIEWS, np.full(3, (side - 1) / 2)
    tilted = [[1, 0, 0], [0, np.cos(tilt), -np.sin(tilt)], [0, np.sin(tilt), np.cos(tilt)]]
    turned = np.array(
        [[np.cos(angle), 0, np.sin(angle)], [0, 1, 0], [-np.sin(angle), 0, np.cos(angle)]]
    )
    matrix = turned @ tilted
    offset = middle - matrix @ middle + turned @ (np.array([0.3, 0.2, -0.1]) * view)
    return np.column_stack([matrix[::-1, ::-1], offset[::-1]]) / [[PLANE_STEP], [1], [1]]


def accumulator(xp: Any, side: int) -> Callable[[Array, Array, Array, Array], None]:
    """Adds a resampled slab to `sum` and `total`. `m` has its map, the view's shape and ramps."""
    if xp is not np:
        code = f"const unsigned side = {side}, j = i;" + ACCUMULATE
        inputs, outputs = "float32 value, raw float32 m", "raw float32 sum, raw float32 total"
        return xp.ElementwiseKernel(inputs, outputs, code)  # type: ignore[no-any-return]

    def accumulate(value: Array, m: Array, sum: Array, total: Array) -> None:
        z, y, x = (axis.astype(np.float32) for axis in np.indices(value.shape, sparse=True))
        weight = np.ones_like(value)
        for row, length, ramp in zip(m[:12].reshape(3, 4), m[12:15], m[15:], strict=True):
            p = row[0] * z + row[1] * y + row[3] + row[2] * x
            way = np.minimum(p + 0.5, length - 0.5 - p) * ramp
            weight *= np.sin(np.float32(np.pi / 2) * way.clip(0, 1)) ** 2
        sum += weight * value
        total += weight

    return accumulate


def peers(name: str, on_gpu: bool) -> Iterator[Peer]:
    side = shape_of(name)[0]

    def prepare(_: Output) -> Job:
        xp, ndimage = arrays(on_gpu)
        shape = (-(-side // PLANE_STEP), side, side)
        make = noise.__wrapped__  # Its cache would keep two of them as floats.
        views = [(make(v + 1, shape, xp) * BRIGHTEST).astype(np.uint16) for v in range(VIEWS)]
        ramps = np.array([PLANE_STEP, 1, 1]) / BLEND_WIDTH
        accumulate, dst = accumulator(xp, side), xp.empty((side,) * 3, np.uint16)
        floats = xp.empty((3, min(SLAB, side), side, side), np.float32)

        def maps_from(z: int) -> list[tuple[Array, Array]]:
            maps = [index_map(view, side) for view in range(VIEWS)]
            for one in maps:
                one[:, 3] += z * one[:, 0]
            return [
                (xp.asarray(m), xp.asarray([*m.flat, *shape, *ramps], np.float32)) for m in maps
            ]

        def divide(sum: Array, total: Array) -> Array:
            return xp.rint(sum / xp.maximum(total, np.float32(1e-30))).astype(np.uint16)

        slabs = {z: maps_from(z) for z in range(0, side, SLAB)}
        finish = xp.fuse(divide) if on_gpu else divide

        def run() -> Array:
            for z, maps in slabs.items():
                value, sum, total = floats[:, : side - z]
                sum.fill(0)
                total.fill(0)
                for view, (matrix, numbers) in zip(views, maps, strict=True):
                    ndimage.affine_transform(
                        view,
                        matrix,
                        output_shape=value.shape,
                        output=value,
                        order=1,
                        mode="nearest",
                    )
                    accumulate(value, numbers, sum, total)
                dst[z : z + SLAB] = finish(sum, total)
            return dst

        return Job(run)

    # Float positions move a few of the results across a rounding step.
    yield Peer("CuPy" if on_gpu else "SciPy", 0.5, prepare)
