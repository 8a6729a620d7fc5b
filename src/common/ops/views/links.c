/* Matches the beads of two views. */
#include "network.h"

/* The steps along z that are tried for a view that matches nothing, as factors on its own. A match
 * survives an error of about half of one step. */
static const double STRETCH_STEP = 1.12, MOST_STRETCH = 16;

enum {
    STRETCHED_BEADS = 400 /* The strongest are enough to tell. */
};

vxki_point vxki_view_corner(const vxki_view *view, int index, double share)
{
    vxki_point voxel;
    for (int a = 0; a < 3; a++) {
        const double half = (double)(view->input->source.desc.size[a] - 1) / 2;
        voxel.at[a] = half + (index >> a & 1 ? share : -share) * half;
    }
    return vxki_mapped(&view->from_voxels, voxel);
}

static bool lie_apart(const vxki_view *first, const vxki_view *second, double distance)
{
    for (int a = 0; a < 3; a++) {
        double least = INFINITY, most = -INFINITY;
        for (int i = 0; i < 8 * 8; i++) {
            const double offset =
                vxki_view_corner(first, i / 8, 1).at[a] - vxki_view_corner(second, i % 8, 1).at[a];
            least = fmin(least, offset);
            most = fmax(most, offset);
        }
        if (least > distance || most < -distance)
            return true;
    }
    return false;
}

static int beads_at(int size)
{
    return VXKI_MOST_BEADS >> 2 * size;
}

static vxk_status cloud_of(vxki_view *view, int size, const vxki_cloud **cloud)
{
    if (view->bead_count <= beads_at(size))
        size = 0;
    *cloud = &view->clouds[size];
    if (view->clouds[size].points)
        return VXK_OK;
    return vxki_cloud_make(view->beads, VXKI_MIN(view->bead_count, beads_at(size)),
                           &view->clouds[size]);
}

vxk_status vxki_match_link(vxki_network *network, vxki_link *link)
{
    vxk_status st = VXK_OK;
    vxki_view *fixed = &network->views[link->fixed], *moving = &network->views[link->moving];
    const double distance = network->opts.search_distance;
    link->match.doubts = VXK_VIEW_DOUBT_NO_MATCH;
    if (distance > 0 && lie_apart(fixed, moving, distance))
        return VXK_OK;
    /* Faint false peaks can crowd out every bead's true neighbours, so fewer may do better. */
    for (int size = 0; size < VXKI_CLOUD_SIZES && link->match.doubts == VXK_VIEW_DOUBT_NO_MATCH;
         size++) {
        const vxki_cloud *fixed_cloud, *moving_cloud;
        if (size && VXKI_MAX(fixed->bead_count, moving->bead_count) <= beads_at(size))
            continue;
        VXKI_TRY(cloud_of(fixed, size, &fixed_cloud));
        VXKI_TRY(cloud_of(moving, size, &moving_cloud));
        VXKI_TRY(vxki_match_clouds(fixed_cloud, moving_cloud, &network->opts, &link->match));
    }
done:
    return st;
}

/* Stretches the view's strongest beads along its own z. */
static vxk_status stretched_cloud(const vxki_view *view, double stretch, vxki_point *points,
                                  vxki_cloud *cloud)
{
    const int count = VXKI_MIN(view->bead_count, STRETCHED_BEADS);
    const vxki_point step = vxki_turned(&view->from_voxels, (vxki_point){{0, 0, 1}});
    for (int i = 0; i < count; i++) {
        const double slices = vxki_inner(view->beads[i], step) / vxki_inner(step, step);
        points[i] = vxki_minus(view->beads[i], vxki_times(step, (1 - stretch) * slices));
    }
    vxki_cloud_release(cloud);
    return vxki_cloud_make(points, count, cloud);
}

vxk_status vxki_find_stretch(const vxki_view *fixed, const vxki_view *moving, double *stretch)
{
    vxk_status st = VXK_OK;
    const vxk_match_opts rigid = {.model = VXK_VIEW_MODEL_RIGID};
    const int steps = (int)(log(MOST_STRETCH) / log(STRETCH_STEP));
    vxki_point points[2][STRETCHED_BEADS];
    vxki_cloud clouds[2] = {0};
    vxki_match match = {0};
    double least_residual = INFINITY;
    *stretch = 0;
    for (int step = -steps; step <= steps; step++) {
        const double factor = pow(STRETCH_STEP, step);
        VXKI_TRY(stretched_cloud(fixed, factor, points[0], &clouds[0]));
        VXKI_TRY(stretched_cloud(moving, factor, points[1], &clouds[1]));
        VXKI_TRY(vxki_match_clouds(&clouds[0], &clouds[1], &rigid, &match));
        if (step && !match.doubts && match.residual < least_residual) {
            least_residual = match.residual;
            *stretch = factor;
        }
        vxki_pairs_release(&match.pairs);
    }
done:
    vxki_pairs_release(&match.pairs);
    vxki_cloud_release(&clouds[0]);
    vxki_cloud_release(&clouds[1]);
    return st;
}
