/** @file
 *  Checks a device against known answers. It is how to find a driver that miscompiles a kernel. */
#ifndef VOXKERN_SELFTEST_H
#define VOXKERN_SELFTEST_H

#include "context.h"

VXK_BEGIN_DECLS

/** The outcome of one check. The library makes it, and a later release may add fields. */
typedef struct vxk_selftest_check {
    uint32_t struct_size; /**< Set by the library. */
    int32_t passed;       /**< Non-zero if it ran, and `error` is within `tolerance`. */
    const char *family;   /**< Such as "resample". */
    const char *name;     /**< Such as "nearest". */
    const char *failure;  /**< Why it could not run, such as a build log; or NULL. */
    double error;         /**< The largest difference from the known answer. Infinite for a NaN. */
    double tolerance;
} vxk_selftest_check;

/** Receives each check as it ends. The texts last until it returns. */
typedef void (*vxk_selftest_fn)(void *user, const vxk_selftest_check *check);

/** Runs each family of operations on small images, in the context's kernel variant. Most of the
 *  time goes into compiling. A check that fails does not stop the others.
 *  @param report May be NULL.
 *  @return VXK_ERR_DEVICE if any check failed, with a message that names them. */
VXK_API vxk_status vxk_selftest(vxk_context *ctx, vxk_selftest_fn report, void *user);

VXK_END_DECLS
#endif
