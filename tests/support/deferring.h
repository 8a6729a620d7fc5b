/* A device that is as late as the rules allow. Real drivers run small commands almost at once,
 * which hides a missing wait. This one holds each command back until something waits for it, and
 * only then reads or writes the host's memory. Freeing memory that a held command uses fails the
 * test. */
#ifndef VOXKERN_TEST_DEFERRING_H
#define VOXKERN_TEST_DEFERRING_H

#include "harness.h"

typedef enum test_memory {
    TEST_MEMORY_OF_THE_DEVICE, /* As the device has it: a CPU works in the host's memory. */
    TEST_MEMORY_APART,         /* As on a card, whatever the device. */
    TEST_MEMORY_STRICT,
    TEST_MEMORY_KINDS
} test_memory;

/* Opens entry `backend` of VXK_TEST_BACKENDS behind such a queue. Its further queues defer too. */
vxk_context *test_open_deferring(int backend, test_memory memory);

/* Another, as a caller would make it on a second queue of the same driver context. `of` lends the
 * queue, and must be released after it. */
vxk_context *test_open_deferring_relative(vxk_context *of, test_memory memory);

/* How many commands the context's queue is holding back. */
size_t test_held_commands(const vxk_context *ctx);

/* How many markers it has been given. Those do not count as commands. */
size_t test_markers_placed(const vxk_context *ctx);

#endif
