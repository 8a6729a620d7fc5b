/* Gains, offsets and weights by content, on views of one known specimen. */
#include "scene.h"

typedef struct look {
    double gain, offset;
    double detail_from, detail_to; /* Along x, where the view shows the fine detail. */
} look;

static double specimen(const double p[3], bool with_detail)
{
    const double coarse = sin(p[0] / 5) * cos(p[1] / 7) + sin(p[2] / 6 + p[1] / 9);
    return 5 + coarse + (with_detail ? 4 * sin(2 * p[0]) * sin(1.7 * p[1]) : 0);
}

static void add_look(scene *s, vxk_image_desc desc, vxk_transform transform, look how)
{
    const int64_t *n = desc.size;
    double *values = test_alloc((size_t)(n[0] * n[1] * n[2]), sizeof *values);
    vxk_transform back;
    assert_ok(vxk_transform_invert(&transform, &back));
    for (int64_t i = 0; i < n[0] * n[1] * n[2]; i++) {
        const int64_t voxel[3] = {i % n[0], i / n[0] % n[1], i / n[0] / n[1]};
        double p[3];
        for (int a = 0; a < 3; a++)
            p[a] = (double)voxel[a] * desc.geometry.spacing[a];
        vxk_transform_point(&back, p, p);
        const bool with_detail = p[0] >= how.detail_from && p[0] < how.detail_to;
        values[i] = i % 501 ? how.gain * specimen(p, with_detail) + how.offset : NAN;
    }
    add_view(s, test_image(NULL, desc, values), transform);
    free(values);
}

static vxk_fusion_share share_of(const vxk_fusion *fusion, size_t view)
{
    vxk_fusion_share share = {.struct_size = sizeof share};
    assert_ok(vxk_fusion_get_share(fusion, view, NULL, &share));
    return share;
}

START_TEST(gains_and_offsets_are_found_along_a_chain)
{
    vxk_context *ctx = test_open(_i);
    const vxk_image_desc desc = {
        .type = VXK_F32, .size = {62, 49, 30}, .geometry.spacing = {1, 1, 2}};
    const look looks[] = {{.gain = 1}, {.gain = 2.5, .offset = 100}, {.gain = 0.5, .offset = -3}};
    scene s = {0};
    add_look(&s, desc, vxk_transform_identity(), looks[0]);
    add_look(&s, desc, placed_at(41.5, 2.2, -1), looks[1]);
    add_look(
        &s, desc,
        vxk_transform_rigid((double[]){0, 1.5, 0}, (double[]){100, 0, 30}, (double[]){-70, 0, 0}),
        looks[2]);
    add_look(&s, desc, placed_at(0, 60, 0), looks[1]);
    vxk_fusion *fusion = create_fusion(&s, (vxk_fusion_opts){.equalise = 1});
    watch_warnings();
    /* A budget that cuts the views into rows of cells. */
    const vxk_block_opts blocks = {.struct_size = sizeof blocks, .device_bytes = 10 << 10};
    assert_ok(vxk_fusion_survey(ctx, fusion, &blocks));
    for (size_t v = 0; v < 3; v++) {
        const vxk_fusion_share share = share_of(fusion, v);
        /* Cells lie differently in each view, and so smooth it a little differently. */
        ck_assert_double_eq_tol(share.gain * looks[v].gain, 1, 0.01);
        ck_assert_double_eq_tol(share.gain * (5 * looks[v].gain + looks[v].offset) + share.offset,
                                5, 0.01);
    }
    ck_assert(share_of(fusion, 0).gain == 1 && share_of(fusion, 3).gain == 1);
    ck_assert_str_eq(warnings, "view 3 is not equalised with view 0: no overlaps that are wide "
                               "enough join the two\n");
    vxk_fusion_release(fusion);
    release_scene(&s);

    add_look(&s, desc, vxk_transform_identity(), (look){.offset = 10});
    add_look(&s, desc, placed_at(30, 0, 0), (look){.offset = 25});
    fusion = create_fusion(&s, (vxk_fusion_opts){.equalise = 1});
    assert_ok(vxk_fusion_survey(ctx, fusion, NULL));
    ck_assert(share_of(fusion, 1).gain == 1);
    ck_assert_double_eq_tol(share_of(fusion, 1).offset, -15, 1e-9);
    ck_assert_ptr_nonnull(strstr(warnings, "only the offset of view 1"));
    vxk_fusion_release(fusion);
    release_scene(&s);
    vxk_context_release(ctx);
}
END_TEST

/* The root mean square of the error, away from the middle, where both views have half of it. */
static double error_of(vxk_context *ctx, const scene *s, vxk_fusion_opts opts)
{
    vxk_image *fused = fuse_scene(ctx, s, opts);
    double *values = test_values(fused), squares = 0, count = 0;
    for (size_t i = 0; i < test_voxels(fused); i++) {
        const size_t x = i % 160, y = i / 160;
        const double p[3] = {(double)x, (double)y, 0};
        if (fabs(p[0] - 80) > 30 && !isnan(values[i])) {
            squares += pow(values[i] - specimen(p, true), 2);
            count++;
        }
    }
    free(values);
    vxk_image_release(fused);
    return sqrt(squares / count);
}

/* The detail is far finer than the survey's cells. */
START_TEST(content_favours_the_sharp_view)
{
    vxk_context *ctx = test_open(_i);
    const vxk_image_desc desc = {
        .type = VXK_F32, .size = {160, 60, 1}, .geometry.spacing = {1, 1, 1}};
    scene s = {0};
    add_look(&s, desc, vxk_transform_identity(), (look){.gain = 1, .detail_to = 80});
    add_look(&s, desc, vxk_transform_identity(),
             (look){.gain = 1, .detail_from = 80, .detail_to = 160});
    vxk_fusion_opts opts = {.content_sigma = 4, .fill = NAN};
    ck_assert_double_gt(error_of(ctx, &s, opts), 0.9); /* Half of the detail's 2. */
    opts.by_content = 1;
    ck_assert_double_lt(error_of(ctx, &s, opts), 0.1);
    release_scene(&s);

    /* Without any content, the seam is blended as usual. */
    add_look(&s, desc, vxk_transform_identity(), (look){.offset = 100});
    add_look(&s, desc, placed_at(70, 0, 0), (look){.offset = 200});
    vxk_image *by_content = fuse_scene(ctx, &s, opts);
    opts.by_content = 0;
    vxk_image *blended = fuse_scene(ctx, &s, opts);
    double *want = test_values(blended);
    test_assert_close(by_content, want, 1e-4);
    free(want);
    vxk_image_release(by_content);
    vxk_image_release(blended);
    release_scene(&s);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, gains_and_offsets_are_found_along_a_chain);
    test_on_devices(tc, content_favours_the_sharp_view);
}
