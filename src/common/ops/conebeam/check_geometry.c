/* Warnings of a scan, a detector and a volume that cannot belong together. */
#include "checks.h"

enum {
    TRIED_VIEWS = 24,
    TRIED_POINTS = 9,  /* Along each axis of the volume. */
    FEWEST_ANGLES = 12 /* Fewer may well be a small part of an orbit. */
};

/* Voxels and pixels that differ by this factor are in different units. */
static const double UNIT_MISMATCH = 64;
/* From half a turn to a whole one, in radians and with some slack. */
static const double LEAST_RADIANS = 2.8, MOST_RADIANS = 6.5;
/* Shares of the detector's side: its very edge, and what is far from its middle. */
static const double EDGE_SHARE = 0.01, OUTER_SHARE = 0.25;
/* Less travel than this share of the detector's height, or than these rows, is a wobble, which
 * leaves most voxels in every view. */
static const double HELIX_SHARE = 0.1, WOBBLE_ROWS = 4;
/* A displaced detector sees the rim of the volume in half of the views. */
static const double SEEING_VIEWS = 0.4;
static const double LEAST_SEEN_SHARE = 0.03; /* Of the volume. */

/* A virtual detector lies at the isocentre, give or take a calibration. */
static const double LEAST_MAGNIFICATION = 0.95;

typedef struct pixel {
    double row, column;
} pixel;

static pixel pixel_at(const vxki_cone *cone, double u, double v)
{
    const double *centre = cone->detector.centre, *down = cone->detector.next_row,
                 *on = cone->detector.next_column;
    const double x = u - centre[0], y = v - centre[1], area = down[0] * on[1] - down[1] * on[0];
    return (pixel){.row = (x * on[1] - y * on[0]) / area + vxki_half_span(cone->pixels[0]),
                   .column = (down[0] * y - down[1] * x) / area + vxki_half_span(cone->pixels[1])};
}

static pixel shadow_of(const vxki_cone *cone, double matrix[3][4], const double point[3])
{
    double h[3];
    for (int r = 0; r < 3; r++)
        h[r] = vxki_dot(matrix[r], point) + matrix[r][3];
    return pixel_at(cone, h[0] / h[2], h[1] / h[2]);
}

static double share_along(double index, int64_t count)
{
    return count > 1 ? index / (double)(count - 1) : 0.5;
}

double vxki_axis_place(const vxki_cone *cone)
{
    double matrix[3][4];
    vxk_scan_view_matrix(cone->scan->views, matrix);
    return share_along(shadow_of(cone, matrix, (double[3]){0}).column, cone->pixels[1]);
}

/* The length at the isocentre of a step on the detector. */
static double pitch_at_isocentre(const vxki_cone *cone, const double step[2])
{
    const vxk_scan_view *view = cone->scan->views;
    const double pitch = hypot(step[0], step[1]);
    return view->sdd != 0 ? pitch * view->sid / view->sdd : pitch;
}

static double row_pitch(const vxki_cone *cone)
{
    return pitch_at_isocentre(cone, cone->detector.next_row);
}

static double column_pitch(const vxki_cone *cone)
{
    return pitch_at_isocentre(cone, cone->detector.next_column);
}

static bool warn_of_radians(const vxk_scan *scan)
{
    double least = 0, most = 0;
    for (int64_t i = 0; i < scan->count && most - least <= MOST_RADIANS; i++) {
        const double turn =
            remainder(scan->views[i].gantry_angle - scan->views[0].gantry_angle, 360);
        least = fmin(least, turn);
        most = fmax(most, turn);
    }
    const double span = most - least;
    if (scan->count < FEWEST_ANGLES || span < LEAST_RADIANS || span > MOST_RADIANS)
        return false;
    vxk_log(VXK_LOG_WARNINGS,
            "the %" PRId64 " views span only %.3g degrees, as if their angles were in radians; "
            "give them in degrees",
            scan->count, span);
    return true;
}

