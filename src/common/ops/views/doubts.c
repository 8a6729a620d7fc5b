/* Says what is doubtful about each view, and what may help. */
#include "network.h"

/* Voxels of two views that differ by more than this suggest a wrong unit. */
static const double ODD_VOXEL_RATIO = 5;

enum {
    MOST_STRETCH_SEARCHES = 2 /* Each costs about thirty matches. */
};

static const char *name_of(const vxki_view *view)
{
    return view->input->given.name;
}

static bool lacks_calibration(const vxki_view *view)
{
    const double *spacing = view->input->spacing;
    return spacing[0] == 1 && spacing[1] == 1 && spacing[2] == 1;
}

static void explain_no_match(const vxki_network *network, const vxki_view *view)
{
    const vxki_view *first = network->views;
    const char *advice = "check that the views overlap, and that sigma suits their beads";
    if (fmax(view->voxel / first->voxel, first->voxel / view->voxel) > ODD_VOXEL_RATIO)
        advice = "its voxel size is far from the first view's, so check their calibration";
    else if (lacks_calibration(view) || lacks_calibration(first))
        advice = "a voxel size of 1 x 1 x 1 suggests that calibration is missing; if so, give the "
                 "spacing";
    else if (network->opts.search_distance > 0)
        advice = "check that the views overlap, and lie within the search_distance of their start";
    vxk_log(VXK_LOG_WARNINGS,
            "%s is not placed: its %d beads match those of no other view better than chance; %s",
            name_of(view), view->bead_count, advice);
}

static void explain_unplaced(const vxki_network *network, const vxki_view *view)
{
    const vxki_view *witness = &network->views[view->witness];
    const char *name = name_of(view), *other = name_of(witness);
    if (view->doubts & VXK_VIEW_DOUBT_FEW_POINTS)
        vxk_log(VXK_LOG_WARNINGS,
                "%s is not placed: %s has %d beads, and a match takes at least %d; check the "
                "channel, and that sigma and threshold suit the beads",
                name, witness == view ? "it" : other, witness->bead_count, VXKI_FEWEST_PAIRS);
    if (view->doubts & VXK_VIEW_DOUBT_MIRRORED)
        vxk_log(VXK_LOG_WARNINGS,
                "%s is not placed: its beads match those of %s only in a mirror; declare as "
                "mirrored just the views from an opposed camera, or with their slices reversed",
                name, other);
    if (view->doubts & VXK_VIEW_DOUBT_AMBIGUOUS)
        vxk_log(VXK_LOG_WARNINGS,
                "%s is not placed: its beads match those of %s in several ways, as a regular "
                "lattice would; give a start, and a search_distance under half the pattern's step",
                name, other);
    if (view->doubts & VXK_VIEW_DOUBT_DETACHED)
        vxk_log(VXK_LOG_WARNINGS,
                "%s is not placed: it matches %s, but no chain of links leads from them to the "
                "first view, %s; if that view is at fault, put another first",
                name, other, name_of(network->views));
    if (view->doubts & VXK_VIEW_DOUBT_CALIBRATION)
        vxk_log(VXK_LOG_WARNINGS,
                "%s is not placed: its calibration is missing or wrong, since it matches %s only "
                "with a step along z of about %.2g pixels, not %.2g; give the true spacing",
                name, other, view->stretch * view->input->spacing[2] / view->input->spacing[0],
                view->input->spacing[2] / view->input->spacing[0]);
    if (view->doubts & VXK_VIEW_DOUBT_NO_MATCH)
        explain_no_match(network, view);
}

static void explain_placed(const vxki_network *network, const vxki_view *view)
{
    const char *name = name_of(view);
    const bool is_rigid = network->opts.model == VXK_VIEW_MODEL_RIGID;
    if (view->doubts & VXK_VIEW_DOUBT_COPLANAR)
        vxk_log(VXK_LOG_WARNINGS,
                "%s is doubtful: the beads that place it are coplanar, so they show neither a "
                "stretch across their plane nor a mirror; a rigid model with a start and a "
                "search_distance needs neither",
                name);
    if (view->doubts & VXK_VIEW_DOUBT_CONFLICT)
        vxk_log(VXK_LOG_WARNINGS,
                "%s is doubtful: a link that disagreed was dropped, but one of those that place it "
                "could as well be the wrong one",
                name);
    if (view->doubts & VXK_VIEW_DOUBT_MISFIT)
        vxk_log(VXK_LOG_WARNINGS, "%s is doubtful: its beads stay far from those of %s; %s", name,
                name_of(&network->views[view->witness]),
                is_rigid ? "check the calibration, or use the affine model"
                         : "the views may be bent, or the specimen may have moved");
    if (view->doubts & VXK_VIEW_DOUBT_IMPRECISE)
        vxk_log(VXK_LOG_WARNINGS,
                "%s is doubtful: its place is known only to about %.2g pixels, since its links "
                "disagree or have too few beads in too narrow an overlap%s",
                name, view->uncertainty / view->input->spacing[0],
                is_rigid ? "" : "; the rigid model needs fewer");
}

vxk_status vxki_explain_doubts(vxki_network *network)
{
    vxk_status st = VXK_OK;
    int searches = 0;
    double stretch = 0;
    for (vxki_view *view = network->views; view < network->views + network->view_count; view++) {
        /* Views that are turned by half a circle match with any step, and so lie detached. */
        const bool may_be_stretched =
            view->doubts & (VXK_VIEW_DOUBT_NO_MATCH | VXK_VIEW_DOUBT_DETACHED);
        if (may_be_stretched && (stretch > 0 || searches++ < MOST_STRETCH_SEARCHES))
            VXKI_TRY(vxki_find_stretch(network->views, view, &view->stretch));
        if (view->stretch > 0) {
            stretch = view->stretch;
            view->doubts = VXK_VIEW_DOUBT_CALIBRATION;
            view->witness = 0;
        }
        (view->placed ? explain_placed : explain_unplaced)(network, view);
    }
done:
    return st;
}
