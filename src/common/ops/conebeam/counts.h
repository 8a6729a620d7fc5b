/* Raw counts to line integrals, with fields that are prepared once for many batches. */
#ifndef VXKI_COUNTS_H
#define VXKI_COUNTS_H

#include "checks.h"

#include <voxkern/projection.h>

typedef struct vxki_fields {
    vxk_image *flat, *dark; /* One dense slice of floats each. */
    float least_transmission;
    bool flat_is_image;
    float probed_flat[VXKI_PROBE_PIXELS], probed_dark[VXKI_PROBE_PIXELS];
} vxki_fields;

/* For projections of `size`, which are probed at `lattice`. Release them after a failure too. */
vxk_status vxki_fields_create(const char *caller, vxk_context *ctx, const vxk_counts_opts *opts,
                              const int64_t size[3], const probe_lattice *lattice,
                              vxki_fields *fields);

void vxki_fields_release(vxki_fields *fields);

/* `src` has any type, and is `dst` or apart from it. */
vxk_status vxki_line_integrals(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                               const vxki_fields *fields);

/* check_counts.c */

/* Refuses a flat field that is not above the dark one. */
vxk_status vxki_check_fields(const char *caller, const vxki_fields *fields);

/* Gives at most one warning. If it gives none, it returns false and the probe's counts have become
 * line integrals. */
bool vxki_warn_of_counts(const vxki_fields *fields, vxki_probe *probe);

#endif
