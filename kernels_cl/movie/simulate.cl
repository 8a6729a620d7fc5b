/* One frame of a simulated movie.
 * NVRTC check: */
#ifndef VXK_MOVIE_PLAN_H
#include "movie/plan.h"
#endif

#define CELL 64.f /* Holds one particle, or none. Lengths are in pixels. */
#define RING_RADIUS 14.f
#define RING_WIDTH 6.f
#define RING_CONTRAST 0.2f
#define GRAIN 4.f
#define GRAIN_CONTRAST 0.3f
#define MOST_COUNT 127 /* Far past any that the greatest mean gives. */

VXK_FN float uniform_of(uint bits)
{
    return (bits >> 8) * 0x1p-24f;
}

VXK_FN float rings(float x, float y, uint seed)
{
    const float column = floor(x / CELL), row = floor(y / CELL);
    const uint bits = random_at((int)column, (int)row, seed);
    const float margin = RING_RADIUS + RING_WIDTH, play = CELL - 2 * margin;
    const float dx = x - column * CELL - margin - play * uniform_of(bits);
    const float dy = y - row * CELL - margin - play * uniform_of(scramble(bits));
    const float across = (sqrt(dx * dx + dy * dy) - RING_RADIUS) / RING_WIDTH;
    const float inside = fmax(1 - across * across, 0.f);
    return bits & 3 ? inside * inside : 0;
}

/* Random values on a lattice, blended smoothly. It is skewed, to keep it off the axes. */
VXK_FN float grain(float x, float y, uint seed)
{
    const float u = (0.8f * x + 0.6f * y) / GRAIN, v = (0.8f * y - 0.6f * x) / GRAIN;
    const float column = floor(u), row = floor(v);
    const float s = (u - column) * (u - column) * (3 - 2 * (u - column));
    const float t = (v - row) * (v - row) * (3 - 2 * (v - row));
    float sum = 0;
    VXK_UNROLL
    for (int i = 0; i < 4; i++)
        sum += (i % 2 ? s : 1 - s) * (i / 2 ? t : 1 - t) *
               uniform_of(random_at((int)column + i % 2, (int)row + i / 2, seed));
    return sum - 0.5f;
}

/* By inverting the distribution. Rounding may keep its sum from ever reaching `chance`. */
VXK_FN int poisson(float mean, float chance)
{
    float term = exp(-mean), below = term;
    int count = 0;
    while (below < chance && count < MOST_COUNT && (count < mean || term > 0x1p-24f)) {
        term *= mean / ++count;
        below += term;
    }
    return count;
}

VXK_KERNEL void simulate_frame(VXK_GLOBAL float *dst, vxk_layout l, frame_motion motion,
                               float electrons, uint scene_seed, uint noise_seed)
{
    VXK_FOR_ROWS (y, z, l)
        VXK_FOR_X (x, l.nx) {
            /* The specimen's point p is seen at p - shift(p). */
            float point[2] = {(float)x, (float)y};
            for (int round = 0; round < 2; round++) {
                const float u = point[0] / l.nx - 0.5f, v = point[1] / l.ny - 0.5f;
                for (int a = 0; a < 2; a++)
                    point[a] = (a ? y : x) + motion.of[a][0] +
                               u * (motion.of[a][1] + u * motion.of[a][2] + v * motion.of[a][5]) +
                               v * (motion.of[a][3] + v * motion.of[a][4]);
            }
            const float scene = 1 - RING_CONTRAST * rings(point[0], point[1], scene_seed) +
                                GRAIN_CONTRAST * grain(point[0], point[1], ~scene_seed);
            dst[vxk_row(l, y, z) + x] =
                poisson(electrons * scene, uniform_of(random_at(x, y, noise_seed)));
        }
}
