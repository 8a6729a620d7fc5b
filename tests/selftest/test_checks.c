/* The self-test passes on a sound device, and fails on one that computes wrongly or not at all. */
#include "common/runtime/context.h"
#include "support/files.h"

#include <voxkern/selftest.h>

typedef struct tally {
    int passed, wrong, not_run;
} tally;

static void count(void *user, const vxk_selftest_check *check)
{
    tally *t = user;
    t->passed += check->passed;
    t->not_run += check->failure != NULL;
    t->wrong += !check->passed && !check->failure;
}

static vxk_status run(vxk_context *ctx, tally *t)
{
    *t = (tally){0};
    return vxk_selftest(ctx, count, t);
}

static const vxki_backend *sound;

/* As a driver that computes wrongly and reports nothing. */
static vxk_status launch_half_the_groups(vxki_queue *queue, vxki_function *function,
                                         const vxki_grid *grid, const vxki_param *params,
                                         size_t count, vxki_event **event)
{
    vxki_grid half = *grid;
    const bool writes_voxels = grid->groups[2] > 1; /* Others may write the places of later work. */
    half.groups[2] -= writes_voxels ? grid->groups[2] / 2 : 0;
    return sound->launch(queue, function, &half, params, count, event);
}

START_TEST(only_a_sound_device_passes)
{
    vxk_context *ctx = test_open_with(_i, (vxk_context_opts){.strict = 1});
    tally t;
    test_take_warnings();
    assert_ok(run(ctx, &t));
    assert_no_warning();
    const int checks = t.passed;
    ck_assert_int_gt(checks, 15);

    assert_ok(vxk_context_inject_failure(ctx, VXK_FAULT_ALLOCATION, 1));
    assert_fails(run(ctx, &t), VXK_ERR_DEVICE, "pixels (convert and measure)");
    ck_assert(t.not_run == 1 && t.passed == checks - 1);

    vxki_backend faulty = *(sound = ctx->backend);
    faulty.launch = launch_half_the_groups;
    ctx->backend = &faulty;
    assert_fails(run(ctx, &t), VXK_ERR_DEVICE, "do not rely on it");
    ctx->backend = sound;
    ck_assert_int_ge(t.wrong, 5);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, only_a_sound_device_passes);
}
