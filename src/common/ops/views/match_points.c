/* The entry point of point matching. */
#include "match.h"

enum {
    MOST_POINTS = 1 << 20
};
/* Squares of areas must stay finite. */
static const double MOST_COORDINATE = 1e30;

vxk_status vxki_check_match_opts(const char *caller, const vxk_match_opts *opts)
{
    vxk_status st = VXK_OK;
    VXKI_REQUIRE((unsigned)opts->model <= VXK_VIEW_MODEL_RIGID, VXK_ERR_ARG,
                 "%s: model is %d, which is not a vxk_view_model", caller, opts->model);
    VXKI_REQUIRE(opts->search_distance >= 0, VXK_ERR_ARG,
                 "%s: search_distance is %g; give a length above 0", caller, opts->search_distance);
    VXKI_REQUIRE(!opts->reserved, VXK_ERR_ARG, "%s: reserved must be 0", caller);
done:
    return st;
}

vxk_status vxki_load_points(const char *name, const double *given, size_t count,
                            vxki_point **points)
{
    vxk_status st = VXK_OK;
    VXKI_REQUIRE(given || !count, VXK_ERR_ARG, "the points of %s are NULL", name);
    VXKI_REQUIRE(count <= MOST_POINTS, VXK_ERR_ARG, "%s has %zu points; give at most %d", name,
                 count, MOST_POINTS);
    VXKI_NEW(*points, count);
    for (size_t i = 0; i < 3 * count; i++) {
        VXKI_REQUIRE(fabs(given[i]) <= MOST_COORDINATE, VXK_ERR_DATA,
                     "the point at index %zu of %s has the coordinate %g", i / 3, name, given[i]);
        (*points)[i / 3].at[i % 3] = given[i];
    }
done:
    return st;
}

static void warn_of(uint32_t doubts, size_t fixed_count, size_t moving_count)
{
    if (doubts & VXK_VIEW_DOUBT_FEW_POINTS)
        vxk_log(VXK_LOG_WARNINGS, "the clouds have %zu and %zu points, but a match takes %d each",
                fixed_count, moving_count, VXKI_FEWEST_PAIRS);
    if (doubts & VXK_VIEW_DOUBT_NO_MATCH)
        vxk_log(VXK_LOG_WARNINGS, "the points match no better than unrelated ones; check that the "
                                  "clouds overlap, and have one unit along all axes");
    if (doubts & VXK_VIEW_DOUBT_AMBIGUOUS)
        vxk_log(VXK_LOG_WARNINGS, "the points match in several ways, as those of a regular lattice "
                                  "do; if they lie near their partners, give a search_distance");
    if (doubts & VXK_VIEW_DOUBT_MIRRORED)
        vxk_log(VXK_LOG_WARNINGS,
                "the points match only with the other handedness; check the option mirrored");
    if (doubts & VXK_VIEW_DOUBT_COPLANAR)
        vxk_log(VXK_LOG_WARNINGS, "the matched points are coplanar, so they show neither a stretch "
                                  "across their plane nor a mirror");
}

vxk_status vxk_match_points(const double *fixed_points, size_t fixed_count,
                            const double *moving_points, size_t moving_count,
                            const vxk_match_opts *opts, int64_t *partners, vxk_match_result *result)
{
    vxk_status st;
    vxk_match_opts o;
    vxki_point *points[2] = {NULL, NULL};
    vxki_cloud fixed = {0}, moving = {0};
    vxki_match match = {0};
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(vxki_check_match_opts(__func__, &o));
    VXKI_TRY(vxki_load_points("the fixed cloud", fixed_points, fixed_count, &points[0]));
    VXKI_TRY(vxki_load_points("the moving cloud", moving_points, moving_count, &points[1]));
    VXKI_TRY(vxki_cloud_make(points[0], (int)fixed_count, &fixed));
    VXKI_TRY(vxki_cloud_make(points[1], (int)moving_count, &moving));
    VXKI_TRY(vxki_match_clouds(&fixed, &moving, &o, /*tries_mirror=*/true, &match));

    const vxk_match_result found = {.doubts = match.doubts,
                                    .transform = match.transform,
                                    .pairs = match.pairs.count,
                                    .residual = match.residual};
    VXKI_TRY(vxki_result_store(result, &found, sizeof found));
    for (size_t f = 0; partners && f < fixed_count; f++)
        partners[f] = -1;
    for (int i = 0; partners && i < match.pairs.count; i++)
        partners[match.pairs.indices[i].fixed] = match.pairs.indices[i].moving;
    warn_of(match.doubts, fixed_count, moving_count);
done:
    vxki_pairs_release(&match.pairs);
    vxki_cloud_release(&moving);
    vxki_cloud_release(&fixed);
    free(points[1]);
    free(points[0]);
    return st;
}
