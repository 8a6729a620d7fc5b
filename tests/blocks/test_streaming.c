/* The block scheduler. Blocks must give the bits of the whole, which other tests check. */
#include "common/runtime/context.h"
#include "support/machine.h"
#include "support/slabs.h"

static vxk_gaussian_opts blur_with(int32_t border)
{
    return (vxk_gaussian_opts){.struct_size = sizeof(vxk_gaussian_opts),
                               .border = border,
                               .sigma = {1.5, 1, 0.7},
                               .border_value = 0.75};
}

static vxk_source source_of(const vxk_image *image)
{
    return (vxk_source){.struct_size = sizeof(vxk_source), .image = image};
}

static vxk_sink sink_of(vxk_image *image)
{
    return (vxk_sink){.struct_size = sizeof(vxk_sink), .image = image};
}

static vxk_image *float_like(const vxk_image *like)
{
    vxk_image *image;
    assert_ok(vxk_image_create_like(NULL, like, VXK_F32, &image));
    return image;
}

/* On a context of its own, so that the one under test holds no memory. */
/* The two variants may differ in the last bit, so this takes that of the blocks. */
static double *blur_whole_as(int backend, vxk_kernel_variant variant, const vxk_image *src,
                             const vxk_gaussian_opts *o)
{
    vxk_context *ctx = test_open_with(backend, (vxk_context_opts){.variant = (int32_t)variant});
    vxk_image *dst = float_like(src);
    assert_ok(vxk_gaussian(ctx, dst, src, o));
    double *values = test_values(dst);
    vxk_image_release(dst);
    vxk_context_release(ctx);
    return values;
}

static double *blur_whole(int backend, const vxk_image *src, const vxk_gaussian_opts *o)
{
    return blur_whole_as(backend, VXK_VARIANT_DEFAULT, src, o);
}

/* From image to image, then from callback to callback. Returns the second plan. */
static vxk_block_plan check_blocks(vxk_context *ctx, const vxk_image *src,
                                   const vxk_gaussian_opts *o, vxk_block_opts blocks,
                                   const double *want)
{
    vxk_block_plan plan = {.struct_size = sizeof plan};
    vxk_image *dst = float_like(src);
    vxk_source source = source_of(src);
    vxk_sink sink = sink_of(dst);
    blocks.struct_size = sizeof blocks;
    assert_ok(vxk_gaussian_blocks(ctx, &sink, &source, o, &blocks, NULL));
    test_assert_close(dst, want, 0);

    test_slabs in, out;
    source = test_slab_source(&in, src);
    sink = test_slab_sink(&out, src);
    vxk_context_reset_counters(ctx);
    assert_ok(vxk_gaussian_blocks(ctx, &sink, &source, o, &blocks, &plan));
    assert_ok(vxk_image_set_pixels(dst, out.pixels, test_voxels(dst) * sizeof(float)));
    test_assert_close(dst, want, 0);
    ck_assert_uint_le(test_counters(ctx).peak_bytes, plan.device_bytes);
    if (o->border != VXK_BORDER_WRAP)
        ck_assert_int_eq(in.slices_moved, in.depth);
    free(in.pixels);
    free(out.pixels);
    vxk_image_release(dst);
    return plan;
}

