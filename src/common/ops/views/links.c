/* Matches the beads of two views. */
#include "network.h"

/* The steps along z that are tried for a view that matches nothing, as factors on its own. A match
 * survives an error of about half of the first step. The second then sharpens the estimate. */
static const double STRETCH_STEP = 1.2, FINE_STRETCH_STEP = 1.01, MOST_STRETCH = 16;
/* The step shows only between views whose z axes are not parallel: the cosine is under this. */
static const double MOST_ALIGNMENT = 0.97;

enum {
    STRETCHED_BEADS = 300 /* The strongest are enough to tell. */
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
        VXKI_TRY(vxki_match_clouds(fixed_cloud, moving_cloud, &network->opts, /*tries_mirror=*/true,
                                   &link->match));
    }
done:
    return st;
}

static vxki_point own_z(const vxki_view *view)
{
    const vxki_point step = vxki_turned(&view->from_voxels, (vxki_point){{0, 0, 1}});
    return vxki_times(step, 1 / vxki_norm(step));
}

static vxki_point stretched_bead(const vxki_view *view, int bead, double stretch)
{
    const vxki_point z = own_z(view), at = view->beads[bead];
    return vxki_minus(at, vxki_times(z, (1 - stretch) * vxki_inner(at, z)));
}

static vxk_status stretched_cloud(const vxki_view *view, double stretch, vxki_point *points,
                                  vxki_cloud *cloud)
{
    const int count = VXKI_MIN(view->bead_count, STRETCHED_BEADS);
    for (int i = 0; i < count; i++)
        points[i] = stretched_bead(view, i, stretch);
    vxki_cloud_release(cloud);
    return vxki_cloud_make(points, count, cloud);
}

/* The stretch near `rough` under which the pairs are most nearly rigid. */
static double sharpen_stretch(const vxki_view *fixed, const vxki_view *moving,
                              const vxki_pairs *pairs, double rough)
{
    const int steps = (int)(2 * log(STRETCH_STEP) / log(FINE_STRETCH_STEP));
    double best = rough, least = INFINITY;
    for (int step = -steps; step <= steps; step++) {
        const double stretch = rough * pow(FINE_STRETCH_STEP, step);
        vxk_transform rigid;
        for (int i = 0; i < pairs->count; i++) {
            pairs->fixed[i] = stretched_bead(fixed, pairs->indices[i].fixed, stretch);
            pairs->moving[i] = stretched_bead(moving, pairs->indices[i].moving, stretch);
        }
        if (vxki_fit_rigid(pairs, false, &rigid) && vxki_pairs_residual(pairs, &rigid) < least) {
            least = vxki_pairs_residual(pairs, &rigid);
            best = stretch;
        }
    }
    return best;
}

vxk_status vxki_find_stretch(const vxki_view *fixed, const vxki_view *moving, double *stretch)
{
    vxk_status st = VXK_OK;
    const vxk_match_opts defaults = {0};
    const int steps = (int)(log(MOST_STRETCH) / log(STRETCH_STEP));
    vxki_point points[2][STRETCHED_BEADS];
    vxki_cloud clouds[2] = {0};
    vxki_match match = {0};
    *stretch = 0;
    /* Longer steps come first, since a file without calibration has too short a one. */
    for (int k = 1; k <= 2 * steps && !match.pairs.count; k++) {
        const double rough = pow(STRETCH_STEP, k <= steps ? k : steps - k);
        VXKI_TRY(stretched_cloud(fixed, rough, points[0], &clouds[0]));
        VXKI_TRY(stretched_cloud(moving, rough, points[1], &clouds[1]));
        VXKI_TRY(
            vxki_match_clouds(&clouds[0], &clouds[1], &defaults, /*tries_mirror=*/false, &match));
        if (match.doubts)
            continue;
        const double alignment =
            vxki_inner(vxki_turned(&match.transform, own_z(fixed)), own_z(moving));
        const double sharp = sharpen_stretch(fixed, moving, &match.pairs, rough);
        if (fabs(alignment) < MOST_ALIGNMENT && fabs(log(sharp)) > log(STRETCH_STEP) / 2)
            *stretch = sharp;
    }
done:
    vxki_pairs_release(&match.pairs);
    vxki_cloud_release(&clouds[0]);
    vxki_cloud_release(&clouds[1]);
    return st;
}
