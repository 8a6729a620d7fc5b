/* Error handling and small helpers. Header-only, so that the I/O library can share them. */
#ifndef VXKI_BASE_H
#define VXKI_BASE_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <voxkern/base.h>

#define VXKI_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define VXKI_MIN(a, b) ((a) < (b) ? (a) : (b))
#define VXKI_MAX(a, b) ((a) > (b) ? (a) : (b))
#define VXKI_PI 3.14159265358979323846

enum {
    /* No struct of the API is this large, so a larger struct_size was never set. */
    VXKI_MOST_STRUCT_BYTES = 4096
};

/* Records the message for vxk_last_error() and yields `code`. A macro, so that static analysis
 * sees which status comes back. */
#define vxki_fail(code, ...) (vxk_set_error(__VA_ARGS__), (code))

/* The next three need `vxk_status st` and a `done:` label, so a failure cannot skip cleanup. */
#define VXKI_TRY(call)                                                                             \
    do {                                                                                           \
        if ((st = (call)) != VXK_OK)                                                               \
            goto done;                                                                             \
    } while (0)

#define VXKI_REQUIRE(condition, code, ...)                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            st = vxki_fail(code, __VA_ARGS__);                                                     \
            goto done;                                                                             \
        }                                                                                          \
    } while (0)

/* Sets `pointer` to `count` zeroed elements. */
#define VXKI_NEW(pointer, count)                                                                   \
    do {                                                                                           \
        (pointer) = calloc(VXKI_MAX((size_t)(count), 1), sizeof(__typeof__(*(pointer))));          \
        VXKI_REQUIRE(pointer, VXK_ERR_MEMORY, "out of host memory for %zu items",                  \
                     (size_t)(count));                                                             \
    } while (0)

static inline int64_t vxki_ceil_div(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

static inline bool vxki_is_struct_size(uint32_t size)
{
    return size >= sizeof size && size <= VXKI_MOST_STRUCT_BYTES;
}

/* Copies a caller's options of any release into ours. NULL means all defaults. */
static inline vxk_status vxki_opts_load(void *ours, size_t size, const void *theirs)
{
    memset(ours, 0, size);
    if (!theirs)
        return VXK_OK;
    uint32_t their_size;
    memcpy(&their_size, theirs, sizeof their_size);
    if (!vxki_is_struct_size(their_size))
        return vxki_fail(VXK_ERR_ARG, "struct_size is %u; set it to the size of the struct",
                         their_size);
    /* A later release's fields are harmless only while they ask for their defaults. */
    for (size_t i = size; i < their_size; i++)
        if (((const unsigned char *)theirs)[i])
            return vxki_fail(VXK_ERR_UNSUPPORTED,
                             "the options set a field at byte %zu, which voxkern %s lacks", i,
                             vxk_version());
    memcpy(ours, theirs, VXKI_MIN(size, their_size));
    return VXK_OK;
}

/* Copies a result into a caller's struct of any release, keeping its struct_size. */
static inline vxk_status vxki_result_store(void *theirs, const void *ours, size_t size)
{
    uint32_t their_size = 0;
    if (theirs)
        memcpy(&their_size, theirs, sizeof their_size);
    if (!vxki_is_struct_size(their_size))
        return vxki_fail(VXK_ERR_ARG, "the result is NULL, or its struct_size is not set");
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, VXKI_MIN(size, their_size));
    memcpy(theirs, &their_size, sizeof their_size);
    return VXK_OK;
}

/* Reports to the callback, if any, and fails if that asks to stop. */
static inline vxk_status vxki_progress(vxk_progress_fn progress, void *user, double fraction)
{
    if (progress && progress(user, fraction))
        return vxki_fail(VXK_ERR_CANCELLED, "cancelled by the progress callback");
    return VXK_OK;
}

#endif
