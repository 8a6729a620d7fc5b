/* A fusion in blocks: the same bits as whole, within its budgets, by every way in and out. */
#include "scene.h"

static const vxk_fusion_opts OPTS = {.blend_width = 3, .fill = -1};

static vxk_status read_box(void *image, int32_t level, const int64_t start[3],
                           const int64_t size[3], void *pixels, size_t bytes)
{
    vxk_image *box = NULL;
    ck_assert_int_eq(level, 0);
    vxk_status st = vxk_image_crop(image, start, size, &box);
    if (st == VXK_OK)
        st = vxk_image_get_pixels(box, pixels, bytes);
    vxk_image_release(box);
    return st;
}

typedef struct written {
    vxk_image *image;
    int64_t next_slice, boxes;
} written;

static vxk_status store(const written *w, const int64_t start[3], const int64_t size[3],
                        const void *pixels, size_t bytes)
{
    vxk_image *box = NULL;
    vxk_status st = vxk_image_crop(w->image, start, size, &box);
    if (st == VXK_OK)
        st = vxk_image_set_pixels(box, pixels, bytes);
    vxk_image_release(box);
    return st;
}

static vxk_status write_box(void *user, const int64_t start[3], const int64_t size[3],
                            const void *pixels, size_t bytes)
{
    ((written *)user)->boxes++;
    return store(user, start, size, pixels, bytes);
}

static vxk_status write_slab(void *user, int64_t first, int64_t count, const void *pixels,
                             size_t bytes)
{
    written *w = user;
    const vxk_image_desc desc = vxk_image_describe(w->image);
    ck_assert_int_eq(first, w->next_slice);
    w->next_slice += count;
    return store(w, (int64_t[]){0, 0, first}, (int64_t[]){desc.size[0], desc.size[1], count},
                 pixels, bytes);
}

/* Returns how many boxes were written. */
static int64_t check_streamed(vxk_context *ctx, vxk_fusion *fusion, vxk_block_opts blocks,
                              bool takes_boxes, const double *want)
{
    written w = {.image = test_image(NULL, vxk_fusion_describe(fusion), NULL)};
    const vxk_sink sink = {.struct_size = sizeof sink,
                           .write = write_slab,
                           .write_box = takes_boxes ? write_box : NULL,
                           .user = &w};
    vxk_block_plan plan = {.struct_size = sizeof plan};
    blocks.struct_size = sizeof blocks;
    vxk_context_reset_counters(ctx);
    const uint64_t before = test_counters(ctx).bytes_in_use;
    assert_ok(vxk_fuse(ctx, &sink, fusion, NULL, &blocks, &plan));
    ck_assert_uint_le(test_counters(ctx).peak_bytes - before, plan.device_bytes);
    ck_assert(!blocks.device_bytes || plan.device_bytes <= blocks.device_bytes);
    ck_assert(!blocks.host_bytes || plan.host_bytes <= blocks.host_bytes);
    ck_assert_int_gt(plan.count[0] * plan.count[1] * plan.count[2], 1);
    test_assert_close(w.image, want, 0);
    vxk_image_release(w.image);
    return w.boxes;
}

static void check_part(vxk_context *ctx, vxk_fusion *fusion, const vxk_image *whole)
{
    const vxk_fusion_part part = {.start = {7, 3, 5}, .size = {19, 18, 17}};
    vxk_image *crop, *fused;
    assert_ok(vxk_image_crop(whole, part.start, part.size, &crop));
    assert_ok(vxk_image_create_like(NULL, crop, VXK_F32, &fused));
    const vxk_sink sink = {.struct_size = sizeof sink, .image = fused};
    assert_fails(vxk_fuse(ctx, &sink, fusion, NULL, NULL, NULL), VXK_ERR_ARG,
                 "dst is 19 x 18 x 17");
    assert_ok(vxk_fuse(ctx, &sink, fusion, &part, NULL, NULL));
    double *want = test_values(crop);
    test_assert_close(fused, want, 0);
    free(want);
    vxk_image_release(crop);
    vxk_image_release(fused);
}

static void check_all_ways(vxk_context *ctx, vxk_context *other, scene *s, vxk_fusion_opts opts)
{
    vxk_fusion *fusion = create_fusion(s, opts);
    vxk_image *whole = fuse_to_image(ctx, fusion, NULL);
    double *want = test_values(whole);
    check_part(ctx, fusion, whole);
    vxk_image *in_blocks = fuse_to_image(
        ctx, fusion,
        &(vxk_block_opts){.struct_size = sizeof(vxk_block_opts), .core_size = {23, 0, 13}});
    test_assert_close(in_blocks, want, 0);
    vxk_image_release(in_blocks);
    vxk_fusion_release(fusion);

    scene streamed = *s;
    vxk_image_desc descs[MOST_VIEWS];
    for (size_t v = 1; v < s->count; v++) {
        descs[v] = vxk_image_describe(s->images[v]);
        streamed.views[v].image = NULL;
        streamed.views[v].read = read_box;
        streamed.views[v].user = s->images[v];
        streamed.views[v].levels = &descs[v];
    }
    fusion = create_fusion(&streamed, opts);
    check_part(ctx, fusion, whole);
    ck_assert_int_eq(
        check_streamed(ctx, fusion, (vxk_block_opts){.device_bytes = 600 << 10}, true, want), 0);
    check_streamed(ctx, fusion, (vxk_block_opts){.more_contexts = &other, .more_count = 1}, false,
                   want);
    free(want);
    vxk_fusion_release(fusion);
    vxk_image_release(whole);
}

