/* Bead detection on the device, and in blocks from host memory. */
#include "../bench.h"

#include <math.h>
#include <stdio.h>

enum {
    PITCH = 32, /* One bead in each cube of this side. */
    SHOWN_PEAKS = 256
};

/* For each voxel: a multiply and an add, along 3 axes, for the default sigma's 11 and 13 taps. */
static const double BLUR_FLOPS = 2 * 3 * (11 + 13);
static const double BEAD_SIGMA = 2, BEAD_RADIUS = 8, JITTER = 4; /* In voxels. */
static const float BEAD_HEIGHT = 20;                             /* The noise is from 0 to 1. */

typedef struct work {
    vxk_image *src, *dst;
    int64_t side;
    vxk_peaks *peaks;
    vxk_block_opts blocks;
} work;

static double bead_centre(int64_t cell, int axis)
{
    return (double)(cell * PITCH) + PITCH / 2.0 +
           JITTER * (bench_uniform(5, 3 * cell + axis) - 0.5);
}

static float bead_profile(int64_t i, int64_t n, int axis)
{
    const double distance = (double)i - bead_centre(i / PITCH, axis);
    const bool in_whole_cell = i / PITCH < n / PITCH;
    if (!in_whole_cell || fabs(distance) >= BEAD_RADIUS)
        return 0;
    return (float)exp(-distance * distance / (2 * BEAD_SIGMA * BEAD_SIGMA));
}

static vxk_status add_beads(vxk_image *image, int64_t n)
{
    vxk_mapping map;
    const vxk_status st = vxk_image_map(image, VXK_READ_WRITE, &map);
    for (int64_t x = 0; st == VXK_OK && x < n; x += PITCH) {
        float along_x[PITCH];
        for (int i = 0; i < PITCH; i++)
            along_x[i] = BEAD_HEIGHT * bead_profile(x + i, n, 0);
        for (int64_t row = 0; row < n * n && x + PITCH <= n; row++) {
            const float across = bead_profile(row % n, n, 1) * bead_profile(row / n, n, 2);
            for (int i = 0; i < PITCH && across > 0; i++)
                ((float *)map.pixels)[row * n + x + i] += across * along_x[i];
        }
    }
    vxk_image_unmap(&map);
    return st;
}

/* Some of the peaks above `least`, from all over the list. */
static void show_peaks(json_t *output, const vxk_peaks *peaks, float least)
{
    json_t *shown = json_array();
    size_t next = 0;
    for (size_t i = 0; i < peaks->count; i++)
        if (i >= next && peaks->peaks[i].value > least) {
            json_array_append_new(shown, tool_json_numbers(peaks->peaks[i].position, 3));
            next = i + peaks->count / SHOWN_PEAKS;
        }
    json_object_set_new(output, "peaks", shown);
}

static vxk_status check_beads(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx;
    const float least = 0.02F; /* The noise can just pass the default threshold. */
    vxk_status st;
    const work *w = state;
    const int64_t cells = w->side / PITCH;
    double beads = 0;
    for (const vxk_peak *p = w->peaks->peaks; p < w->peaks->peaks + w->peaks->count; p++) {
        if (fabsf(p->value) < least)
            continue;
        beads++;
        for (int a = 0; a < 3; a++)
            TRY(bench_expect(p->position[a], bead_centre(p->voxel[a] / PITCH, a), 0.15));
    }
    show_peaks(output, w->peaks, least);
    st = bench_expect(beads, pow((double)cells, 3), 0);
done:
    return st;
}

/* Filtered at this scale, noise has about one maximum in 300 voxels. */
static vxk_status check_noise(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx;
    const work *w = state;
    show_peaks(output, w->peaks, 0.01F);
    return bench_expect((double)w->peaks->count / pow((double)w->side, 3), 0.0035, 0.0015);
}

static vxk_status run_dog(vxk_context *ctx, void *state)
{
    const work *w = state;
    const vxk_dog_opts o = {.struct_size = sizeof o, .sigma = {1.8, 1.8, 1.8}};
    return vxk_dog(ctx, w->dst, w->src, &o);
}

/* The fused kernel against its two blurs. */
static vxk_status check_dog(vxk_context *ctx, void *state, json_t *output)
{
    (void)output;
    vxk_status st;
    const work *w = state;
    const double ratio = exp2(0.25);
    vxk_image *rest = NULL, *blurred = NULL;
    vxk_statistics errors = {.struct_size = sizeof errors};
    TRY(vxk_image_create_like(NULL, w->src, VXK_F32, &rest));
    TRY(vxk_image_create_like(NULL, w->src, VXK_F32, &blurred));
    TRY(vxk_scale(ctx, rest, w->dst, ratio - 1, 0));
    for (int wide = 0; wide < 2; wide++) {
        const double sigma = wide ? 1.8 * ratio : 1.8;
        const vxk_gaussian_opts o = {.struct_size = sizeof o, .sigma = {sigma, sigma, sigma}};
        TRY(vxk_gaussian(ctx, blurred, w->src, &o));
        TRY(vxk_add_scaled(ctx, rest, rest, blurred, wide ? 1 : -1));
    }
    TRY(vxk_image_statistics(ctx, rest, &errors));
    st = bench_expect(fmax(errors.max, -errors.min), 0, 2e-6);
done:
    vxk_image_release(rest);
    vxk_image_release(blurred);
    return st;
}

