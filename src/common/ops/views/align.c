/* The entry points of view alignment. */
#include "beads.h"
#include "common/stream/ends.h"
#include "network.h"

#include <stdio.h>

static const char CALLER[] = "vxk_align_views";
static const double DEFAULT_THRESHOLD = 5;
/* Beads that are this many times wider than the default sigma suits are sought again at their own
 * scale, since a filter that is too fine finds their flanks. If a view is not placed, any are, at
 * twice. */
static const double WIDE_SCALE = 1.5, MOST_SCALE = 4, SECOND_SCALE = 2;
static const double DETECTION_SHARE = 0.8; /* Of the progress. */

struct vxk_view_alignment {
    vxk_aligned_view *views;
    vxk_view_link *links;
    size_t view_count, link_count;
};

typedef struct job {
    vxk_context *ctx;
    vxk_align_views_opts opts;
    vxk_block_opts blocks;
    vxki_view_input *inputs;
    int count;
    int detecting;   /* The view. */
    double reported; /* A second try must not turn the progress back. */
} job;

static bool is_given(const double values[3])
{
    return values[0] != 0 || values[1] != 0 || values[2] != 0;
}

static vxk_status load_options(const vxk_align_views_opts *opts, job *j)
{
    vxk_status st;
    vxk_align_views_opts *o = &j->opts;
    VXKI_TRY(vxki_opts_load(o, sizeof *o, opts));
    VXKI_TRY(vxki_opts_load(&j->blocks, sizeof j->blocks, o->blocks));
    VXKI_REQUIRE(!j->blocks.plan_only, VXK_ERR_ARG, "%s: plan_only is not offered here", CALLER);
    VXKI_REQUIRE(isfinite(o->threshold) && o->threshold >= 0, VXK_ERR_ARG,
                 "%s: threshold is %g; use a finite value above 0, such as %g", CALLER,
                 o->threshold, DEFAULT_THRESHOLD);
    st = vxki_check_match_opts(
        CALLER, &(vxk_match_opts){.model = o->model, .search_distance = o->search_distance});
done:
    return st;
}

/* From a view's own world to the same with its true spacing. */
static vxk_transform calibration_of(const vxki_view_input *input)
{
    vxk_geometry calibrated = input->source.desc.geometry;
    if (!is_given(input->given.spacing))
        return vxk_transform_identity();
    vxk_transform to_voxels = vxk_geometry_to_transform(&calibrated);
    vxk_transform_invert(&to_voxels, &to_voxels); /* An image's geometry has an inverse. */
    /* The origin is a stage position in the old unit, if it is anything. */
    for (int a = 0; a < 3; a++)
        calibrated.origin[a] *= input->spacing[a] / calibrated.spacing[a];
    memcpy(calibrated.spacing, input->spacing, sizeof calibrated.spacing);
    const vxk_transform from_voxels = vxk_geometry_to_transform(&calibrated);
    return vxki_compose(&from_voxels, &to_voxels);
}

/* Reverses the view's own x about its middle, in its own world. */
static vxk_transform mirror_of(const vxk_image_desc *desc)
{
    const vxk_transform from_voxels = vxk_geometry_to_transform(&desc->geometry);
    vxk_transform to_voxels, reverse = vxk_transform_identity();
    vxk_transform_invert(&from_voxels, &to_voxels);
    reverse.m[0][0] = -1;
    reverse.m[0][3] = (double)desc->size[0] - 1;
    reverse = vxki_compose(&reverse, &to_voxels);
    return vxki_compose(&from_voxels, &reverse);
}

static vxk_status find_start_space(vxki_view_input *input, const vxki_view_input *first)
{
    vxk_status st = VXK_OK;
    input->to_start = calibration_of(input->given.start ? first : input);
    if (input->given.start) {
        vxk_transform to_first;
        VXKI_REQUIRE(vxk_transform_invert(input->given.start, &to_first) == VXK_OK, VXK_ERR_ARG,
                     "the start of %s is unusable: %s", input->given.name, vxk_last_error());
        input->to_start = vxki_compose(&input->to_start, &to_first);
    }
    if (input->given.mirrored && vxki_determinant(&input->to_start) > 0) {
        const vxk_transform mirror = mirror_of(&input->source.desc);
        input->to_start = vxki_compose(&input->to_start, &mirror);
    }
done:
    return st;
}

