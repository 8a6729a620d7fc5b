/* The views of one alignment, and the links between them.
 *
 * Each view's beads are first taken to its "start space": calibrated, mirrored if it says so, and
 * moved by its start. Links and poses are about those points, so they are all nearly rigid. */
#ifndef VXKI_VIEWS_NETWORK_H
#define VXKI_VIEWS_NETWORK_H

#include "match.h"

enum {
    VXKI_MOST_BEADS = 1 << 14,
    /* A view has clouds of its strongest beads, each with a quarter of those of the one before. */
    VXKI_CLOUD_SIZES = 5
};

/* What an alignment is given of one view. */
typedef struct vxki_view_input {
    vxk_bead_view given;
    vxk_source source;
    char default_name[16];
    double spacing[3];      /* Calibrated. */
    vxk_transform to_start; /* From its own world. */
} vxki_view_input;

typedef struct vxki_view {
    const vxki_view_input *input;
    vxki_point *beads; /* In start space, as are the next two. */
    int bead_count;
    vxk_transform from_voxels;
    double bead_scale;                   /* As in vxki_found_beads. */
    double voxel;                        /* The edge of a cube with a voxel's volume. */
    vxki_cloud clouds[VXKI_CLOUD_SIZES]; /* Made when first needed. */

    bool placed;
    vxk_transform pose; /* From start space to the specimen's. */
    double uncertainty;
    uint32_t doubts;
    int witness;    /* The other view that a doubt is about. */
    double stretch; /* For a doubt of the calibration: what the step along z should be times. */
} vxki_view;

typedef struct vxki_link {
    int fixed, moving; /* Views. */
    vxki_match match;  /* Without pairs, this is only the record of a failure. */
    vxk_view_link_state state;
    double residual; /* Under the poses. */
} vxki_link;

typedef struct vxki_network {
    vxk_match_opts opts;
    vxki_view *views;
    int view_count;
    vxki_link *links; /* One for every two views. */
    int link_count;
} vxki_network;

static inline bool vxki_link_is_used(const vxki_link *link)
{
    return link->match.pairs.count && link->state == VXK_VIEW_LINK_USED;
}

/* The length against which a link's errors are judged. */
static inline double vxki_link_voxel(const vxki_network *network, const vxki_link *link)
{
    return fmax(network->views[link->fixed].voxel, network->views[link->moving].voxel);
}

/* Corner `index` of 8 of a box about the view's middle, `share` of its size, in start space. */
vxki_point vxki_view_corner(const vxki_view *view, int index, double share);

/* links.c */

/* Matches the link's two views. */
vxk_status vxki_match_link(vxki_network *network, vxki_link *link);

/* The factor on the step along z with which two views would match, or 0 if none does. */
vxk_status vxki_find_stretch(const vxki_view *fixed, const vxki_view *moving, double *stretch);

/* adjust.c */

/* Refines the poses of the placed views, from the used links. Sets their uncertainties, and the
 * residuals of all their links. */
vxk_status vxki_adjust_poses(vxki_network *network);

/* How far the poses take a link from its own best fit, over what is tolerable. */
double vxki_link_tension(const vxki_network *network, const vxki_link *link);

/* place.c */

/* Places the views that links join to the first, drops the links that disagree, and sets the doubts
 * of every view. */
vxk_status vxki_place_views(vxki_network *network);

/* doubts.c */

/* Looks for a wrong calibration, and logs a warning for each doubt. */
vxk_status vxki_explain_doubts(vxki_network *network);

#endif
