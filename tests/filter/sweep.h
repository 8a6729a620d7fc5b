/* For tests that take a kernel across the boundaries of its tiles and vectors. A new size needs no
 * new compilation, so they can afford to try every size in a range. */
#ifndef VOXKERN_TEST_SWEEP_H
#define VOXKERN_TEST_SWEEP_H

#include "support/harness.h"

/* Every size from `from` to `to`, both included, along each axis. */
typedef struct size_range {
    int64_t from[3], to[3];
} size_range;

typedef void (*size_check)(vxk_context *ctx, const int64_t size[3], const void *user);

static inline void sweep_range(vxk_context *ctx, size_range range, size_check check,
                               const void *user)
{
    for (int64_t nz = range.from[2]; nz <= range.to[2]; nz++)
        for (int64_t ny = range.from[1]; ny <= range.to[1]; ny++)
            for (int64_t nx = range.from[0]; nx <= range.to[0]; nx++)
                check(ctx, (int64_t[]){nx, ny, nz}, user);
}

#define sweep(ctx, ranges, check, user)                                                            \
    for (size_t range = 0; range < sizeof(ranges) / sizeof *(ranges); range++)                     \
    sweep_range(ctx, (ranges)[range], check, user)

/* A view with a frame of other noise around it, so that a kernel that reads past an edge gets a
 * wrong value, and one that writes past it leaves a trace. */
typedef struct framed_image {
    vxk_image *view, *whole;
    double *before; /* The pixels of `whole`. */
} framed_image;

enum {
    FRAME = 1
};

/* Rows are aligned at some sizes and not at others, since the frame is to their right alone. */
static inline framed_image framed_noise(vxk_context *ctx, vxk_type type, const int64_t size[3])
{
    static uint64_t seed;
    const vxk_image_desc desc = {.type = (int32_t)type,
                                 .size = {size[0] + FRAME, size[1] + 2 * FRAME, size[2] + FRAME},
                                 .geometry = test_oblique_geometry()};
    framed_image image = {.whole = test_noise_as(ctx, desc, ++seed)};
    image.before = test_values(image.whole);
    assert_ok(vxk_image_crop(image.whole, (int64_t[]){0, FRAME, 0}, size, &image.view));
    return image;
}

static inline void framed_release(framed_image image)
{
    free(image.before);
    vxk_image_release(image.view);
    vxk_image_release(image.whole);
}

/* The view is close to `want`, and the frame is as it was. Releases the image. */
static inline void assert_framed(framed_image image, const double *want, double tolerance)
{
    const vxk_image_desc view = vxk_image_describe(image.view);
    const int64_t nx = view.size[0], ny = view.size[1];
    for (int64_t z = 0; z < view.size[2]; z++)
        for (int64_t y = 0; y < ny; y++)
            memcpy(image.before + (z * (ny + 2 * FRAME) + y + FRAME) * (nx + FRAME),
                   want + (z * ny + y) * nx, (size_t)nx * sizeof *want);
    test_assert_close(image.whole, image.before, tolerance);
    framed_release(image);
}

#endif
