/* Bead detection on the device, and in blocks from host memory beside the rate of transfers. */
#include "bench.h"

#include <math.h>
#include <stdio.h>

enum {
    PITCH = 32, /* One bead in each cube of this side. */
    REACH = 8
};

typedef struct work {
    vxk_image *src, *dst, *corner, *voxel;
    vxk_peaks *peaks;
    vxk_block_opts blocks;
} work;

static double bead_centre(int64_t cell, int axis)
{
    uint64_t seed = (uint64_t)(cell * 3 + axis + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return (double)(cell * PITCH) + PITCH / 2.0 + 4 * (bench_uniform(&seed) - 0.5);
}

/* Beads of sigma 2, and 20 times as high as the noise. */
static vxk_status add_beads(vxk_image *image, int64_t n)
{
    vxk_mapping map;
    const vxk_status st = vxk_image_map(image, VXK_READ_WRITE, &map);
    const int64_t cells = n / PITCH, side = 2 * REACH + 1;
    for (int64_t bead = 0; st == VXK_OK && bead < cells * cells * cells; bead++) {
        const int64_t cell[3] = {bead % cells, bead / cells % cells, bead / cells / cells};
        float profile[3][2 * REACH + 1];
        int64_t first[3];
        for (int a = 0; a < 3; a++) {
            const double centre = bead_centre(cell[a], a);
            first[a] = lround(centre) - REACH;
            for (int i = 0; i < side; i++)
                profile[a][i] = (float)exp(-pow((double)(first[a] + i) - centre, 2) / 8);
        }
        for (int64_t row = 0; row < side * side; row++) {
            const int64_t y = row % side, z = row / side;
            float *out = (float *)map.pixels + ((first[2] + z) * n + first[1] + y) * n + first[0];
            for (int x = 0; x < side; x++)
                out[x] += 20 * profile[0][x] * profile[1][y] * profile[2][z];
        }
    }
    vxk_image_unmap(&map);
    return st;
}

static vxk_status check_beads(const char *name, const vxk_peaks *peaks, int64_t n)
{
    vxk_status st;
    double beads = 0;
    for (const vxk_peak *p = peaks->peaks; p < peaks->peaks + peaks->count; p++) {
        if (fabsf(p->value) < 0.02F) /* The noise can just pass the default threshold. */
            continue;
        beads++;
        for (int a = 0; a < 3; a++)
            TRY(bench_expect(name, p->position[a], bead_centre(p->voxel[a] / PITCH, a), 0.15));
    }
    st = bench_expect(name, beads, pow((double)n / PITCH, 3), 0);
done:
    return st;
}

static vxk_status run_detect(vxk_context *ctx, void *state)
{
    work *w = state;
    vxk_peaks_release(w->peaks);
    return vxk_detect(ctx, w->src, NULL, &w->peaks);
}

/* Mapping for writing makes the device's copy stale, so reading one voxel uploads them all. */
static vxk_status run_upload(vxk_context *ctx, void *state)
{
    const work *w = state;
    vxk_mapping map;
    const vxk_status st = vxk_image_map(w->src, VXK_READ_WRITE, &map);
    vxk_image_unmap(&map);
    return st == VXK_OK ? vxk_copy(ctx, w->voxel, w->corner) : st;
}

static vxk_status run_detect_blocks(vxk_context *ctx, void *state)
{
    work *w = state;
    const vxk_source source = {.struct_size = sizeof source, .image = w->src};
    const vxk_detect_opts o = {.struct_size = sizeof o, .range = {0, 21}};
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

static vxk_status check_blur(const char *name, vxk_context *ctx, const work *w)
{
    vxk_status st;
    vxk_image *whole = NULL;
    vxk_statistics errors = {.struct_size = sizeof errors};
    TRY(vxk_image_create_like(NULL, w->src, VXK_F32, &whole));
    TRY(vxk_gaussian(ctx, whole, w->src, &BLUR));
    TRY(vxk_subtract(ctx, whole, whole, w->dst));
    TRY(vxk_image_statistics(ctx, whole, &errors));
    st = bench_expect(name, fmax(errors.max, -errors.min), 0, 0);
done:
    vxk_image_release(whole);
    return st;
}

static void release(work *w)
{
    vxk_peaks_release(w->peaks);
    vxk_image_release(w->src);
    vxk_image_release(w->dst);
    vxk_image_release(w->corner);
    vxk_image_release(w->voxel);
}

static vxk_status time_resident(bench *b, int64_t n)
{
    vxk_status st;
    work w = {0};
    bench_case c = {"", run_detect, &w, (double)(n * n * n), "Gvoxel/s"};
    TRY(bench_noise(b, n, n, n, 1, &w.src));
    snprintf(c.name, sizeof c.name, "dog and peaks %d^3, pure noise", (int)n);
    TRY(bench_time(b, &c));
    /* Filtered at this scale, noise has about one maximum in 300 voxels. */
    TRY(bench_expect(c.name, (double)w.peaks->count / c.amount, 0.0035, 0.0015));
    TRY(add_beads(w.src, n));
    snprintf(c.name, sizeof c.name, "dog and peaks %d^3, beads in noise", (int)n);
    TRY(bench_time(b, &c));
    st = check_beads(c.name, w.peaks, n);
done:
    release(&w);
    return st;
}

/* The rates count the bytes of the source once, so halos count against them. */
static vxk_status time_blocks(bench *b, int64_t n)
{
    vxk_status st;
    const double bytes = (double)(n * n * n) * sizeof(float);
    work w = {.blocks = {.struct_size = sizeof w.blocks,
                         .device_bytes = (uint64_t)fmax(bytes * 3 / 4, 2 << 20)}};
    const int megabytes = (int)(w.blocks.device_bytes >> 20);
    bench_case c = {"", run_upload, &w, bytes, "GB/s"};
    TRY(bench_noise(b, n, n, n, 2, &w.src));
    TRY(add_beads(w.src, n));
    TRY(vxk_image_create_like(b->ctx, w.src, VXK_F32, &w.dst));
    TRY(vxk_image_crop(w.src, (int64_t[]){0, 0, 0}, (int64_t[]){1, 1, 1}, &w.corner));
    TRY(vxk_image_create_like(b->ctx, w.corner, VXK_F32, &w.voxel));
    snprintf(c.name, sizeof c.name, "upload %d^3", (int)n);
    if (b->scale == BENCH_GPU)
        TRY(bench_time(b, &c));
    c.run = run_blur_blocks;
    snprintf(c.name, sizeof c.name, "blocks: gaussian %d^3 in %d MiB", (int)n, megabytes);
    TRY(bench_time(b, &c));
    TRY(check_blur(c.name, b->ctx, &w));
    c.run = run_detect_blocks;
    snprintf(c.name, sizeof c.name, "blocks: peaks %d^3 in %d MiB, range given", (int)n, megabytes);
    TRY(bench_time(b, &c));
    st = check_beads(c.name, w.peaks, n);
done:
    release(&w);
    return st;
}

vxk_status bench_detect(bench *b)
{
    const vxk_status st = time_resident(b, bench_size(b, 64, 256, 512));
    return st == VXK_OK ? time_blocks(b, bench_size(b, 64, 256, 768)) : st;
}