static bool warn_of_distances(const vxk_scan *scan)
{
    const vxk_scan_view *view = scan->views;
    if (view->sdd == 0 || view->sdd / view->sid > LEAST_MAGNIFICATION)
        return false;
    vxk_log(VXK_LOG_WARNINGS,
            "the detector is %g mm from the source, and so in front of the isocentre at %g mm; "
            "the two distances may be swapped, or in different units",
            fabs(view->sdd), fabs(view->sid));
    return true;
}

static bool warn_of_units(const vxki_cone *cone)
{
    double voxel = INFINITY;
    for (int a = 0; a < 3; a++) {
        const double(*m)[4] = cone->to_world.m;
        if (cone->size[a] > 1)
            voxel = fmin(voxel, hypot(hypot(m[0][a], m[1][a]), m[2][a]));
    }
    const double ratio = voxel / column_pitch(cone);
    if (isinf(voxel) || cone->pixels[1] == 1 ||
        (ratio < UNIT_MISMATCH && ratio > 1 / UNIT_MISMATCH))
        return false;
    vxk_log(VXK_LOG_WARNINGS,
            "a voxel is %.0f times %s than a detector pixel at the isocentre; check that the "
            "volume's spacing, the pixel pitch and the distances share one unit, millimetres",
            fmax(ratio, 1 / ratio), ratio > 1 ? "larger" : "smaller");
    return true;
}

static bool is_outer(double place, double share)
{
    return place < share || place > 1 - share;
}

/* A file without a geometry has its origin in a corner. An offset that brings the central ray to
 * the middle shows that this was allowed for. */
static bool warn_of_corner(const vxki_cone *cone, const vxk_image_desc *stack, vxki_cone_use use)
{
    const vxk_scan_view *view = cone->scan->views;
    const double *origin = stack->geometry.origin, axis = vxki_axis_place(cone);
    const pixel central = pixel_at(cone, view->source_offset[0] - view->detector_offset[0],
                                   view->source_offset[1] - view->detector_offset[1]);
    const bool rows_tell = view->sdd != 0 && cone->pixels[0] > 2;
    const double place = rows_tell ? share_along(central.row, cone->pixels[0]) : axis;
    if (origin[0] == 0 && origin[1] == 0 &&
        (is_outer(place, OUTER_SHARE) || is_outer(axis, EDGE_SHARE))) {
        vxk_log(VXK_LOG_WARNINGS,
                "the origin of the projections is 0, which puts the central ray towards their "
                "corner, at column %.1f of %" PRId64 " and row %.1f of %" PRId64
                "; centre them (--centre, --pixel or Grid.centred) unless that is meant",
                central.column, cone->pixels[1], central.row, cone->pixels[0]);
        return true;
    }
    if (use == VXKI_USE_PROJECTOR || !is_outer(axis, EDGE_SHARE))
        return false;
    vxk_log(VXK_LOG_WARNINGS,
            "the rotation axis falls at column %.1f of %" PRId64 ", at or past the detector's "
            "edge; check the origin of the projections and the detector offset",
            axis * (double)(cone->pixels[1] - 1), cone->pixels[1]);
    return true;
}

/* How far the source, or the detector's middle, moves along the rotation axis. */
static double axial_travel(const vxki_cone *cone)
{
    double low[2] = {INFINITY, INFINITY}, high[2] = {-INFINITY, -INFINITY};
    const int64_t count = cone->scan->count, step = vxki_ceil_div(count, 4 * TRIED_VIEWS);
    for (int64_t i = 0; i < count; i += step) {
        const vxk_scan_view *view = &cone->scan->views[i];
        const vxk_transform frame = vxki_view_frame(view);
        const vxki_ray ray =
            vxki_view_ray(view, &frame, cone->detector.centre[0], cone->detector.centre[1]);
        const double to_axis = view->sdd != 0 ? view->sid : 0;
        const double heights[2] = {ray.point[1], ray.point[1] + to_axis * ray.direction[1]};
        for (int h = 0; h < 2; h++) {
            low[h] = fmin(low[h], heights[h]);
            high[h] = fmax(high[h], heights[h]);
        }
    }
    return fmax(high[0] - low[0], high[1] - low[1]);
}

