/* Raw counts to line integrals, with a calibration that is prepared once for many batches. */
#ifndef VXKI_COUNTS_H
#define VXKI_COUNTS_H

#include "checks.h"

#include <voxkern/projection.h>

/* What the detector reads with no object (the flat), and with no beam (the dark). */
typedef struct vxki_calibration {
    vxk_image *flat, *dark; /* One dense slice of floats each. */
    float least_transmission;
    bool flat_is_image;
    float probed_flat[VXKI_PROBE_PIXELS], probed_dark[VXKI_PROBE_PIXELS];
} vxki_calibration;

/* For projections of `size`, which are probed at `lattice`. Release it after a failure too. */
vxk_status vxki_calibration_create(const char *caller, vxk_context *ctx,
                                   const vxk_counts_opts *opts, const int64_t size[3],
                                   const probe_lattice *lattice, vxki_calibration *calibration);

void vxki_calibration_release(vxki_calibration *calibration);

/* `src` has any type, and is `dst` or apart from it. */
vxk_status vxki_line_integrals(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                               const vxki_calibration *calibration);

/* check_counts.c */

/* Refuses a flat field that is not above the dark one. */
vxk_status vxki_check_calibration(const char *caller, const vxki_calibration *calibration);

/* Gives at most one warning. If it gives none, it returns false and the probe's counts have become
 * line integrals. */
bool vxki_warn_of_counts(const vxki_calibration *calibration, vxki_probe *probe);

#endif
