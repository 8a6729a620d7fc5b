/* Raw counts to line integrals, with fields that are prepared once for many batches. */
#ifndef VXKI_COUNTS_H
#define VXKI_COUNTS_H

#include <voxkern/projection.h>

typedef struct vxki_fields {
    vxk_image *flat, *dark; /* One dense slice of floats each. */
    float least_transmission;
} vxki_fields;

/* For projections of `size`. Release them after a failure too. */
vxk_status vxki_fields_create(const char *caller, vxk_context *ctx, const vxk_counts_opts *opts,
                              const int64_t size[3], vxki_fields *fields);

void vxki_fields_release(vxki_fields *fields);

/* `src` has any type, and is `dst` or apart from it. */
vxk_status vxki_line_integrals(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                               const vxki_fields *fields);

#endif