START_TEST(blocks_and_parts_equal_the_whole)
{
    vxk_context *ctx = test_open(_i), *other = test_open(_i);
    scene s = {0};
    add_turned_views(&s, VXK_F32, 3);
    vxk_mapping map;
    assert_ok(vxk_image_map(s.images[1], VXK_READ_WRITE, &map));
    ((float *)map.pixels)[test_voxels(s.images[1]) / 2] = NAN;
    vxk_image_unmap(&map);
    check_all_ways(ctx, other, &s, OPTS);
    vxk_fusion_opts coarse = OPTS;
    coarse.spacing[0] = coarse.spacing[1] = coarse.spacing[2] = 1.1;
    check_all_ways(ctx, other, &s, coarse);
    release_scene(&s);
    vxk_context_release(other);
    vxk_context_release(ctx);
}
END_TEST

static int cancel(void *user, double fraction)
{
    (void)user;
    return fraction > 0;
}

START_TEST(wide_slices_go_out_as_boxes)
{
    vxk_context *ctx = test_open(_i);
    scene s = {0};
    /* Whole, they are more than a group of the GPU form places at once. */
    for (int v = 0; v < 20; v++) {
        const int column = v % 4, row = v / 4;
        add_view(&s, test_noise(NULL, 90, 80, 3, (uint64_t)v),
                 placed_at(80.3 * column, 71 * row, 0));
    }
    vxk_fusion *fusion = create_fusion(&s, OPTS);
    vxk_image *whole = fuse_to_image(ctx, fusion, NULL);
    double *want = test_values(whole);
    vxk_block_opts blocks = {.struct_size = sizeof blocks, .host_bytes = 250 << 10};
    ck_assert_int_gt(check_streamed(ctx, fusion, blocks, true, want), 1);

    written w = {.image = whole};
    const vxk_sink slabs = {.struct_size = sizeof slabs, .write = write_slab, .user = &w};
    assert_fails(vxk_fuse(ctx, &slabs, fusion, NULL, &blocks, NULL), VXK_ERR_MEMORY,
                 "host_bytes is");
    blocks = (vxk_block_opts){.struct_size = sizeof blocks, .device_bytes = 100};
    assert_fails(vxk_fuse(ctx, &slabs, fusion, NULL, &blocks, NULL), VXK_ERR_MEMORY, "of at least");
    blocks = (vxk_block_opts){.struct_size = sizeof blocks, .core_size = {64}, .progress = cancel};
    assert_fails(vxk_fuse(ctx, &slabs, fusion, NULL, &blocks, NULL), VXK_ERR_CANCELLED,
                 "cancelled");
    const vxk_sink in_place = {.struct_size = sizeof in_place, .image = s.images[0]};
    assert_fails(
        vxk_fuse(ctx, &in_place, fusion, &(vxk_fusion_part){.size = {90, 80, 3}}, NULL, NULL),
        VXK_ERR_ARG, "shares its storage with view 0");
    free(want);
    vxk_image_release(whole);
    vxk_fusion_release(fusion);
    release_scene(&s);
    vxk_context_release(ctx);
}
END_TEST

/* Six views of 16 TiB in all, of which nothing is read. */
START_TEST(the_plan_of_a_huge_fusion_keeps_to_the_budgets)
{
    vxk_context *ctx = test_open(_i);
    const vxk_image_desc huge = {
        .type = VXK_U16, .size = {16000, 16000, 5500}, .geometry.spacing = {1, 1, 3}};
    scene s = {0};
    for (int v = 0; v < 6; v++) {
        vxk_fusion_view *view =
            add_view(&s, NULL,
                     vxk_transform_rigid((double[]){0, 0.7854 * v, 0}, (double[]){8e3, 8e3, 8e3},
                                         (double[3]){0}));
        view->read = read_box;
        view->levels = &huge;
    }
    vxk_fusion *fusion = create_fusion(&s, (vxk_fusion_opts){0});
    const vxk_sink sink = {.struct_size = sizeof sink, .write = write_slab, .write_box = write_box};
    const vxk_block_opts blocks = {
        .struct_size = sizeof blocks, .plan_only = 1, .device_bytes = 32 << 20};
    vxk_block_plan plan = {.struct_size = sizeof plan};
    assert_ok(vxk_fuse(ctx, &sink, fusion, NULL, &blocks, &plan));
    ck_assert_uint_le(plan.device_bytes, 32 << 20);
    ck_assert_uint_le(plan.host_bytes, 64 << 20);
    ck_assert_int_gt(plan.core_size[0] * plan.core_size[1] * plan.core_size[2], 1 << 18);
    vxk_fusion_release(fusion);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, blocks_and_parts_equal_the_whole);
    test_on_backends(tc, wide_slices_go_out_as_boxes);
    test_on_backends(tc, the_plan_of_a_huge_fusion_keeps_to_the_budgets);
}
