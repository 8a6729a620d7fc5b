/* The integer pyramid and filters. */
#include "../bench.h"

#include <math.h>
#include <stdio.h>

enum {
    DEPTH = 8
};

typedef struct work {
    vxk_image *src, *dst, *levels[DEPTH];
    int32_t first_level;
} work;

static void release_levels(work *w)
{
    for (int l = 0; l < DEPTH; l++) {
        vxk_image_release(w->levels[l]);
        w->levels[l] = NULL;
    }
}

static vxk_status run_pyramid(vxk_context *ctx, void *state)
{
    work *w = state;
    const vxk_pyramid_opts o = {.struct_size = sizeof o, .first_level = w->first_level};
    release_levels(w);
    return vxk_pyramid(ctx, w->src, DEPTH, &o, w->levels);
}

static vxk_status run_lowpass9(vxk_context *ctx, void *state)
{
    const work *w = state;
    return vxk_lowpass9(ctx, w->dst, w->src, VXK_LOWPASS_XY);
}

/* Checks the diagonal of `dst` away from the edges, for `taps` that sum to 1. */
static vxk_status check_diagonal(const vxk_image *dst, const vxk_image *src, const double *taps,
                                 int radius)
{
    vxk_status st;
    vxk_mapping in = {0}, out = {0};
    TRY(vxk_image_map(src, VXK_READ, &in));
    TRY(vxk_image_map(dst, VXK_READ, &out));
    const int64_t step = in.row_stride / out.row_stride;
    for (int64_t i = radius; i < out.row_stride - radius; i++) {
        double sum = 0;
        for (int j = -radius; j <= radius; j++) {
            const int32_t *row = (int32_t *)in.pixels + (step * i + j) * in.row_stride + step * i;
            double along_x = 0;
            for (int k = -radius; k <= radius; k++)
                along_x += taps[k + radius] * row[k];
            sum += taps[j + radius] * floor(along_x);
        }
        TRY(bench_expect(((int32_t *)out.pixels)[i * out.row_stride + i], floor(sum), 0));
    }
done:
    vxk_image_unmap(&in);
    vxk_image_unmap(&out);
    return st;
}

static vxk_status check_pyramid(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx;
    static const double taps[] = {0.25, 0.5, 0.25};
    vxk_status st;
    const work *w = state;
    for (int l = 1; l < DEPTH; l++)
        TRY(check_diagonal(w->levels[l], w->levels[l - 1] ? w->levels[l - 1] : w->src, taps, 1));
    st = bench_add_probes(output, w->levels[DEPTH - 1]);
done:
    return st;
}

static vxk_status check_lowpass9(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx, (void)output;
    static const double taps[] = {2 / 64., 7 / 64., 14 / 64., 18 / 64., 14 / 64., 7 / 64., 2 / 64.};
    const work *w = state;
    return check_diagonal(w->dst, w->src, taps, 3);
}

static vxk_status make_input(bench *b, int64_t n, vxk_image **src)
{
    vxk_status st;
    vxk_mapping map = {0};
    TRY(vxk_image_create(b->ctx, &(vxk_image_desc){.type = VXK_I32, .size = {n, n}}, src));
    TRY(vxk_image_map(*src, VXK_WRITE, &map));
    for (int64_t i = 0; i < n * n; i++)
        ((int32_t *)map.pixels)[i] = (int32_t)(65536 * bench_uniform(1, i));
done:
    vxk_image_unmap(&map);
    return st;
}

vxk_status bench_pyramid(bench *b)
{
    vxk_status st;
    const int64_t n = bench_side(b, 2, 128, 4096, 8192);
    const double pixels = (double)(n * n);
    work w = {0};
    bench_case c = {.run = run_pyramid,
                    .check = check_pyramid,
                    .state = &w,
                    .amount = pixels,
                    .unit = "Gpixel/s"};
    TRY(make_input(b, n, &w.src));
    for (; w.first_level < 2; w.first_level++) {
        snprintf(c.name, sizeof c.name, "integer pyramid %d^2, %d levels%s", (int)n, DEPTH,
                 w.first_level ? ", without level 0" : "");
        /* The input is read, the smaller levels add a third of it, and level 0 is a copy. */
        const double images = 4. / 3 + (w.first_level == 0);
        c.least_bytes = sizeof(int32_t) * pixels * images;
        TRY(bench_time(b, &c));
    }
    TRY(vxk_image_create_like(b->ctx, w.src, VXK_I32, &w.dst));
    c = (bench_case){.run = run_lowpass9,
                     .check = check_lowpass9,
                     .state = &w,
                     .amount = pixels,
                     .unit = "Gpixel/s",
                     .least_bytes = 2 * sizeof(int32_t) * pixels,
                     .src = w.src,
                     .dst = &w.dst};
    snprintf(c.name, sizeof c.name, "lowpass9 %d^2", (int)n);
    st = bench_time(b, &c);
done:
    release_levels(&w);
    vxk_image_release(w.src);
    vxk_image_release(w.dst);
    return st;
}
