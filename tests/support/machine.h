/* What this run can test. None of these touches a driver, so add_tests() may ask. */
#ifndef VOXKERN_TEST_MACHINE_H
#define VOXKERN_TEST_MACHINE_H

#include "harness.h"

/* Each test has a process of its own, in which no driver has started. Under compute-sanitizer and
 * Oclgrind they have not, and all work is slow too. */
bool test_is_forked(void);

/* Tests are forked, and run on the CPU through PoCL. */
bool test_has_pocl(void);

bool test_has_cuda(void);

/* False, with a report, under ThreadSanitizer: it is slow, and learns nothing from one thread. */
bool test_wants_single_threads(void);

/* Returns `condition`; if it is false, reports that `what` is skipped. */
bool test_can(bool condition, const char *what);

vxk_device_info test_device(const vxk_context *ctx);

/* Host and device copies are kept apart on every device, so transfers can be counted. */
vxk_context *test_open_strict(int backend);

/* The pixels at `start` of `size`, as a new view. */
vxk_image *test_crop(const vxk_image *image, const int64_t start[3], const int64_t size[3]);

/* Writes a file in the test's folder, and returns its path. */
const char *test_write_text(const char *name, const char *text);

#endif