double vxki_rows_travelled(const vxki_cone *cone)
{
    const double rows = axial_travel(cone) / row_pitch(cone);
    const double height = (double)cone->pixels[0];
    return rows > fmax(HELIX_SHARE * height, fmin(WOBBLE_ROWS, height / 2)) ? rows : 0;
}

static void tried_matrices(const vxki_cone *cone, double matrices[TRIED_VIEWS][3][4])
{
    for (int64_t i = 0; i < TRIED_VIEWS; i++)
        vxk_scan_view_matrix(&cone->scan->views[i * cone->scan->count / TRIED_VIEWS], matrices[i]);
}

/* Point `index` of a lattice of `side`^3 points that spans the volume. */
static void lattice_point(const vxki_cone *cone, int index, int side, double point[3])
{
    for (int a = 0; a < 3; a++, index /= side)
        point[a] = ((double)(index % side) / (side - 1) - 0.5) * (double)(cone->size[a] - 1);
    vxk_transform_point(&cone->to_world, point, point);
}

/* Whether the box of pixels from `low` to `high` meets the detector. */
static bool meets_detector(const vxki_cone *cone, pixel low, pixel high)
{
    return high.row > -1 && low.row < (double)cone->pixels[0] && high.column > -1 &&
           low.column < (double)cone->pixels[1];
}

/* Whether any of the volume falls on the detector in any of the tried views. */
static bool casts_a_shadow(const vxki_cone *cone)
{
    double matrices[TRIED_VIEWS][3][4], corner[3];
    tried_matrices(cone, matrices);
    for (int view = 0; view < TRIED_VIEWS; view++) {
        pixel low = {INFINITY, INFINITY}, high = {-INFINITY, -INFINITY};
        for (int i = 0; i < 8; i++) {
            lattice_point(cone, i, 2, corner);
            const pixel p = shadow_of(cone, matrices[view], corner);
            low = (pixel){fmin(low.row, p.row), fmin(low.column, p.column)};
            high = (pixel){fmax(high.row, p.row), fmax(high.column, p.column)};
        }
        if (meets_detector(cone, low, high))
            return true;
    }
    return false;
}

/* Whether some of the volume is seen from all round. Starts in the middle slice, to end soon. */
static bool is_seen_all_round(const vxki_cone *cone)
{
    const int total = TRIED_POINTS * TRIED_POINTS * TRIED_POINTS;
    double matrices[TRIED_VIEWS][3][4], point[3];
    tried_matrices(cone, matrices);
    int seen = 0;
    for (int i = 0; i < total && seen <= LEAST_SEEN_SHARE * total; i++) {
        lattice_point(cone, (i + total / 2) % total, TRIED_POINTS, point);
        int views = 0;
        for (int view = 0; view < TRIED_VIEWS; view++) {
            const pixel p = shadow_of(cone, matrices[view], point);
            views += meets_detector(cone, p, p);
        }
        seen += views > SEEING_VIEWS * TRIED_VIEWS;
    }
    return seen > LEAST_SEEN_SHARE * total;
}

static bool warn_of_unseen_volume(const vxki_cone *cone, bool needs_all_round)
{
    if (needs_all_round ? is_seen_all_round(cone) : casts_a_shadow(cone))
        return false;
    const double(*m)[4] = cone->to_world.m;
    vxk_log(VXK_LOG_WARNINGS,
            "the volume lies outside the field of view, all or nearly all of it: its middle is at "
            "(%.4g, %.4g, %.4g) mm, and the detector sees %.4g x %.4g mm at the isocentre; check "
            "the origins and the spacings",
            m[0][3], m[1][3], m[2][3], (double)cone->pixels[1] * column_pitch(cone),
            (double)cone->pixels[0] * row_pitch(cone));
    return true;
}

bool vxki_warn_of_geometry(const vxki_cone *cone, const vxk_image_desc *stack, vxki_cone_use use)
{
    if (warn_of_radians(cone->scan) || warn_of_distances(cone->scan) ||
        warn_of_corner(cone, stack, use) || warn_of_units(cone))
        return true;
    return warn_of_unseen_volume(cone, use != VXKI_USE_PROJECTOR && vxki_rows_travelled(cone) == 0);
}
