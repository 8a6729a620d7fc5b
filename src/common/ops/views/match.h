/* Matches two clouds without knowing how one is turned. */
#ifndef VXKI_VIEWS_MATCH_H
#define VXKI_VIEWS_MATCH_H

#include "growth.h"

#include <voxkern/views.h>

typedef struct vxki_match {
    uint32_t doubts;         /* As in vxk_match_result. */
    vxki_pairs pairs;        /* The caller releases them. */
    vxk_transform transform; /* Of the model. */
    double residual, affine_residual;
} vxki_match;

/* The options are checked already. Logs nothing. Without `tries_mirror` a failure takes half the
 * time, but an undeclared mirror is not told from other failures. */
vxk_status vxki_match_clouds(const vxki_cloud *fixed, const vxki_cloud *moving,
                             const vxk_match_opts *opts, bool tries_mirror, vxki_match *match);

/* The checks of `model` and `search_distance`, which two kinds of options share. */
vxk_status vxki_check_match_opts(const char *caller, const vxk_match_opts *opts);

/* Copies a caller's points, which messages call `name`, and requires that they are finite. */
vxk_status vxki_load_points(const char *name, const double *given, size_t count,
                            vxki_point **points);

#endif
