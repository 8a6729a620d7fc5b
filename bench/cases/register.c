/* A whole registration with its search, of a phantom the size of an ultrasound sweep. */
#include "../bench.h"

#include <math.h>
#include <stdio.h>

typedef struct job {
    vxk_image *ultrasound, *mr;
    vxk_transform start;
    vxk_register_result result;
} job;

static vxk_status run_job(vxk_context *ctx, void *state)
{
    job *j = state;
    const vxk_register_opts o = {.struct_size = sizeof o, .start = &j->start};
    return vxk_register(ctx, j->ultrasound, j->mr, &o, &j->result);
}

static vxk_status check(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx, (void)output;
    const vxk_transform *t = &((const job *)state)->result.transform;
    /* The truth is the identity, so the translation is the error at the origin, in mm. */
    return bench_expect(hypot(t->m[0][3], hypot(t->m[1][3], t->m[2][3])), 0, 0.5);
}

vxk_status bench_register(bench *b)
{
    vxk_status st;
    job j = {.start = vxk_transform_rigid((double[]){0.2, -0.25, 0.15}, (double[]){0, 0, 0},
                                          (double[]){9, -12, 7}),
             .result = {.struct_size = sizeof j.result}};
    /* The phantom needs this many voxels to show its structure, whatever --scale says. */
    const int size = (int)fmax(40, (double)bench_side(b, 3, 40, 104, 104));
    bench_case c = {.run = run_job, .check = check, .state = &j};
    snprintf(c.name, sizeof c.name, "rigid MR-ultrasound %d^3, with search", size);
    TRY(vxk_registration_phantom(size, 1, &j.ultrasound, &j.mr));
    TRY(bench_time(b, &c));
done:
    vxk_image_release(j.ultrasound);
    vxk_image_release(j.mr);
    return st;
}