START_TEST(blocks_of_any_size_equal_the_whole_at_every_border)
{
    static const struct {
        int64_t size[3], core[3];
    } cases[] = {{{2, 2, 3}, {1, 1, 1}},    {{15, 9, 15}, {7, 7, 7}},  {{97, 37, 17}, {33, 33, 33}},
                 {{40, 9, 11}, {40, 9, 1}}, {{70, 17, 1}, {33, 7, 1}}, {{1, 2, 31}, {7, 7, 7}}};
    vxk_context *ctx = test_open(_i);
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        const int64_t *n = cases[c].size, *core = cases[c].core;
        vxk_image *src = test_noise(NULL, n[0], n[1], n[2], c);
        for (int32_t border = 0; border <= VXK_BORDER_CONSTANT; border++) {
            if (n[2] == 1 && (_i > 0 || border == VXK_BORDER_CONSTANT))
                continue; /* Fewer programs to compile. */
            const vxk_gaussian_opts o = blur_with(border);
            double *want = blur_whole(_i, src, &o);
            const vxk_block_plan plan = check_blocks(
                ctx, src, &o, (vxk_block_opts){.core_size = {core[0], core[1], core[2]}}, want);
            for (int a = 0; a < 3; a++)
                ck_assert_int_eq(plan.count[a], (n[a] + core[a] - 1) / core[a]);
            free(want);
        }
        vxk_image_release(src);
    }
    ck_assert_uint_eq(test_counters(ctx).buffers_in_use, 0);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_gpu_uploads_the_halo_along_z_only_once)
{
    vxk_context *ctx = test_open_with(_i, (vxk_context_opts){.variant = VXK_VARIANT_GPU});
    vxk_image *src = test_noise(NULL, 40, 30, 50, 1), *dst = float_like(src);
    const vxk_source source = source_of(src);
    const vxk_sink sink = sink_of(dst);
    const vxk_gaussian_opts o = blur_with(VXK_BORDER_MIRROR);
    const vxk_block_opts blocks = {
        .struct_size = sizeof blocks, .core_size = {40, 30, 7}, .device_bytes = 150 << 10};
    assert_ok(vxk_gaussian_blocks(ctx, &sink, &source, &o, &blocks, NULL));
    if (test_can(vxki_gpu_variant(ctx), "reusing halos: the groups are too small for a GPU's plan"))
        ck_assert_uint_eq(test_counters(ctx).upload_bytes, test_voxels(src) * sizeof(float));
    double *want = blur_whole_as(_i, VXK_VARIANT_GPU, src, &o);
    test_assert_close(dst, want, 0);
    free(want);
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(two_devices_share_the_blocks)
{
    vxk_context *ctx = test_open(_i), *other = test_open(_i);
    vxk_image *src = test_noise(NULL, 61, 47, 29, 1);
    const vxk_gaussian_opts o = blur_with(VXK_BORDER_MIRROR);
    double *want = blur_whole(_i, src, &o);
    check_blocks(
        ctx, src, &o,
        (vxk_block_opts){.device_bytes = 200 << 10, .more_contexts = &other, .more_count = 1},
        want);
    ck_assert(test_counters(ctx).launches > 0 && test_counters(other).launches > 0);
    ck_assert_uint_le(test_counters(other).peak_bytes, 200 << 10);
    free(want);
    vxk_image_release(src);
    vxk_context_release(ctx);
    vxk_context_release(other);
}
END_TEST

START_TEST(a_budget_equal_to_the_estimate_is_enough)
{
    static const double sigmas[][3] = {{1.5, 1, 0.7}, {5, 0, 5}};
    vxk_image *src = test_noise(NULL, 83, 41, 67, 2);
    for (size_t s = 0; s < sizeof sigmas / sizeof *sigmas; s++) {
        vxk_gaussian_opts o = blur_with(VXK_BORDER_REFLECT);
        memcpy(o.sigma, sigmas[s], sizeof o.sigma);
        double *want = blur_whole(_i, src, &o);
        vxk_context *ctx = test_open(_i);
        vxk_block_opts blocks = {.device_bytes = 700 << 10, .host_bytes = 900 << 10};
        const vxk_block_plan plan = check_blocks(ctx, src, &o, blocks, want);
        ck_assert_uint_le(plan.device_bytes, blocks.device_bytes);
        ck_assert_uint_le(plan.host_bytes, blocks.host_bytes);
        vxk_context_release(ctx);

        ctx = test_open_with(_i, (vxk_context_opts){.memory_budget = plan.device_bytes});
        check_blocks(ctx, src, &o, blocks, want);
        vxk_context_release(ctx);
        free(want);
    }
    vxk_image_release(src);
}
END_TEST

START_TEST(a_blur_that_does_not_fit_splits_itself)
{
    const vxk_gaussian_opts o = blur_with(VXK_BORDER_WRAP);
    for (int capped = 0; capped < 2; capped++) {
        vxk_context *ctx =
            test_open_with(_i, (vxk_context_opts){.memory_budget = capped ? 0 : 400 << 10});
        if (capped)
            ctx->runtime->device.info.max_buffer_bytes = 256 << 10;
        vxk_image *src = test_noise(NULL, 64, 40, 30, 3), *dst = float_like(src); /* 300 KiB. */
        double *want = blur_whole(_i, src, &o);
        assert_ok(vxk_gaussian(ctx, dst, src, &o));
        test_assert_close(dst, want, 0);
        ck_assert_uint_gt(test_counters(ctx).launches, 1);
        assert_ok(vxk_gaussian(ctx, src, src, &o));
        test_assert_close(src, want, 0);
        free(want);
        vxk_image_release(src);
        vxk_image_release(dst);
        vxk_context_release(ctx);
    }
}
END_TEST

START_TEST(dog_and_convolution_equal_the_whole)
{
    static const double taps[11] = {1, 2, 3, 4, 5, -6, 7, 8, 9, 10, 11};
    const vxk_convolve_opts convolve = {sizeof convolve, 0, {taps, taps, taps}, {11, 7, 5}, 0};
    const vxk_dog_opts dogs[] = {
        {.struct_size = sizeof *dogs, .sigma = {1.8, 1.8, 1.8}, .image_sigma = {0.5, 0.5, 0.5}},
        {.struct_size = sizeof *dogs, .sigma = {4.5, 5, 6}}};
    const vxk_block_opts blocks = {.struct_size = sizeof blocks, .core_size = {34, 23, 11}};
    vxk_context *ctx = test_open(_i), *whole = test_open(_i);
    vxk_image *src = test_noise(NULL, 67, 45, 23, 4), *dst = float_like(src);
    const vxk_source source = source_of(src);
    const vxk_sink sink = sink_of(dst);
    for (int c = 0; c < 3; c++) {
        vxk_block_plan plan = {.struct_size = sizeof plan};
        assert_ok(c < 2 ? vxk_dog(whole, dst, src, &dogs[c])
                        : vxk_convolve(whole, dst, src, &convolve));
        double *want = test_values(dst);
        assert_ok(vxk_fill(whole, dst, 0));
        vxk_context_reset_counters(ctx);
        assert_ok(c < 2 ? vxk_dog_blocks(ctx, &sink, &source, &dogs[c], &blocks, &plan)
                        : vxk_convolve_blocks(ctx, &sink, &source, &convolve, &blocks, &plan));
        test_assert_close(dst, want, 0);
        ck_assert_uint_le(test_counters(ctx).peak_bytes, plan.device_bytes);
        free(want);
    }
    vxk_image_release(src);
    vxk_image_release(dst);
    vxk_context_release(ctx);
    vxk_context_release(whole);
}
END_TEST

typedef struct census {
    vxk_transform to_world;
    _Atomic int64_t surveyed, early_runs, misplaced;
    int64_t voxels;
} census;

static vxk_status count_core(void *user, vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                             const vxk_block *block)
{
    (void)ctx, (void)dst, (void)block;
    ((census *)user)->surveyed += (int64_t)test_voxels(src);
    return VXK_OK;
}

static vxk_status copy_block(void *user, vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                             const vxk_block *block)
{
    census *c = user;
    double origin[3] = {(double)block->start[0], (double)block->start[1], (double)block->start[2]};
    vxk_transform_point(&c->to_world, origin, origin);
    for (int a = 0; a < 3; a++)
        c->misplaced += fabs(vxk_image_describe(src).geometry.origin[a] - origin[a]) > 1e-9;
    c->early_runs += c->surveyed != c->voxels;
    return vxk_copy(ctx, dst, src);
}

START_TEST(a_callers_operation_surveys_then_runs_in_place_in_the_world)
{
    vxk_context *ctx = test_open(_i);
    const vxk_image_desc desc = {VXK_F32, 0, {31, 22, 40}, test_oblique_geometry()};
    vxk_image *src = test_noise_as(NULL, desc, 5);
    for (int64_t passes = 1; passes <= 2; passes++) {
        census c = {.to_world = vxk_geometry_to_transform(&desc.geometry), .voxels = 31 * 22 * 40};
        const vxk_block_op op = {.struct_size = sizeof op,
                                 .dst_type = VXK_F32,
                                 .halo = {2, 0, 3},
                                 .run = copy_block,
                                 .survey = count_core,
                                 .user = &c};
        const vxk_block_opts blocks = {.struct_size = sizeof blocks,
                                       .host_bytes = passes == 1 ? 0 : 64 << 10,
                                       .core_size = {16, 10, 6}};
        vxk_block_plan plan = {.struct_size = sizeof plan};
        test_slabs in, out;
        const vxk_source source = test_slab_source(&in, src);
        const vxk_sink sink = test_slab_sink(&out, src);
        assert_ok(vxk_run_blocks(ctx, &sink, &source, &op, &blocks, &plan));
        ck_assert(!memcmp(in.pixels, out.pixels, (size_t)c.voxels * sizeof(float)));
        ck_assert(c.surveyed == c.voxels && !c.early_runs && !c.misplaced);
        ck_assert_int_eq(plan.source_passes, passes);
        ck_assert_int_eq(in.slices_moved, passes * in.depth);
        free(in.pixels);
        free(out.pixels);
    }
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

typedef struct watcher {
    pthread_t caller;
    double last, stop_at;
} watcher;

static int watch(void *user, double fraction)
{
    watcher *w = user;
    ck_assert(pthread_equal(pthread_self(), w->caller) && fraction >= w->last && fraction <= 1);
    w->last = fraction;
    return fraction > w->stop_at;
}

START_TEST(progress_cancels_and_failures_leave_nothing_behind)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_noise(NULL, 20, 15, 40, 6);
    const vxk_gaussian_opts o = blur_with(VXK_BORDER_MIRROR);
    enum {
        CANCEL,
        READ,
        WRITE,
        ALLOCATION,
        COPY,
        LAUNCH,
        NONE
    };
    static const vxk_status expected[] = {
        VXK_ERR_CANCELLED, VXK_ERR_IO,     VXK_ERR_IO, VXK_ERR_MEMORY,
        VXK_ERR_DEVICE,    VXK_ERR_DEVICE, VXK_OK};
    for (int fault = CANCEL; fault <= NONE; fault++)
        for (int64_t nth = 1; nth <= 3; nth++) {
            watcher w = {pthread_self(), 0, fault == CANCEL ? 0.1 * (double)nth : 1};
            const vxk_block_opts blocks = {.struct_size = sizeof blocks,
                                           .core_size = {20, 8, 8},
                                           .progress = watch,
                                           .progress_user = &w};
            test_slabs in, out;
            const vxk_source source = test_slab_source(&in, src);
            const vxk_sink sink = test_slab_sink(&out, src);
            if (fault == READ || fault == WRITE)
                (fault == READ ? &in : &out)->failing_slice = 9 * nth;
            if (fault >= ALLOCATION && fault <= LAUNCH)
                assert_ok(vxk_context_inject_failure(ctx, (vxk_fault)(fault - ALLOCATION),
                                                     (uint64_t)nth));
            assert_fails(vxk_gaussian_blocks(ctx, &sink, &source, &o, &blocks, NULL),
                         expected[fault], expected[fault] == VXK_ERR_IO ? "the disk is gone" : "");
            ck_assert(fault == NONE ? w.last == 1 && out.slices_moved == 40 : w.last < 1);
            ck_assert_uint_eq(test_counters(ctx).buffers_in_use, 0);
            free(in.pixels);
            free(out.pixels);
        }
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

static uint64_t least_named(void)
{
    return strtoull(strstr(vxk_last_error(), "at least ") + strlen("at least "), NULL, 10);
}

START_TEST(a_small_budget_names_the_least_that_works)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_noise(NULL, 40, 30, 20, 7);
    test_slabs in, out;
    vxk_source source = test_slab_source(&in, src);
    const vxk_sink sink = test_slab_sink(&out, src);
    source.desc.size[2] = 1 << 20; /* Only planned, and far larger than any host's budget. */
    for (int32_t border = VXK_BORDER_NEAREST; border <= VXK_BORDER_WRAP; border++)
        for (int host = 0; host < 2; host++) {
            const vxk_gaussian_opts o = blur_with(border);
            vxk_block_opts blocks = {.struct_size = sizeof blocks, .plan_only = 1};
            uint64_t *budget = host ? &blocks.host_bytes : &blocks.device_bytes;
            *budget = 100;
            assert_fails(vxk_gaussian_blocks(ctx, &sink, &source, &o, &blocks, NULL),
                         VXK_ERR_MEMORY, "at least ");
            *budget = least_named();
            assert_ok(vxk_gaussian_blocks(ctx, &sink, &source, &o, &blocks, NULL));
            --*budget;
            assert_fails(vxk_gaussian_blocks(ctx, &sink, &source, &o, &blocks, NULL),
                         VXK_ERR_MEMORY, "at least ");
        }
    ck_assert(!in.slices_moved && !out.slices_moved && !test_counters(ctx).allocations);
    free(in.pixels);
    free(out.pixels);
    vxk_image_release(src);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(bad_arguments_are_named)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *src = test_noise(NULL, 9, 8, 7, 8), *small = test_noise(NULL, 9, 8, 6, 8);
    const vxk_source source = source_of(src);
    const vxk_sink sink = sink_of(src), wrong = sink_of(small);
    vxk_block_opts b = {.struct_size = sizeof b, .core_size[1] = -1};
    assert_fails(vxk_gaussian_blocks(ctx, &sink, NULL, NULL, NULL, NULL), VXK_ERR_ARG, "src needs");
    assert_fails(vxk_gaussian_blocks(ctx, NULL, &source, NULL, NULL, NULL), VXK_ERR_ARG,
                 "dst needs");
    assert_fails(vxk_gaussian_blocks(ctx, &wrong, &source, NULL, NULL, NULL), VXK_ERR_ARG,
                 "must match");
    assert_fails(vxk_gaussian_blocks(ctx, &sink, &source, NULL, &b, NULL), VXK_ERR_ARG,
                 "along y is -1");
    b.memory_share = 75;
    assert_fails(vxk_gaussian_blocks(ctx, &sink, &source, NULL, &b, NULL), VXK_ERR_ARG,
                 "at most 1");
    b.more_contexts = &ctx;
    b.more_count = 1;
    assert_fails(vxk_gaussian_blocks(ctx, &sink, &source, NULL, &b, NULL), VXK_ERR_ARG, "once");
    assert_fails(vxk_run_blocks(ctx, NULL, &source, NULL, NULL, NULL), VXK_ERR_ARG, "run function");
    vxk_image_release(src);
    vxk_image_release(small);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, blocks_of_any_size_equal_the_whole_at_every_border);
    test_on_backends(tc, a_gpu_uploads_the_halo_along_z_only_once);
    test_on_backends(tc, two_devices_share_the_blocks);
    test_on_backends(tc, a_budget_equal_to_the_estimate_is_enough);
    test_on_backends(tc, a_blur_that_does_not_fit_splits_itself);
    test_on_backends(tc, dog_and_convolution_equal_the_whole);
    test_on_backends(tc, a_callers_operation_surveys_then_runs_in_place_in_the_world);
    test_on_backends(tc, progress_cancels_and_failures_leave_nothing_behind);
    test_on_backends(tc, a_small_budget_names_the_least_that_works);
    test_on_backends(tc, bad_arguments_are_named);
}
