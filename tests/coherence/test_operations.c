/* What holds for every operation: injected failures, overlapping images, and long grids. */
#include "common/runtime/context.h"
#include "support/operations.h"

enum {
    NX = 17,
    NY = 15,
    NZ = 13,
    TAIL = 400,
    COMPARED = 200
};

/* The contexts last for a whole test, since loading kernels takes longer than all the rest. */

static vxk_status run_and_read(const test_operation *op, vxk_context *ctx, vxk_image *dst,
                               const vxk_image *src)
{
    static float pixels[NX * NY * NZ];
    const vxk_status st = op->run(ctx, dst, src);
    return st == VXK_OK ? vxk_image_get_pixels(dst, pixels, sizeof pixels) : st;
}

/* Returns false once `nth` is past the last step of its kind. */
static bool fail_once(const test_operation *op, vxk_context *ctx, vxk_fault kind, uint64_t nth,
                      const double *input, const double *want)
{
    const vxk_image_desc desc = {.type = VXK_F32, .size = {NX, NY, NZ}};
    vxk_image *src = test_image(ctx, desc, input), *dst = test_image(ctx, desc, NULL);
    assert_ok(vxk_context_inject_failure(ctx, kind, nth));
    const vxk_status st = run_and_read(op, ctx, dst, src);
    const bool struck = !ctx->runtime->steps_to_fault[kind];
    assert_ok(vxk_context_inject_failure(ctx, kind, 0));
    const vxk_status expected = kind == VXK_FAULT_ALLOCATION ? VXK_ERR_MEMORY : VXK_ERR_DEVICE;
    if (struck ? st != expected || !strstr(vxk_last_error(), "injected") : st != VXK_OK)
        ck_abort_msg("%s gave status %d (%s) with step %d of kind %d set to fail", op->name, st,
                     vxk_last_error(), (int)nth, kind);

    assert_ok(op->run(ctx, dst, src));
    test_assert_close(dst, want, 0);
    test_assert_close(src, input, 0);
    assert_ok(vxk_fill(ctx, src, 0)); /* No map was left open. */
    vxk_image_release(src);
    vxk_image_release(dst);
    const vxk_counters left = test_counters(ctx);
    ck_assert_msg(left.buffers_in_use + left.bytes_in_use + left.events_pending == 0,
                  "%s leaks when step %d of kind %d fails", op->name, (int)nth, kind);
    return struck;
}

static double *result_apart(const test_operation *op, vxk_context *ctx, const vxk_image *src)
{
    vxk_image *dst;
    assert_ok(vxk_image_create_like(ctx, src, VXK_F32, &dst));
    ck_assert_msg(op->run(ctx, dst, src) == VXK_OK, "%s: %s", op->name, vxk_last_error());
    double *values = test_values(dst);
    vxk_image_release(dst);
    return values;
}

static void check_failures(const test_operation *op, vxk_context *ctx)
{
    vxk_image *src = test_noise(ctx, NX, NY, NZ, 1);
    double *input = test_values(src), *want = result_apart(op, ctx, src);
    vxk_image_release(src);
    for (vxk_fault kind = VXK_FAULT_ALLOCATION; kind <= VXK_FAULT_LAUNCH; kind++) {
        uint64_t nth = 1;
        while (fail_once(op, ctx, kind, nth, input, want))
            nth++;
        ck_assert(nth > 1 || kind == VXK_FAULT_LAUNCH);
    }
    free(input);
    free(want);
}

static void check_overlaps(const test_operation *op, vxk_context *ctx)
{
    for (int64_t shift = 0; shift < 2; shift++) {
        vxk_image *whole = test_noise(ctx, NX + 1, NY + 1, NZ + 1, 2);
        const int64_t size[3] = {NX, NY, NZ};
        vxk_image *src = test_crop(whole, (int64_t[]){0, 0, 0}, size);
        vxk_image *dst = test_crop(whole, (int64_t[]){shift, shift, shift}, size);
        double *want = result_apart(op, ctx, src);
        ck_assert_msg(op->run(ctx, dst, src) == VXK_OK, "%s: %s", op->name, vxk_last_error());
        double *got = test_values(dst);
        for (size_t i = 0; i < test_voxels(dst); i++)
            if (got[i] != want[i])
                ck_abort_msg("%s gives %g for %g when shifted by %d", op->name, got[i], want[i],
                             (int)shift);
        free(got);
        free(want);
        vxk_image_release(whole);
        vxk_image_release(src);
        vxk_image_release(dst);
    }
}

START_TEST(failures_lose_nothing_and_overlaps_change_nothing)
{
    vxk_context *ctx = test_open_strict(0);
    for (int i = 0; i < test_operation_count; i++) {
        check_overlaps(&test_operations[i], ctx);
        if (test_is_forked() || test_operations[i].is_local)
            check_failures(&test_operations[i], ctx);
    }
    vxk_context_release(ctx);
}
END_TEST

/* The far end of a long line must come out as it does when cut off, on a short grid. */
static void check_long_line(const test_operation *op, vxk_context *ctx, int axis, int64_t length)
{
    int64_t size[3] = {1, 1, 1}, start[3] = {0};
    size[axis] = length;
    vxk_image *line = test_noise(ctx, size[0], size[1], size[2], 3);
    size[axis] = TAIL;
    start[axis] = length - TAIL;
    vxk_image *tail = test_crop(line, start, size);
    double *got = result_apart(op, ctx, line), *want = result_apart(op, ctx, tail);
    for (int64_t i = 0; i < length; i++) {
        const int64_t from_end = length - i;
        /* Float rounding of values up to 4, where tiles fall differently. */
        if (isnan(got[i]) || (from_end <= COMPARED && fabs(got[i] - want[TAIL - from_end]) > 1e-5))
            ck_abort_msg("%s gives %g at voxel %d along %c", op->name, got[i], (int)i, "xyz"[axis]);
    }
    free(got);
    free(want);
    vxk_image_release(line);
    vxk_image_release(tail);
}

START_TEST(grids_past_the_limits_of_cuda_work)
{
    vxk_context *ctx = test_open_strict(0);
    for (int i = 0; i < test_operation_count; i++)
        if (test_operations[i].is_local)
            check_long_line(&test_operations[i], ctx, _i, _i == 1 ? 2100000 : 70000);
    vxk_context_release(ctx);
}
END_TEST

/* The same trade of axes on a CPU, by lowering its limit. */
START_TEST(a_traded_grid_works)
{
    vxk_context *ctx = test_open_strict(0);
    ctx->runtime->device.max_groups[2] = TAIL;
    check_long_line(test_operation_named("fill"), ctx, 2, 3 * TAIL);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    const char *device = getenv("VXK_DEVICE");
    tcase_add_test(tc, failures_lose_nothing_and_overlaps_change_nothing);
    tcase_add_test(tc, a_traded_grid_works);
    if (test_can(test_is_forked() && (test_has_cuda() || (device && !strcmp(device, "gpu"))),
                 "a GPU's grid limits"))
        tcase_add_loop_test(tc, grids_past_the_limits_of_cuda_work, 1, 3);
}
