/* The checks of their input that all the solvers share. */
#ifndef VXKI_SOLVERS_INPUT_H
#define VXKI_SOLVERS_INPUT_H

#include "common/ops/conebeam/checks.h"

/* Fills in `cone`. `start` may be NULL. */
vxk_status vxki_check_solver_images(const char *caller, const vxk_context *ctx,
                                    const vxk_image *dst, const vxk_image *src,
                                    const vxk_image *start, const vxk_scan *scan, vxki_cone *cone);

/* Warns of a start, a geometry or views that cannot be right. The probe is of `src`. */
void vxki_judge_solver_input(const vxki_cone *cone, const vxk_image *dst, const vxk_image *src,
                             const vxk_image *start, const vxki_probe *probe);

#endif
