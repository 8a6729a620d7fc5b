/* The default grid, pyramid levels and refusals, none of which needs a device. */
#include "scene.h"

static vxk_image *unwritten(int64_t nx, int64_t ny, int64_t nz, double step, double plane_step)
{
    const vxk_image_desc desc = {
        .type = VXK_U16, .size = {nx, ny, nz}, .geometry.spacing = {step, step, plane_step}};
    return test_image(NULL, desc, NULL);
}

static void check_grid(const scene *s, const int64_t size[3], const double spacing[3],
                       const double origin[3])
{
    vxk_fusion *fusion = create_fusion(s, (vxk_fusion_opts){0});
    const vxk_image_desc grid = vxk_fusion_describe(fusion);
    for (int a = 0; a < 3; a++) {
        ck_assert_int_eq(grid.size[a], size[a]);
        ck_assert_double_eq_tol(grid.geometry.spacing[a], spacing[a], 1e-12);
        ck_assert_double_eq_tol(grid.geometry.origin[a], origin[a], 1e-12);
    }
    vxk_fusion_release(fusion);
}

START_TEST(the_grid_covers_all_views_at_their_finest_spacing)
{
    scene s = {0};
    add_view(&s, unwritten(30, 20, 10, 1, 3), vxk_transform_identity());
    add_view(&s, unwritten(30, 20, 10, 1, 3), placed_at(-20.25, 4, 6));
    s.transforms[1].m[1][1] = 1.01; /* As an affine fit leaves it. */
    check_grid(&s, (int64_t[]){50, 24, 12}, (double[]){1, 1, 3}, (double[]){-20, 0, 0});

    s.transforms[1] = (vxk_transform){{{0, 0, 1, 0}, {0, 1, 0, 0}, {-1, 0, 0, 27}}};
    check_grid(&s, (int64_t[]){31, 20, 31}, (double[]){1, 1, 1}, (double[]){-1, 0, -1});

    add_view(&s, unwritten(8, 8, 8, 0.5, 2), placed_at(3, 3, 3));
    check_grid(&s, (int64_t[]){61, 39, 31}, (double[]){0.5, 0.5, 1}, (double[]){-1, 0, -1});
    release_scene(&s);
}
END_TEST

/* Their planes are 3 apart, and the second is turned by 90 degrees. */
START_TEST(views_without_a_voxel_size_get_the_true_one)
{
    scene s = {0};
    add_view(&s, unwritten(30, 20, 10, 1, 1), vxk_transform_identity());
    add_view(&s, unwritten(30, 20, 10, 1, 1),
             (vxk_transform){{{0, 0, 3, 0}, {0, 1, 0, 0}, {-1 / 3.0, 0, 0, 9}}});
    watch_warnings();
    vxk_fusion *fusion = create_fusion(&s, (vxk_fusion_opts){.voxel_size = {0.5, 0.5, 1.5}});
    const vxk_image_desc grid = vxk_fusion_describe(fusion);
    ck_assert(grid.size[0] == 31 && grid.size[1] == 20 && grid.size[2] == 31);
    ck_assert(grid.geometry.spacing[0] == 0.5 && grid.geometry.spacing[2] == 0.5);
    ck_assert_str_eq(warnings, "");
    vxk_fusion_release(fusion);
    vxk_fusion_release(create_fusion(&s, (vxk_fusion_opts){0}));
    ck_assert_ptr_nonnull(strstr(warnings, "view 0 has no voxel size"));
    release_scene(&s);
}
END_TEST

static void check_refusal(const scene *s, vxk_fusion_opts opts, vxk_status status,
                          const char *words)
{
    vxk_fusion *fusion = NULL;
    opts.struct_size = sizeof opts;
    assert_fails(vxk_fusion_create(s->views, s->count, &opts, &fusion), status, words);
    ck_assert_ptr_null(fusion);
}

