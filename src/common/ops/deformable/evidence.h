/* What a verdict on a deformable registration rests on. Each of these waits. */
#ifndef VXKI_DEFORMABLE_EVIDENCE_H
#define VXKI_DEFORMABLE_EVIDENCE_H

#include "volumes.h"

/* The share of the smaller image's data that the linear stage puts on the other's. */
vxk_status vxki_measure_overlap(const vxki_pair *pair, const vxki_level *level, double *overlap);

/* The `agreement` of vxk_deformable_result, for `u` at the nodes of `level`. */
vxk_status vxki_measure_agreement(const vxki_pair *pair, const vxki_level *level,
                                  const vxk_image *u, double *agreement);

/* Fills in the result's figures of the Jacobian, for its `linear`. */
vxk_status vxki_measure_jacobian(vxk_context *ctx, const vxk_field *field,
                                 vxk_deformable_result *result);

#endif
