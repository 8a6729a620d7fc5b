/* The orientation metric, for a batch of poses and for one. */
#include "../bench.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    POSES = 1024,
    SAMPLES = 32768,
    FLOPS = 100 /* Of one sample: its place, four interpolated channels, the turn and the cosine. */
};

typedef struct batch {
    vxk_metric *metric;
    size_t count;
    vxk_transform poses[POSES];
    double scores[POSES];
} batch;

static vxk_status run_batch(vxk_context *ctx, void *state)
{
    (void)ctx;
    batch *w = state;
    return vxk_metric_evaluate(w->metric, w->poses, w->count, w->scores, NULL);
}

static vxk_status check(vxk_context *ctx, void *state, json_t *output)
{
    (void)ctx;
    vxk_status st;
    const batch *w = state;
    const size_t numbers = 3 * (size_t)vxk_metric_sample_count(w->metric);
    double *points = malloc(numbers * sizeof *points);
    TRY(bench_expect(w->scores[0], 1, 1e-4));
    /* Unrelated directions average a third, less the samples that leave the image. */
    if (w->count > 1)
        TRY(bench_expect(w->scores[w->count - 1], 0.27, 0.1));
    TRY(vxk_metric_sample_points(w->metric, points));
    json_object_set_new(output, "points", tool_json_numbers(points, numbers));
    json_object_set_new(output, "values", tool_json_numbers(w->scores, w->count));
done:
    free(points);
    return st;
}

/* Within 5 degrees and 5 voxels on each axis. The first is the identity. */
static void draw_poses(batch *w, double middle)
{
    const double most_radians = 0.0873, most_voxels = 5;
    for (int i = 0; i < POSES; i++) {
        double rotation[3], translation[3];
        for (int a = 0; a < 3; a++) {
            rotation[a] = i ? most_radians * (2 * bench_uniform(3, 3 * i + a) - 1) : 0;
            translation[a] = i ? most_voxels * (2 * bench_uniform(4, 3 * i + a) - 1) : 0;
        }
        w->poses[i] =
            vxk_transform_rigid(rotation, (double[]){middle, middle, middle}, translation);
    }
}

vxk_status bench_metric(bench *b)
{
    vxk_status st;
    static batch w;
    vxk_image *image = NULL;
    const int64_t n = bench_side(b, 3, 24, 256, 256);
    const vxk_metric_opts o = {
        .struct_size = sizeof o, .sample_count = SAMPLES, .padding = VXK_PADDING_NONE};
    w.metric = NULL;
    draw_poses(&w, (double)n / 2);
    TRY(bench_noise(b, n, n, n, 1, &image));
    TRY(vxk_metric_create(b->ctx, image, image, &o, &w.metric));
    static const size_t COUNTS[] = {POSES, 1};
    for (size_t i = 0; i < sizeof COUNTS / sizeof *COUNTS; i++) {
        w.count = COUNTS[i];
        const double samples = (double)w.count * (double)vxk_metric_sample_count(w.metric);
        /* One pose is bound by latency, so it has no floor. */
        bench_case c = {.run = run_batch,
                        .check = check,
                        .state = &w,
                        .amount = samples,
                        .unit = "Gsample/s",
                        .least_flops = w.count > 1 ? FLOPS * samples : 0};
        snprintf(c.name, sizeof c.name, "orientation %d^3, %zu pose%s", (int)n, w.count,
                 w.count > 1 ? "s" : "");
        TRY(bench_time(b, &c));
    }
done:
    vxk_metric_release(w.metric);
    vxk_image_release(image);
    return st;
}
