/* Interleaving the components of a vector image, which is bound by memory. */
#include "../bench.h"

#include <stdio.h>

enum {
    COMPONENTS = 3
};

typedef struct operands {
    vxk_image *vectors, *again; /* Interleaved. */
    vxk_series *components;
} operands;

static vxk_status run_deinterleave(vxk_context *ctx, void *state)
{
    const operands *w = state;
    return vxk_series_deinterleave(ctx, w->components, 0, w->vectors);
}

static vxk_status run_interleave(vxk_context *ctx, void *state)
{
    const operands *w = state;
    return vxk_series_interleave(ctx, w->again, w->components, 0);
}

/* There and back changes nothing. */
static vxk_status check(vxk_context *ctx, void *state, json_t *output)
{
    (void)output;
    vxk_status st;
    const operands *w = state;
    vxk_statistics difference = {.struct_size = sizeof difference};
    TRY(run_interleave(ctx, state));
    TRY(vxk_subtract(ctx, w->again, w->again, w->vectors));
    TRY(vxk_image_statistics(ctx, w->again, &difference));
    st = bench_expect(1 + difference.max - difference.min, 1, 1e-9);
done:
    return st;
}

vxk_status bench_series(bench *b)
{
    vxk_status st;
    const int64_t n = bench_side(b, 3, 40, 192, 384);
    const double bytes = 2.0 * COMPONENTS * sizeof(float) * (double)(n * n * n);
    const vxk_series_desc desc = {.struct_size = sizeof desc,
                                  .image = {.type = VXK_F32, .size = {n, n, n}},
                                  .channels = COMPONENTS};
    operands w = {0};
    TRY(bench_noise(b, COMPONENTS * n, n, n, 1, &w.vectors));
    TRY(vxk_image_create_like(b->ctx, w.vectors, VXK_F32, &w.again));
    TRY(vxk_series_create(b->ctx, &desc, &w.components));
    TRY(run_deinterleave(b->ctx, &w)); /* For the interleaving, if it runs alone. */
    for (int back = 0; back < 2; back++) {
        bench_case c = {.run = back ? run_interleave : run_deinterleave,
                        .check = check,
                        .state = &w,
                        .amount = bytes,
                        .unit = "GB/s",
                        .least_bytes = bytes};
        snprintf(c.name, sizeof c.name, "%s 3 x %d^3", back ? "interleave" : "deinterleave",
                 (int)n);
        TRY(bench_time(b, &c));
    }
done:
    vxk_image_release(w.vectors);
    vxk_image_release(w.again);
    vxk_series_release(w.components);
    return st;
}
