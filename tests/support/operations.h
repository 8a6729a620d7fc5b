/* Every operation of the library behind one signature, for the tests that concern them all. Each
 * file NAME.c in operations/ defines `const test_operation test_operations_NAME[]`, which ends with
 * {0}. test_kernels_races fails until every kernel is reached from one of them. */
#ifndef VOXKERN_TEST_OPERATIONS_H
#define VOXKERN_TEST_OPERATIONS_H

#include "common/coherence/image.h"
#include "machine.h"

typedef struct test_operation {
    const char *name;
    /* Both are VXK_F32 and of one size, which may be from 12 to 40 along each axis. All of `dst` is
     * set: to a summary, if the operation makes no such image. */
    vxk_status (*run)(vxk_context *ctx, vxk_image *dst, const vxk_image *src);
    /* It takes any size, and a voxel at the far end depends only on those within 200 of it. */
    bool is_local;
} test_operation;

enum {
    TEST_MOST_OPERATIONS = 256
};

/* All the tables, joined. */
extern test_operation test_operations[TEST_MOST_OPERATIONS];
extern int test_operation_count;

const test_operation *test_operation_named(const char *name);

/* For operations on integers: runs `between`, in place, on `src` times 1000 as VXK_I32, and gives
 * the result as floats. `between` may be NULL. */
vxk_status test_through_integers(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                 vxk_status (*between)(vxk_context *, vxk_image *));

#endif