static vxk_status load_source(vxki_view_input *input)
{
    vxk_status st;
    vxk_source *source = &input->source;
    vxk_image *empty = NULL;
    VXKI_TRY(vxki_opts_load(source, sizeof *source, input->given.source));
    if (input->given.beads && !source->image) {
        VXKI_TRY(vxk_image_create(NULL, &source->desc, &empty));
        source->desc = vxk_image_describe(empty);
    } else {
        VXKI_TRY(vxki_source_load(CALLER, input->given.source, source));
    }
    source->struct_size = sizeof *source;
done:
    vxk_image_release(empty);
    return st;
}

static vxk_status load_view(const job *j, const vxk_bead_view *given, int index)
{
    vxk_status st;
    vxki_view_input *input = &j->inputs[index];
    const vxk_bead_view *view = &input->given;
    VXKI_TRY(vxki_opts_load(&input->given, sizeof input->given, given));
    snprintf(input->default_name, sizeof input->default_name, "view %d", index);
    if (!view->name)
        input->given.name = input->default_name;
    VXKI_REQUIRE(view->source, VXK_ERR_ARG, "%s: the source of %s is NULL", CALLER, view->name);
    VXKI_REQUIRE(view->beads || j->ctx, VXK_ERR_ARG, "%s: ctx is NULL, but %s brings no beads",
                 CALLER, view->name);
    VXKI_TRY(load_source(input));
    VXKI_REQUIRE(view->beads || input->source.desc.size[2] > 1, VXK_ERR_DATA,
                 "%s has one slice, but views must be stacks", view->name);
    for (int a = 0; a < 3; a++) {
        input->spacing[a] =
            is_given(view->spacing) ? view->spacing[a] : input->source.desc.geometry.spacing[a];
        VXKI_REQUIRE(isfinite(input->spacing[a]) && input->spacing[a] > 0, VXK_ERR_ARG,
                     "%s: the spacing of %s is %g along %c; give lengths above 0", CALLER,
                     view->name, input->spacing[a], "xyz"[a]);
    }
    st = find_start_space(input, j->inputs);
done:
    return st;
}

static vxk_status report(job *j, double fraction)
{
    j->reported = fmax(j->reported, fraction);
    return vxki_progress(j->opts.progress, j->opts.progress_user, j->reported);
}

static int report_detection(void *user, double fraction)
{
    job *j = user;
    return report(j, DETECTION_SHARE * (j->detecting + fraction) / j->count) != VXK_OK;
}

static vxk_status detect_beads(job *j, double scale, vxki_view *view)
{
    const vxki_view_input *input = view->input;
    vxki_bead_request request = {.source = &input->source,
                                 .blocks = &j->blocks,
                                 .threshold =
                                     j->opts.threshold > 0 ? j->opts.threshold : DEFAULT_THRESHOLD,
                                 .most = VXKI_MOST_BEADS};
    vxki_bead_sigma(input->spacing, request.sigma);
    for (int a = 0; a < 3; a++)
        request.sigma[a] = is_given(j->opts.sigma) ? j->opts.sigma[a] : scale * request.sigma[a];
    j->detecting = (int)(input - j->inputs);
    j->blocks.struct_size = sizeof j->blocks;
    j->blocks.progress = report_detection;
    j->blocks.progress_user = j;
    vxki_found_beads found = {0};
    const vxk_status st = vxki_find_beads(j->ctx, &request, &found);
    view->beads = found.points;
    view->bead_count = found.count;
    view->bead_scale = found.scale;
    if (st != VXK_OK && !strstr(vxk_last_error(), input->given.name))
        vxk_set_error("%s: %s", input->given.name, vxk_last_error());
    return st;
}

static vxk_status open_view(job *j, double scale, vxki_view *view)
{
    vxk_status st;
    const vxki_view_input *input = view->input;
    const vxk_transform to_world = vxk_geometry_to_transform(&input->source.desc.geometry);
    view->from_voxels = vxki_compose(&input->to_start, &to_world);
    view->voxel = cbrt(fabs(vxki_determinant(&view->from_voxels)));
    if (input->given.beads) {
        VXKI_TRY(vxki_load_points(input->given.name, input->given.beads, input->given.bead_count,
                                  &view->beads));
        view->bead_count = (int)VXKI_MIN(input->given.bead_count, VXKI_MOST_BEADS);
    } else {
        VXKI_TRY(detect_beads(j, scale, view));
    }
    for (int i = 0; i < view->bead_count; i++)
        view->beads[i] = vxki_mapped(&input->to_start, view->beads[i]);
done:
    return st;
}