static vxk_status run_detect(vxk_context *ctx, void *state)
{
    work *w = state;
    vxk_peaks_release(w->peaks);
    return vxk_detect(ctx, w->src, NULL, &w->peaks);
}

static vxk_status run_detect_blocks(vxk_context *ctx, void *state)
{
    work *w = state;
    const vxk_source source = {.struct_size = sizeof source, .image = w->src};
    const vxk_detect_opts o = {.struct_size = sizeof o, .range = {0, BEAD_HEIGHT + 1}};
    vxk_peaks_release(w->peaks);
    return vxk_detect_blocks(ctx, &source, &o, &w->blocks, &w->peaks, NULL);
}

static const vxk_gaussian_opts BLUR = {.struct_size = sizeof BLUR, .sigma = {2, 2, 2}};

static vxk_status run_blur_blocks(vxk_context *ctx, void *state)
{
    const work *w = state;
    const vxk_source source = {.struct_size = sizeof source, .image = w->src};
    const vxk_sink sink = {.struct_size = sizeof sink, .image = w->dst};
    return vxk_gaussian_blocks(ctx, &sink, &source, &BLUR, &w->blocks, NULL);
}

static vxk_status check_blur(vxk_context *ctx, void *state, json_t *output)
{
    (void)output;
    const work *w = state;
    vxk_status st;
    vxk_image *whole = NULL;
    vxk_statistics errors = {.struct_size = sizeof errors};
    TRY(vxk_image_create_like(NULL, w->src, VXK_F32, &whole));
    TRY(vxk_gaussian(ctx, whole, w->src, &BLUR));
    TRY(vxk_subtract(ctx, whole, whole, w->dst));
    TRY(vxk_image_statistics(ctx, whole, &errors));
    st = bench_expect(fmax(errors.max, -errors.min), 0, 0);
done:
    vxk_image_release(whole);
    return st;
}

static void release(work *w)
{
    vxk_peaks_release(w->peaks);
    vxk_image_release(w->src);
    vxk_image_release(w->dst);
}

static vxk_status time_resident(bench *b, int64_t n)
{
    vxk_status st;
    const double voxels = (double)(n * n * n);
    work w = {.side = n};
    TRY(bench_noise(b, n, n, n, 1, &w.src));
    TRY(vxk_image_create_like(b->ctx, w.src, VXK_F32, &w.dst));
    bench_case c = {.run = run_dog,
                    .check = check_dog,
                    .state = &w,
                    .amount = voxels,
                    .unit = "Gvoxel/s",
                    .least_bytes = BENCH_FILTER_BYTES * voxels,
                    .least_flops = BLUR_FLOPS * voxels,
                    .src = w.src,
                    .dst = &w.dst};
    snprintf(c.name, sizeof c.name, "dog %d^3", (int)n);
    TRY(bench_time(b, &c));
    /* Detection moves as many bytes: one read finds the range, and one the peaks. */
    c.run = run_detect;
    c.check = check_noise;
    c.dst = NULL;
    snprintf(c.name, sizeof c.name, "dog and peaks %d^3, pure noise", (int)n);
    TRY(bench_time(b, &c));
    TRY(add_beads(w.src, n));
    c.check = check_beads;
    snprintf(c.name, sizeof c.name, "dog and peaks %d^3, beads in noise", (int)n);
    st = bench_time(b, &c);
done:
    release(&w);
    return st;
}

/* The rates count the bytes of the source once, so halos count against them. */
static vxk_status time_blocks(bench *b, int64_t n)
{
    vxk_status st;
    const double bytes = (double)(n * n * n) * sizeof(float);
    /* A budget below the image forces blocks. */
    work w = {.side = n,
              .blocks = {.struct_size = sizeof w.blocks,
                         .device_bytes = (uint64_t)fmax(bytes * 3 / 4, 2 << 20)}};
    const int megabytes = (int)(w.blocks.device_bytes >> 20);
    bench_case blur = {
        .run = run_blur_blocks, .check = check_blur, .state = &w, .amount = bytes, .unit = "GB/s"};
    bench_case find = {.run = run_detect_blocks,
                       .check = check_beads,
                       .state = &w,
                       .amount = bytes,
                       .unit = "GB/s"};
    snprintf(blur.name, sizeof blur.name, "blocks: gaussian %d^3 in %d MiB", (int)n, megabytes);
    snprintf(find.name, sizeof find.name, "blocks: peaks %d^3 in %d MiB, range given", (int)n,
             megabytes);
    char bus[sizeof blur.name];
    snprintf(bus, sizeof bus, "blocks: the bus alone, %d^3 each way at once", (int)n);
    if (!bench_wants(b, bus) && !bench_wants(b, blur.name) && !bench_wants(b, find.name))
        return VXK_OK;
    TRY(bench_noise(b, n, n, n, 2, &w.src));
    TRY(add_beads(w.src, n));
    TRY(vxk_image_create_like(b->ctx, w.src, VXK_F32, &w.dst));
    TRY(bench_time_both_ways(b, bus, w.src, w.dst));
    TRY(bench_time(b, &blur));
    st = bench_time(b, &find);
done:
    release(&w);
    return st;
}

vxk_status bench_detect(bench *b)
{
    const vxk_status st = time_resident(b, bench_side(b, 3, 64, 256, 512));
    return st == VXK_OK ? time_blocks(b, bench_side(b, 3, 64, 256, 768)) : st;
}
