/* No operation counts on the device being quick: each runs on a queue that defers all it can. */
#include "support/deferring.h"
#include "support/machine.h"
#include "support/operations.h"

enum {
    NX = 17,
    NY = 15,
    NZ = 13
};

static double *result_of(const test_operation *op, vxk_context *ctx)
{
    vxk_image *src = test_noise(ctx, NX, NY, NZ, 1), *dst;
    assert_ok(vxk_image_create_like(ctx, src, VXK_F32, &dst));
    ck_assert_msg(op->run(ctx, dst, src) == VXK_OK, "%s: %s", op->name, vxk_last_error());
    vxk_image_release(src);
    vxk_context_trim(ctx);
    double *values = test_values(dst);
    vxk_image_release(dst);
    return values;
}

START_TEST(every_operation_gives_the_same_values_late)
{
    vxk_context *prompt = test_open_strict(0), *late = test_open_deferring(0, TEST_MEMORY_APART);
    for (int i = 0; i < test_operation_count; i++) {
        double *want = result_of(&test_operations[i], prompt);
        double *got = result_of(&test_operations[i], late);
        for (int voxel = 0; voxel < NX * NY * NZ; voxel++)
            if (got[voxel] != want[voxel])
                ck_abort_msg("%s gives %g at voxel %d, not %g", test_operations[i].name, got[voxel],
                             voxel, want[voxel]);
        free(want);
        free(got);
    }
    vxk_context_release(prompt);
    vxk_context_release(late);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, every_operation_gives_the_same_values_late);
}
