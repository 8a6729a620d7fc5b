/* Uploads and downloads beside the driver's own pinned rate, and the host's cost of a launch. */
#include "../bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    QUEUED_LAUNCHES = 200, /* Too few to fill a driver's queue, which would make the host wait. */
    LAUNCH_ROUNDS = 21,
    PROBES = 64,
    MARK = -1
};

typedef struct mover {
    vxk_image *image;
    int64_t voxels;
} mover;

/* Declaring a write on one side makes the other stale, and moves nothing itself. */
static vxk_status touch_on_host(const vxk_image *image, vxk_access access)
{
    vxk_mapping map;
    const vxk_status st = vxk_image_map(image, access, &map);
    vxk_image_unmap(&map);
    return st;
}

/* Sets the first voxel to MARK. */
static vxk_status touch_on_device(vxk_context *ctx, vxk_image *image)
{
    vxk_image *corner = NULL;
    vxk_status st = vxk_image_crop(image, (int64_t[]){0, 0, 0}, (int64_t[]){1, 1, 1}, &corner);
    if (st == VXK_OK)
        st = vxk_fill(ctx, corner, MARK);
    vxk_image_release(corner);
    return st;
}

static vxk_status run_upload(vxk_context *ctx, void *state)
{
    const mover *m = state;
    const vxk_status st = touch_on_host(m->image, VXK_READ_WRITE);
    return st == VXK_OK ? vxk_image_prefetch(ctx, m->image) : st;
}

static vxk_status run_download(vxk_context *ctx, void *state)
{
    const mover *m = state;
    const vxk_status st = touch_on_device(ctx, m->image);
    return st == VXK_OK ? touch_on_host(m->image, VXK_READ) : st;
}

typedef struct two_ways {
    vxk_image *up, *down;
} two_ways;

/* The upload is only queued, and the download goes round it. */
static vxk_status run_both_ways(vxk_context *ctx, void *state)
{
    vxk_status st;
    const two_ways *images = state;
    TRY(touch_on_host(images->up, VXK_READ_WRITE));
    TRY(touch_on_device(ctx, images->down));
    TRY(vxk_context_finish(ctx));
    TRY(vxk_image_prefetch(ctx, images->up));
    st = touch_on_host(images->down, VXK_READ);
done:
    return st;
}

static vxk_status check_both_ways(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx, (void)output;
    const two_ways *images = state;
    vxk_mapping map;
    vxk_status st = vxk_image_map(images->down, VXK_READ, &map);
    if (st == VXK_OK)
        st = bench_expect(*(const float *)map.pixels, MARK, 0);
    vxk_image_unmap(&map);
    return st;
}

vxk_status bench_time_both_ways(bench *b, const char *name, vxk_image *up, vxk_image *down)
{
    if (b->tier == BENCH_CPU || !bench_wants(b, name))
        return VXK_OK;
    const vxk_image_desc desc = vxk_image_describe(up);
    bench_case c = {.run = run_both_ways,
                    .check = check_both_ways,
                    .state = &(two_ways){.up = up, .down = down},
                    .amount = (double)(desc.size[0] * desc.size[1] * desc.size[2]) * sizeof(float),
                    .unit = "GB/s"};
    snprintf(c.name, sizeof c.name, "%s", name);
    const vxk_status st = vxk_fill(b->ctx, down, 0);
    return st == VXK_OK ? bench_time(b, &c) : st;
}

/* A multiplicative hash, cut to the 24 bits that a float holds exactly. */
static float pattern(int64_t i)
{
    return (float)((uint32_t)i * 2654435761u >> 8);
}

static vxk_status write_pattern(const mover *m)
{
    vxk_mapping map;
    const vxk_status st = vxk_image_map(m->image, VXK_WRITE, &map);
    for (int64_t i = 0; st == VXK_OK && i < m->voxels; i++)
        ((float *)map.pixels)[i] = pattern(i);
    vxk_image_unmap(&map);
    return st;
}

/* The pixels are changed on the device, so both directions must have worked. */
static vxk_status check_round_trip(vxk_context *ctx, void *state, json_t *output)
{
    (void)output;
    const mover *m = state;
    vxk_status st;
    vxk_mapping map = {0};
    TRY(vxk_scale(ctx, m->image, m->image, 2, 0));
    TRY(vxk_image_map(m->image, VXK_READ, &map));
    for (int64_t i = m->voxels - 1; i > 0; i -= m->voxels / PROBES)
        TRY(bench_expect(((const float *)map.pixels)[i], 2 * pattern(i), 0));
done:
    vxk_image_unmap(&map);
    return st;
}

/* `home` is the image's context, or NULL for pageable memory. */
static vxk_status time_image(bench *b, vxk_context *home, const vxk_image_desc *desc)
{
    vxk_status st;
    mover m = {.voxels = desc->size[0] * desc->size[1]};
    const int64_t bytes = m.voxels * (int64_t)sizeof(float);
    TRY(vxk_image_create(home, desc, &m.image));
    for (int up = 1; up >= 0; up--) {
        TRY(write_pattern(&m));
        bench_case c = {.run = up ? run_upload : run_download,
                        .check = check_round_trip,
                        .state = &m,
                        .amount = (double)bytes,
                        .unit = "GB/s"};
        snprintf(c.name, sizeof c.name, "%s %d MiB, %s", up ? "upload" : "download",
                 (int)(bytes >> 20), home ? "own image" : "pageable");
        TRY(bench_time(b, &c));
    }
done:
    vxk_image_release(m.image);
    return st;
}

static vxk_status time_launches(bench *b)
{
    const bench_case c = {.name = "queued launch, host time"};
    if (!bench_wants(b, c.name))
        return VXK_OK;
    vxk_status st;
    vxk_image *image = NULL;
    const vxk_image_desc desc = {.type = VXK_F32, .size = {16, 1}};
    const int rounds = b->tier == BENCH_QUICK ? 1 : LAUNCH_ROUNDS;
    double seconds[LAUNCH_ROUNDS];
    float pixels[16];
    TRY(vxk_image_create(b->ctx, &desc, &image));
    TRY(vxk_fill(b->ctx, image, 0));
    TRY(vxk_scale(b->ctx, image, image, 1, 0));
    for (int round = 0; round < rounds; round++) {
        TRY(vxk_context_finish(b->ctx));
        const double start = tool_seconds();
        for (int i = 0; i < QUEUED_LAUNCHES; i++)
            TRY(vxk_scale(b->ctx, image, image, 1, 1));
        seconds[round] = (tool_seconds() - start) / QUEUED_LAUNCHES;
    }
    bench_report(b, &c, seconds, rounds);
    TRY(vxk_image_get_pixels(image, pixels, sizeof pixels));
    st = bench_expect(pixels[15], rounds * QUEUED_LAUNCHES, 0);
done:
    vxk_image_release(image);
    return st;
}

vxk_status bench_transfer(bench *b)
{
    vxk_status st;
    vxk_device_info device = {.struct_size = sizeof device};
    TRY(vxk_context_describe(b->ctx, &device));
    /* A CPU works in the host's memory, so it has no transfer to time. */
    if (device.kind != VXK_DEVICE_CPU || b->tier == BENCH_QUICK) {
        const vxk_image_desc desc = {.type = VXK_F32,
                                     .size = {16384, bench_side(b, 1, 16, 1024, 8192)}};
        TRY(time_image(b, b->ctx, &desc));
        TRY(time_image(b, NULL, &desc));
    }
    st = time_launches(b);
done:
    return st;
}
