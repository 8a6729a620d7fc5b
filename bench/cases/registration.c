/* A whole registration with its search, of a phantom the size of an ultrasound sweep. */
#include "bench.h"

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

vxk_status bench_registration(bench *b)
{
    vxk_status st;
    job j = {.start = vxk_transform_rigid((double[]){0.2, -0.25, 0.15}, (double[]){0, 0, 0},
                                          (double[]){9, -12, 7}),
             .result = {.struct_size = sizeof j.result}};
    const int size = (int)bench_size(b, 40, 104, 104);
    bench_case c = {.run = run_job, .state = &j};
    snprintf(c.name, sizeof c.name, "rigid MR-ultrasound %d^3, with search", size);
    TRY(vxk_registration_phantom(size, 1, &j.ultrasound, &j.mr));
    TRY(bench_time(b, &c));
    const vxk_transform *t = &j.result.transform;
    TRY(bench_expect(c.name, hypot(t->m[0][3], hypot(t->m[1][3], t->m[2][3])), 0, 0.5));
done:
    vxk_image_release(j.ultrasound);
    vxk_image_release(j.mr);
    return st;
}
