/* Joins the tables of the files in operations/, which CMake lists in operations.inc. */
#include "operations.h"

#define X(stem) extern const test_operation test_operations_##stem[];
#include "operations.inc"
#undef X

static const test_operation *const tables[] = {
#define X(stem) test_operations_##stem,
#include "operations.inc"
#undef X
};

test_operation test_operations[TEST_MOST_OPERATIONS];
int test_operation_count;

/* Before main(), so that a suite can size its loop tests by the count. */
__attribute__((constructor)) static void join_tables(void)
{
    for (size_t t = 0; t < VXKI_COUNT(tables); t++)
        for (const test_operation *op = tables[t]; op->name; op++) {
            if (test_operation_count == TEST_MOST_OPERATIONS) {
                fputs("raise TEST_MOST_OPERATIONS in tests/support/operations.h\n", stderr);
                abort();
            }
            test_operations[test_operation_count++] = *op;
        }
}

const test_operation *test_operation_named(const char *name)
{
    for (int i = 0; i < test_operation_count; i++)
        if (!strcmp(test_operations[i].name, name))
            return &test_operations[i];
    ck_abort_msg("no operation is named '%s'", name);
    return NULL;
}

vxk_status test_through_integers(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                 vxk_status (*between)(vxk_context *, vxk_image *))
{
    vxk_status st;
    vxk_image *scaled = NULL, *integers = NULL;
    VXKI_TRY(vxk_image_create_like(ctx, src, VXK_F32, &scaled));
    VXKI_TRY(vxk_image_create_like(ctx, src, VXK_I32, &integers));
    VXKI_TRY(vxk_scale(ctx, scaled, src, 1000, 0));
    VXKI_TRY(vxk_copy(ctx, integers, scaled));
    VXKI_TRY(between ? between(ctx, integers) : VXK_OK);
    st = vxk_copy(ctx, dst, integers);
done:
    vxk_image_release(scaled);
    vxk_image_release(integers);
    return st;
}