static void release_network(vxki_network *network)
{
    for (int v = 0; v < network->view_count; v++) {
        free(network->views[v].beads);
        for (int size = 0; size < VXKI_CLOUD_SIZES; size++)
            vxki_cloud_release(&network->views[v].clouds[size]);
    }
    for (int l = 0; l < network->link_count; l++)
        vxki_pairs_release(&network->links[l].match.pairs);
    free(network->views);
    free(network->links);
}

/* Release the network either way. */
static vxk_status solve(job *j, double scale, vxki_network *network)
{
    vxk_status st;
    const int links = j->count * (j->count - 1) / 2;
    network->opts =
        (vxk_match_opts){.model = j->opts.model, .search_distance = j->opts.search_distance};
    VXKI_NEW(network->views, j->count);
    VXKI_NEW(network->links, links);
    network->view_count = j->count;
    for (int v = 0; v < j->count; v++) {
        network->views[v].input = &j->inputs[v];
        VXKI_TRY(open_view(j, scale, &network->views[v]));
    }
    for (int low = 0; low < j->count; low++)
        for (int high = low + 1; high < j->count; high++) {
            VXKI_TRY(
                report(j, DETECTION_SHARE + (1 - DETECTION_SHARE) * network->link_count / links));
            /* The smaller cloud is sought in the larger, so the order of the views hardly counts.
             */
            const bool swaps = network->views[high].bead_count < network->views[low].bead_count;
            vxki_link *link = &network->links[network->link_count++];
            *link = (vxki_link){.fixed = swaps ? high : low, .moving = swaps ? low : high};
            VXKI_TRY(vxki_match_link(network, link));
        }
    st = vxki_place_views(network);
done:
    return st;
}

typedef struct outcome {
    int unplaced;
    uint32_t doubts;
    double bead_scale; /* The mean over the views. */
} outcome;

static outcome outcome_of(const vxki_network *network)
{
    outcome sum = {0};
    for (int v = 0; v < network->view_count; v++) {
        const vxki_view *view = &network->views[v];
        sum.unplaced += !view->placed;
        sum.doubts |= view->doubts;
        sum.bead_scale += view->bead_scale / network->view_count;
    }
    return sum;
}

static bool detects_by_default(const job *j)
{
    bool detects = false;
    for (int v = 0; v < j->count; v++)
        detects = detects || !j->inputs[v].given.beads;
    return detects && !is_given(j->opts.sigma);
}

/* Solves in the first network, and perhaps at a larger scale in the second. */
static vxk_status solve_at_best_scale(job *j, vxki_network tries[2], vxki_network **best)
{
    /* These are no matter of scale, and fewer beads might only hide them. */
    const uint32_t lasting = VXK_VIEW_DOUBT_MIRRORED | VXK_VIEW_DOUBT_AMBIGUOUS |
                             VXK_VIEW_DOUBT_COPLANAR | VXK_VIEW_DOUBT_CONFLICT;
    vxk_status st;
    *best = &tries[0];
    VXKI_TRY(solve(j, 1, &tries[0]));
    const outcome first = outcome_of(&tries[0]);
    const bool are_wide = first.bead_scale > WIDE_SCALE;
    if (!detects_by_default(j) || !(are_wide || (first.unplaced && !(first.doubts & lasting))))
        goto done;
    const double scale = are_wide ? fmin(first.bead_scale, MOST_SCALE) : SECOND_SCALE;
    vxk_log(VXK_LOG_INFO, "trying again with %.2g times the sigma", scale);
    VXKI_TRY(solve(j, scale, &tries[1]));
    const outcome second = outcome_of(&tries[1]);
    if (second.unplaced < first.unplaced || (second.unplaced == first.unplaced && are_wide))
        *best = &tries[1];
done:
    return st;
}

