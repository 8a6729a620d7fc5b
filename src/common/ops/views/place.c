/* Decides which links to believe, which views they place, and what is doubtful about each. */
#include "network.h"

/* In voxels: the most uncertainty, the most residual, and the most that a rigid model may add. */
static const double MOST_UNCERTAINTY = 0.5, MOST_RESIDUAL = 2.5, MOST_RIGID_MISFIT = 1;
/* Along a row of tiles errors add up, though no seam shows it. So a view may also be unsure by this
 * share of its distance from the first. */
static const double MOST_DRIFT = 0.002;
/* Three links close a triangle if the way round misses by under this many voxels. */
static const double CLOSING_VOXELS = 5;

static vxki_link *link_between(const vxki_network *network, int first, int second)
{
    const int low = VXKI_MIN(first, second), high = VXKI_MAX(first, second);
    return &network->links[low * (2 * network->view_count - low - 1) / 2 + high - low - 1];
}

/* The link's own transform, from the view `from` to its other one. */
static vxk_transform transform_from(const vxki_link *link, int from)
{
    vxk_transform transform = link->match.transform;
    if (from != link->fixed) /* A match is nearly rigid, so it has an inverse. */
        vxk_transform_invert(&transform, &transform);
    return transform;
}

/* Whether the way through some third view leads to the same place. */
static bool is_confirmed(const vxki_network *network, const vxki_link *link)
{
    for (int third = 0; third < network->view_count; third++) {
        if (third == link->fixed || third == link->moving)
            continue;
        const vxki_link *out = link_between(network, link->fixed, third);
        const vxki_link *back = link_between(network, third, link->moving);
        if (!vxki_link_is_used(out) || !vxki_link_is_used(back))
            continue;
        const vxk_transform first = transform_from(out, link->fixed),
                            second = transform_from(back, third);
        const vxk_transform round = vxki_compose(&second, &first);
        if (vxki_pairs_residual(&link->match.pairs, &round) <
            CLOSING_VOXELS * vxki_link_voxel(network, link))
            return true;
    }
    return false;
}

/* Gives first poses along a tree of the best links: confirmed ones, then those with most pairs. */
static vxk_status chain_poses(vxki_network *network)
{
    vxk_status st = VXK_OK;
    int *merits;
    VXKI_NEW(merits, network->link_count);
    for (int l = 0; l < network->link_count; l++) {
        const vxki_link *link = &network->links[l];
        if (vxki_link_is_used(link))
            merits[l] =
                link->match.pairs.count + (is_confirmed(network, link) ? VXKI_MOST_BEADS : 0);
    }
    for (int v = 0; v < network->view_count; v++)
        network->views[v].placed = v == 0;
    network->views->pose = vxk_transform_identity();
    for (;;) {
        const vxki_link *best = NULL;
        for (int l = 0, most = 0; l < network->link_count; l++) {
            const vxki_link *link = &network->links[l];
            if (merits[l] > most &&
                network->views[link->fixed].placed != network->views[link->moving].placed) {
                most = merits[l];
                best = link;
            }
        }
        if (!best)
            break;
        const int added = network->views[best->fixed].placed ? best->moving : best->fixed;
        const vxk_transform to_known = transform_from(best, added);
        network->views[added].pose =
            vxki_compose(&network->views[best->fixed + best->moving - added].pose, &to_known);
        network->views[added].placed = true;
    }
done:
    free(merits);
    return st;
}

/* The used link under most tension, if that is too much. */
static vxki_link *worst_link(const vxki_network *network)
{
    vxki_link *worst = NULL;
    double most = 1;
    for (vxki_link *link = network->links; link < network->links + network->link_count; link++)
        if (vxki_link_is_used(link) && vxki_link_tension(network, link) > most) {
            most = vxki_link_tension(network, link);
            worst = link;
        }
    return worst;
}

/* Marks the views that used links join to the first, but for the link `without`, and for those with
 * any of the `doubts`. */
static void reach(const vxki_network *network, const vxki_link *without, uint32_t doubts,
                  bool reached[VXK_MAX_VIEWS])
{
    int queue[VXK_MAX_VIEWS] = {0}, count = 1;
    memset(reached, 0, VXK_MAX_VIEWS * sizeof *reached);
    reached[0] = true;
    for (int next = 0; next < count; next++)
        for (int v = 1; v < network->view_count; v++) {
            const vxki_link *link = reached[v] ? NULL : link_between(network, queue[next], v);
            if (link && link != without && vxki_link_is_used(link) &&
                !(link->match.doubts & doubts)) {
                reached[v] = true;
                queue[count++] = v;
            }
        }
}

static void add_doubt(vxki_view *view, vxk_view_doubt doubt, int witness)
{
    if (!view->doubts)
        view->witness = witness;
    view->doubts |= doubt;
}

