/* What operations share: argument checks, scratch images, and staging of overlapping inputs. */
#ifndef VXKI_OP_H
#define VXKI_OP_H

#include "common/coherence/launch.h"
#include "common/coherence/transfer.h"

#include <inttypes.h>
#include <math.h>
#include <voxkern/pixels.h>
#include <voxkern/transform.h>

/* An f64 image is welcome on every device. Where there are no doubles, kernels hold its pixels as
 * bits. A kernel that takes any pixel type T includes "primitives/types.h", reads with
 * VXK_TO_FLOAT(T, pixel) and writes with VXK_FROM_REAL(T, value); its host code needs nothing.
 * Only an operation that would compute in double asks this, and else computes in float. */
static inline bool vxki_has_doubles(const vxk_context *ctx)
{
    return vxki_device_of(ctx)->info.has_f64;
}

static inline bool vxki_is_real(vxk_type type)
{
    return type == VXK_F32 || type == VXK_F64;
}

static inline bool vxki_sizes_match(const vxk_image *a, const vxk_image *b)
{
    return !memcmp(vxki_size(a), vxki_size(b), 3 * sizeof(int64_t));
}

/* `ctx` is usable, and `image`, which the messages call `role`, is not NULL. */
vxk_status vxki_check_image(const char *caller, const vxk_context *ctx, const char *role,
                            const vxk_image *image);

vxk_status vxki_check_type(const char *caller, const char *role, const vxk_image *image,
                           vxk_type type);

vxk_status vxki_check_same_size(const char *caller, const char *role, const vxk_image *image,
                                const char *other_role, const vxk_image *other);

/* The three above, for a float `dst` sized like `src`. */
vxk_status vxki_check_filter_args(const char *caller, const vxk_context *ctx, const vxk_image *dst,
                                  const vxk_image *src);

/* An image for use on the device. Its memory comes from the pool at the first access, and may be
 * released as soon as the work on it is queued. */
vxk_status vxki_scratch(vxk_type type, int64_t nx, int64_t ny, int64_t nz, vxk_image **scratch);

static inline vxk_status vxki_scratch_like(const vxk_image *like, vxk_type type,
                                           vxk_image **scratch)
{
    return vxk_image_create_like(NULL, like, type, scratch);
}

/* A new reference to `src`, or a copy of it if it overlaps `dst`. */
vxk_status vxki_apart_from(vxk_context *ctx, const vxk_image *dst, const vxk_image *src,
                           vxk_image **apart);

/* What a pixel of the integer `type` holds for `value`: rounded, saturated, and 0 for NaN. */
double vxki_as_integer_pixel(vxk_type type, double value);

/* A kernel argument of the pixel type `type`, converted as by vxk_copy(). */
vxki_arg vxki_pixel(vxk_type type, double value);

/* The least and greatest finite pixels; +inf and -inf if there are none. */
typedef struct vxki_range {
    double min, max;
    int64_t non_finite;
} vxki_range;

enum {
    /* The most device memory that finding a range takes: the results of 1024 groups. */
    VXKI_RANGE_SCRATCH_BYTES = 24 << 10
};

/* Waits for the result. */
vxk_status vxki_find_range(vxk_context *ctx, const vxk_image *image, vxki_range *range);

#endif
