/* Fused formulas, which are bound by memory. */
#include "../bench.h"

#include <math.h>
#include <stdio.h>

enum {
    PROBES = 64
};

typedef struct formula_case {
    const char *name, *text;
    double (*want)(double a, double b);
    double bytes_per_voxel;
} formula_case;

typedef struct job {
    const formula_case *formula;
    vxk_image *a, *b, *scalar, *dst;
} job;

static double mixed(double a, double b)
{
    return a * b + sqrt(a) * 2 - b;
}

static double update(double a, double b)
{
    return a + 0.25 * b;
}

static double logistic(double a, double b)
{
    (void)b;
    return 1 / (1 + exp(-2 * a));
}

static const formula_case FORMULAS[] = {
    {.name = "a*b + sqrt(a)*k - b",
     .text = "a*b + sqrt(a)*k - b",
     .want = mixed,
     .bytes_per_voxel = 12},
    {.name = "a + s/k*b, s on the device,",
     .text = "a + s/k*b",
     .want = update,
     .bytes_per_voxel = 12},
    {.name = "1/(1 + exp(-k*a))",
     .text = "1/(1 + exp(-k*a))",
     .want = logistic,
     .bytes_per_voxel = 8},
};

static vxk_status run(vxk_context *ctx, void *state)
{
    const job *j = state;
    const vxk_operand operands[] = {{.name = "a", .image = j->a},
                                    {.name = "b", .image = j->b},
                                    {.name = "s", .image = j->scalar},
                                    {.name = "k", .number = 2}};
    return vxk_evaluate(ctx, j->dst, j->formula->text, operands,
                        sizeof operands / sizeof *operands);
}

static vxk_status check(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx, (void)output;
    const job *j = state;
    const vxk_image_desc desc = vxk_image_describe(j->dst);
    vxk_mapping map;
    vxk_status st = vxk_image_map(j->dst, VXK_READ, &map);
    for (int probe = 0; probe < PROBES && st == VXK_OK; probe++) {
        int64_t voxel[3];
        const int64_t i = bench_probe(desc.size, probe, 0, voxel);
        const double want = j->formula->want(bench_uniform(1, i), bench_uniform(2, i));
        st = bench_expect(((const float *)map.pixels)[i], want, 1e-6);
    }
    vxk_image_unmap(&map);
    return st;
}

vxk_status bench_expression(bench *b)
{
    vxk_status st;
    job j = {0};
    const int64_t n = bench_side(b, 3, 40, 256, 512);
    TRY(bench_noise(b, n, n, n, 1, &j.a));
    TRY(bench_noise(b, n, n, n, 2, &j.b));
    TRY(vxk_image_create_like(b->ctx, j.a, VXK_F32, &j.dst));
    TRY(vxk_image_create(b->ctx, &(vxk_image_desc){.type = VXK_F64, .size = {1, 1, 1}}, &j.scalar));
    TRY(vxk_fill(b->ctx, j.scalar, 0.5));
    for (size_t i = 0; i < sizeof FORMULAS / sizeof *FORMULAS; i++) {
        j.formula = &FORMULAS[i];
        const double bytes = j.formula->bytes_per_voxel * (double)(n * n * n);
        bench_case c = {.run = run,
                        .check = check,
                        .state = &j,
                        .amount = bytes,
                        .unit = "GB/s",
                        .least_bytes = bytes,
                        .dst = &j.dst};
        snprintf(c.name, sizeof c.name, "%s %d^3", j.formula->name, (int)n);
        TRY(bench_time(b, &c));
    }
done:
    vxk_image_release(j.a);
    vxk_image_release(j.b);
    vxk_image_release(j.scalar);
    vxk_image_release(j.dst);
    return st;
}
