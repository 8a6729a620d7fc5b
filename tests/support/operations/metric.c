/* The metrics of registration. */
#include "support/operations.h"

#include "common/ops/metric/inspect.h"
#include "common/ops/metric/samples.h"

static vxk_status score(vxk_context *ctx, vxk_image *dst, const vxk_image *src, int32_t kind)
{
    vxk_status st;
    vxk_metric *metric = NULL;
    const vxk_metric_opts o = {
        .struct_size = sizeof o, .kind = kind, .sample_count = 300, .fixed_mask = src};
    vxk_transform poses[2] = {vxk_transform_identity(), vxk_transform_identity()};
    double scores[2];
    poses[1].m[0][3] = 0.5;
    VXKI_TRY(vxk_metric_create(ctx, src, src, &o, &metric));
    VXKI_TRY(vxk_metric_evaluate(metric, poses, 2, scores, NULL));
    st = vxk_fill(ctx, dst, scores[0] + scores[1]);
done:
    vxk_metric_release(metric);
    return st;
}

static vxk_status orientation(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return score(ctx, dst, src, VXK_METRIC_ORIENTATION);
}

static vxk_status information(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return score(ctx, dst, src, VXK_METRIC_MI);
}

/* A step of registration, all of which would take too long under Oclgrind. */
static vxk_status find_overlap(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_status st;
    vxki_metric_input input = {0};
    vxki_features features = {0};
    vxki_eligible found = {0};
    const vxk_transform identity = vxk_transform_identity();
    VXKI_TRY(vxki_metric_input_open(ctx, "the image", src, NULL, VXK_PADDING_ZERO, 0, &input));
    VXKI_TRY(vxki_features_create(ctx, &input, VXK_METRIC_ORIENTATION, 1, false, &features));
    VXKI_TRY(vxki_features_survey(ctx, &features));
    VXKI_TRY(vxki_eligible_find(ctx, &features, 0.5, &features, &identity, &found));
    st = vxk_fill(ctx, dst, (double)found.count);
done:
    vxki_eligible_free(&found);
    vxki_features_free(&features);
    vxki_metric_input_close(&input);
    return st;
}

const test_operation test_operations_metric[] = {
    {.name = "orientation", .run = orientation},
    {.name = "mutual information", .run = information},
    {.name = "overlap", .run = find_overlap},
    {0},
};
