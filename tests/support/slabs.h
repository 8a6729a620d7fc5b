/* A dense array behind the slab callbacks of the block scheduler. */
#ifndef VOXKERN_TEST_SLABS_H
#define VOXKERN_TEST_SLABS_H

#include "harness.h"

typedef struct test_slabs {
    char *pixels; /* For the caller to free. */
    size_t slice_bytes;
    int64_t depth, slices_moved;
    int64_t failing_slice; /* Unless 0, a slab that holds it is VXK_ERR_IO, "the disk is gone". */
} test_slabs;

/* Delivers a copy of `image`. */
vxk_source test_slab_source(test_slabs *slabs, const vxk_image *image);

/* Collects a float volume sized like `like`, and insists on slabs in order. */
vxk_sink test_slab_sink(test_slabs *slabs, const vxk_image *like);

#endif
