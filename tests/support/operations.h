/* Every operation of the library behind one signature, for the tests that concern them all. A new
 * operation or kernel needs a line in operations.c: test_races fails until it has one. */
#ifndef VOXKERN_TEST_OPERATIONS_H
#define VOXKERN_TEST_OPERATIONS_H

#include "machine.h"

typedef struct test_operation {
    const char *name;
    /* Both are VXK_F32 and of one size, which may be from 12 to 40 along each axis. All of `dst` is
     * set: to a summary, if the operation makes no such image. */
    vxk_status (*run)(vxk_context *ctx, vxk_image *dst, const vxk_image *src);
    /* It takes any size, and a voxel at the far end depends only on those within 200 of it. */
    bool is_local;
} test_operation;

extern const test_operation test_operations[];
extern const int test_operation_count;

#endif