START_TEST(wrong_transforms_are_refused_by_name)
{
    scene s = {0};
    const vxk_fusion_opts usual = {0};
    check_refusal(&s, usual, VXK_ERR_ARG, "there are 0 views");
    add_view(&s, unwritten(100, 100, 50, 1, 2), vxk_transform_identity());
    add_view(&s, unwritten(100, 100, 50, 1, 2), placed_at(80000, 3000, 0))->name = "left.tif";
    check_refusal(&s, usual, VXK_ERR_ARG,
                  "nearly all empty: left.tif lies 8.006e+04 mm from view 0");
    s.transforms[1] = placed_at(1e300, 0, 0);
    check_refusal(&s, usual, VXK_ERR_ARG, "left.tif lies");
    s.transforms[1] = (vxk_transform){{{1e3, 0, 0, 0}, {0, 1e3, 0, 0}, {0, 0, 1e3, 0}}};
    check_refusal(&s, usual, VXK_ERR_ARG, "left.tif has a spacing of 0.001 mm");
    s.transforms[1] = (vxk_transform){{{1e-3, 0, 0, 0}, {0, 1e-3, 0, 0}, {0, 0, 1e-3, 0}}};
    check_refusal(&s, usual, VXK_ERR_ARG, "left.tif of 1000 x 1000 x 2000");
    s.transforms[1].m[2][2] = 0;
    check_refusal(&s, usual, VXK_ERR_ARG, "left.tif: its transform is singular");
    s.transforms[1] = placed_at(NAN, 0, 0);
    check_refusal(&s, usual, VXK_ERR_ARG, "left.tif: its transform is singular or not finite");

    s.transforms[1] = placed_at(300, 0, 0);
    watch_warnings();
    vxk_fusion_release(create_fusion(&s, usual));
    ck_assert_ptr_nonnull(strstr(warnings, "left.tif touches no other view"));

    const vxk_image_desc between = {.size = {9, 9, 9}, .geometry.origin = {200, 0, 0}};
    check_refusal(&s, (vxk_fusion_opts){.grid = &between}, VXK_ERR_DATA, "no view reaches");
    check_refusal(&s, (vxk_fusion_opts){.fill = NAN}, VXK_ERR_ARG, "which u16 cannot hold");
    check_refusal(&s, (vxk_fusion_opts){.spacing = {1e-9}}, VXK_ERR_ARG, "the limit is");
    check_refusal(&s, (vxk_fusion_opts){.spacing = {2e3, 2e3}}, VXK_ERR_ARG, "leaves one voxel");
    check_refusal(&s, (vxk_fusion_opts){.blend_width = NAN}, VXK_ERR_ARG, "blend_width");
    s.views[1].weights = s.images[0];
    check_refusal(&s, (vxk_fusion_opts){.by_content = 1}, VXK_ERR_ARG, "give one of the two");
    release_scene(&s);
}
END_TEST

static vxk_status never_read(void *user, int32_t level, const int64_t start[3],
                             const int64_t size[3], void *pixels, size_t bytes)
{
    (void)user, (void)level, (void)start, (void)size, (void)pixels, (void)bytes;
    ck_abort_msg("pixels were read");
    return VXK_ERR_IO;
}

START_TEST(a_coarse_grid_reads_a_coarse_level_and_only_its_box)
{
    const vxk_image_desc levels[] = {
        {.type = VXK_U8, .size = {256, 256, 64}, .geometry.spacing = {1, 1, 2}},
        {.type = VXK_U8,
         .size = {128, 128, 64},
         .geometry = {.origin = {0.5, 0.5, 0}, .spacing = {2, 2, 2}}},
        {.type = VXK_U8,
         .size = {64, 64, 32},
         .geometry = {.origin = {1.5, 1.5, 1}, .spacing = {4, 4, 4}}}};
    const scene s = {.count = 1,
                     .views = {{.struct_size = sizeof(vxk_fusion_view),
                                .read = never_read,
                                .levels = levels,
                                .level_count = 3}}};
    static const struct {
        double spacing;
        int32_t level;
        int64_t bin;
    } cases[] = {{1.4, 0, 1}, {2, 1, 1}, {4, 2, 1}, {16, 2, 4}};
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        const double side = cases[c].spacing;
        vxk_fusion *fusion = create_fusion(&s, (vxk_fusion_opts){.spacing = {side, side, side}});
        vxk_fusion_share share = {.struct_size = sizeof share};
        const vxk_fusion_part part = {.start = {5, 0, 0}, .size = {3, 1, 1}};
        assert_ok(vxk_fusion_get_share(fusion, 0, &part, &share));
        ck_assert_int_eq(share.level, cases[c].level);
        ck_assert_int_eq(share.bin[0], cases[c].bin);
        if (c > 0)
            ck_assert(share.start[0] == 5 * share.bin[0] && share.size[0] == 4 * share.bin[0]);
        assert_fails(
            vxk_fusion_get_share(fusion, 0, &(vxk_fusion_part){.size = {1, 999, 1}}, &share),
            VXK_ERR_ARG, "999 voxels from 0 along y");
        vxk_fusion_release(fusion);
    }
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, the_grid_covers_all_views_at_their_finest_spacing);
    tcase_add_test(tc, views_without_a_voxel_size_get_the_true_one);
    tcase_add_test(tc, wrong_transforms_are_refused_by_name);
    tcase_add_test(tc, a_coarse_grid_reads_a_coarse_level_and_only_its_box);
}