static vxk_status describe_view(const vxki_view *view, const vxki_view *first,
                                vxk_aligned_view *described)
{
    *described = (vxk_aligned_view){.doubts = view->doubts,
                                    .placed = view->placed,
                                    .beads = view->bead_count,
                                    .transform = view->placed ? vxk_transform_identity()
                                                              : vxki_no_transform(),
                                    .uncertainty = view->placed ? view->uncertainty : NAN};
    if (!view->placed || view == first)
        return VXK_OK;
    const vxk_transform from_first = vxki_compose(&first->pose, &first->input->to_start);
    vxk_transform to_own = vxki_compose(&view->pose, &view->input->to_start);
    const vxk_status st = vxk_transform_invert(&to_own, &to_own);
    described->transform = vxki_compose(&to_own, &from_first);
    return st;
}

static vxk_status publish(const vxki_network *network, vxk_view_alignment *alignment)
{
    vxk_status st = VXK_OK;
    VXKI_NEW(alignment->views, network->view_count);
    VXKI_NEW(alignment->links, network->link_count);
    for (int v = 0; v < network->view_count; v++)
        VXKI_TRY(describe_view(&network->views[v], network->views,
                               &alignment->views[alignment->view_count++]));
    for (const vxki_link *link = network->links; link < network->links + network->link_count;
         link++)
        if (link->match.pairs.count)
            alignment->links[alignment->link_count++] = (vxk_view_link){
                .state = (int32_t)link->state,
                .views = {VXKI_MIN(link->fixed, link->moving), VXKI_MAX(link->fixed, link->moving)},
                .pairs = link->match.pairs.count,
                .residual = link->residual};
done:
    return st;
}

vxk_status vxk_align_views(vxk_context *ctx, const vxk_bead_view *views, size_t count,
                           const vxk_align_views_opts *opts, vxk_view_alignment **alignment)
{
    vxk_status st;
    job j = {.ctx = ctx, .count = (int)count};
    vxki_network tries[2] = {0}, *best;
    vxk_view_alignment *result = NULL;
    VXKI_REQUIRE(alignment, VXK_ERR_ARG, "%s: alignment is NULL", CALLER);
    *alignment = NULL;
    VXKI_REQUIRE(views && count >= 2 && count <= VXK_MAX_VIEWS, VXK_ERR_ARG,
                 "%s: there are %zu views; give from 2 to %d", CALLER, views ? count : 0,
                 VXK_MAX_VIEWS);
    VXKI_TRY(load_options(opts, &j));
    VXKI_NEW(j.inputs, count);
    for (int v = 0; v < j.count; v++) /* The caller's structs may be of another release. */
        VXKI_TRY(
            load_view(&j, (const void *)((const char *)views + (size_t)v * views->struct_size), v));

    VXKI_TRY(solve_at_best_scale(&j, tries, &best));
    VXKI_TRY(vxki_explain_doubts(best));
    VXKI_TRY(report(&j, 1));
    VXKI_NEW(result, 1);
    VXKI_TRY(publish(best, result));
    *alignment = result;
    result = NULL;
done:
    vxk_view_alignment_release(result);
    release_network(&tries[0]);
    release_network(&tries[1]);
    free(j.inputs);
    return st;
}

vxk_status vxk_view_alignment_view(const vxk_view_alignment *alignment, size_t index,
                                   vxk_aligned_view *view)
{
    if (!alignment || index >= alignment->view_count)
        return vxki_fail(VXK_ERR_ARG, "%s: there is no view at index %zu", __func__, index);
    return vxki_result_store(view, &alignment->views[index], sizeof *view);
}

size_t vxk_view_alignment_link_count(const vxk_view_alignment *alignment)
{
    return alignment ? alignment->link_count : 0;
}

vxk_status vxk_view_alignment_link(const vxk_view_alignment *alignment, size_t index,
                                   vxk_view_link *link)
{
    if (index >= vxk_view_alignment_link_count(alignment))
        return vxki_fail(VXK_ERR_ARG, "%s: there is no link at index %zu", __func__, index);
    return vxki_result_store(link, &alignment->links[index], sizeof *link);
}

void vxk_view_alignment_release(vxk_view_alignment *alignment)
{
    if (!alignment)
        return;
    free(alignment->views);
    free(alignment->links);
    free(alignment);
}
