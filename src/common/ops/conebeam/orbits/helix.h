/* A helical scan as FDK sees it: the source's path, and the stretch of it that each view has. */
#ifndef VXKI_CONE_HELIX_H
#define VXKI_CONE_HELIX_H

#include "../passes.h"
#include "kernels_cl/conebeam/fdk/plan.h"

typedef struct vxki_helix {
    helix_path path;
    helix_view *views;    /* NULL if the scan is not taken for a helix. */
    float *heights;       /* Of the source, evenly along the path; one more than there are views. */
    double field;         /* The radius within which the detector sees. */
    double first_bearing; /* Of the source, where the path starts. */
} vxki_helix;

/* For a scan that moves along the axis. If that is no helix, `*obstacle` says why, and is otherwise
 * NULL. Release the helix in any case. */
vxk_status vxki_helix_create(const vxki_cone *cone, vxki_helix *helix, const char **obstacle);

void vxki_helix_release(vxki_helix *helix);

/* Whether the volume stays within the rows of every view, so that a circle's weights hold. */
bool vxki_helix_keeps_volume_in_view(const vxki_helix *helix, const vxki_cone *cone);

/* Warns of voxels that lack some direction. */
vxk_status vxki_warn_of_helix_gaps(const vxki_helix *helix, const vxki_cone *cone);

typedef struct vxki_helix_pass {
    vxki_back_pass back;
    vxk_image *hilberts; /* Laid out like `back.staged`; or NULL. */
    vxk_image *views, *heights;
} vxki_helix_pass;

/* vxki_cone_back() with each voxel's own weights. The views from 0 overwrite the volume. */
vxk_status vxki_helix_back(vxk_context *ctx, const vxki_cone *cone, const vxki_helix *helix,
                           const vxki_helix_pass *pass, const vxki_view_tables *tables,
                           int64_t first);

#endif