/* A dropped link was outvoted only if two separate ways join its views. Where one link carries them
 * all, that one could as well be the wrong one. */
static void doubt_conflicts(vxki_network *network)
{
    const vxki_link *end = network->links + network->link_count;
    for (const vxki_link *dropped = network->links; dropped < end; dropped++)
        for (const vxki_link *used = network->links;
             dropped->state == VXK_VIEW_LINK_DROPPED && used < end; used++) {
            bool reached[VXK_MAX_VIEWS];
            if (!vxki_link_is_used(used))
                continue;
            reach(network, used, 0, reached);
            if (reached[dropped->fixed] == reached[dropped->moving])
                continue;
            for (int v = 1; v < network->view_count; v++)
                if (network->views[v].placed && !reached[v])
                    add_doubt(&network->views[v], VXK_VIEW_DOUBT_CONFLICT, 0);
        }
}

static bool is_misfit(const vxki_network *network, const vxki_link *link)
{
    const double voxel = vxki_link_voxel(network, link), affine = link->match.affine_residual;
    return link->residual > MOST_RESIDUAL * voxel ||
           (network->opts.model == VXK_VIEW_MODEL_RIGID &&
            link->residual > hypot(affine, MOST_RIGID_MISFIT * voxel));
}

static void doubt_placed(vxki_network *network)
{
    /* A limit on the search rules out a mirror, and a rigid model any stretch. */
    const bool plane_suffices =
        network->opts.model == VXK_VIEW_MODEL_RIGID && network->opts.search_distance > 0;
    const vxki_point first =
        vxki_mapped(&network->views->pose, vxki_view_corner(network->views, 0, 0));
    bool is_solid[VXK_MAX_VIEWS];
    reach(network, NULL, plane_suffices ? 0 : VXK_VIEW_DOUBT_COPLANAR, is_solid);
    for (int v = 1; v < network->view_count; v++) {
        vxki_view *view = &network->views[v];
        if (!view->placed)
            continue;
        for (int other = 0; other < network->view_count; other++) {
            const vxki_link *link = other == v ? NULL : link_between(network, v, other);
            if (link && vxki_link_is_used(link) && is_misfit(network, link))
                add_doubt(view, VXK_VIEW_DOUBT_MISFIT, other);
        }
        const double distance =
            vxki_apart(first, vxki_mapped(&view->pose, vxki_view_corner(view, 0, 0)));
        if (!is_solid[v])
            add_doubt(view, VXK_VIEW_DOUBT_COPLANAR, 0);
        else if (!(view->uncertainty <=
                   fmax(MOST_UNCERTAINTY * view->voxel, MOST_DRIFT * distance)))
            add_doubt(view, VXK_VIEW_DOUBT_IMPRECISE, 0);
    }
    doubt_conflicts(network);
}

/* Gives the view the one reason that says most. */
static void doubt_unplaced(vxki_network *network, int v)
{
    static const vxk_view_doubt telling[] = {VXK_VIEW_DOUBT_MIRRORED, VXK_VIEW_DOUBT_AMBIGUOUS};
    vxki_view *view = &network->views[v];
    if (view->bead_count < VXKI_FEWEST_PAIRS || network->views->bead_count < VXKI_FEWEST_PAIRS)
        add_doubt(view, VXK_VIEW_DOUBT_FEW_POINTS, view->bead_count < VXKI_FEWEST_PAIRS ? v : 0);
    for (size_t k = 0; k < VXKI_COUNT(telling); k++)
        for (int other = 0; other < network->view_count && !view->doubts; other++)
            if (network->views[other].placed &&
                link_between(network, v, other)->match.doubts == telling[k])
                add_doubt(view, telling[k], other);
    for (int other = 1; other < network->view_count && !view->doubts; other++)
        if (other != v && link_between(network, v, other)->match.pairs.count)
            add_doubt(view, VXK_VIEW_DOUBT_DETACHED, other);
    if (!view->doubts)
        add_doubt(view, VXK_VIEW_DOUBT_NO_MATCH, 0);
}

vxk_status vxki_place_views(vxki_network *network)
{
    vxk_status st;
    for (vxki_link *worst = NULL;; worst->state = VXK_VIEW_LINK_DROPPED) {
        VXKI_TRY(chain_poses(network));
        for (vxki_link *link = network->links; link < network->links + network->link_count; link++)
            if (!network->views[link->fixed].placed || !network->views[link->moving].placed) {
                link->state = VXK_VIEW_LINK_DETACHED;
                link->residual = link->match.residual;
            }
        VXKI_TRY(vxki_adjust_poses(network));
        worst = worst_link(network);
        if (!worst)
            break;
    }
    doubt_placed(network);
    for (int v = 1; v < network->view_count; v++)
        if (!network->views[v].placed)
            doubt_unplaced(network, v);
done:
    return st;
}
