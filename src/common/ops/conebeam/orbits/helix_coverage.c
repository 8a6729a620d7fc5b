/* Which voxels a helix sees from every direction. */
#include "helix.h"

enum {
    TRIED_COLUMNS = 5, /* Along x and along z. */
    TRIED_DIRECTIONS = 90
};

/* Of the rows, at the top and at the bottom, and in radians at the path's ends: where the windows
 * are too near 0 to count. */
static const double ROW_MARGIN = 0.01, END_MARGIN = 0.02;

typedef struct span {
    double low, high;
} span;

/* Of the voxels' centres, along an axis of the world. */
static span volume_span(const vxki_cone *cone, int axis)
{
    const double *row = cone->to_world.m[axis];
    double half = 0;
    for (int a = 0; a < 3; a++)
        half += fabs(row[a]) * vxki_half_span(cone->size[a]);
    return (span){row[3] - half, row[3] + half};
}

/* Column `index` of a lattice over the volume, drawn into the field. */
static void tried_column(const vxki_helix *helix, const vxki_cone *cone, int index, double xz[2])
{
    for (int i = 0; i < 2; i++, index /= TRIED_COLUMNS) {
        const span s = volume_span(cone, 2 * i);
        xz[i] = s.low + (s.high - s.low) * (index % TRIED_COLUMNS) / (TRIED_COLUMNS - 1);
    }
    const double excess = fmax(hypot(xz[0], xz[1]) / helix->field, 1);
    xz[0] /= excess;
    xz[1] /= excess;
}

/* How the source at an angle along the path sees a column; as in back_helix.cl. */
typedef struct sighting {
    double fan, near, far;
} sighting;

static sighting sight(const vxki_helix *helix, const double xz[2], double angle)
{
    const double radius = helix->path.radius, bearing = helix->first_bearing + angle;
    if (radius == 0)
        return (sighting){.near = 1, .far = 1};
    const double across = xz[0] * cos(bearing) - xz[1] * sin(bearing);
    const double depth = radius - xz[0] * sin(bearing) - xz[1] * cos(bearing);
    const double length = hypot(across, depth), scale = helix->path.by_depth ? depth / length : 1;
    return (sighting){.fan = atan2(across, depth),
                      .near = scale * length,
                      .far = scale * (2 * radius * depth / length - length)};
}

static span seen_heights(const vxki_helix *helix, double angle, double distance)
{
    const helix_path *path = &helix->path;
    const double at = angle * path->samples_per_radian;
    const float *heights = &helix->heights[(int64_t)at];
    const double source = heights[0] + (at - floor(at)) * (heights[1] - heights[0]);
    const double margin = ROW_MARGIN * (path->high - path->low);
    return (span){source + (path->low + margin) * distance,
                  source + (path->high - margin) * distance};
}

bool vxki_helix_keeps_volume_in_view(const vxki_helix *helix, const vxki_cone *cone)
{
    const span wanted = volume_span(cone, 1);
    const double turns = ceil(helix->path.arc / (2 * VXKI_PI));
    const int64_t steps = TRIED_DIRECTIONS * (int64_t)turns;
    for (int column = 0; column < TRIED_COLUMNS * TRIED_COLUMNS; column++) {
        double xz[2];
        tried_column(helix, cone, column, xz);
        for (int64_t i = 0; i <= steps; i++) {
            const double angle = helix->path.arc * (double)i / (double)steps;
            const span seen = seen_heights(helix, angle, sight(helix, xz, angle).near);
            if (seen.low > wanted.low || seen.high < wanted.high)
                return false;
        }
    }
    return true;
}

static int by_low_end(const void *a, const void *b)
{
    const double first = ((const span *)a)->low, second = ((const span *)b)->low;
    return (first > second) - (first < second);
}

/* What the views along one line see of a column, from the bottom up. Returns how many they are. */
static size_t list_sightings(const vxki_helix *helix, const double xz[2], double start, span *seen)
{
    const sighting s = sight(helix, xz, start);
    size_t count = 0;
    for (int turn = -2; start + (turn - 1) * VXKI_PI < helix->path.arc;
         turn += helix->path.stride) {
        const bool is_opposite = turn % 2;
        const double angle = start + turn * VXKI_PI - (is_opposite ? 2 * s.fan : 0);
        if (angle > END_MARGIN && angle < helix->path.arc - END_MARGIN)
            seen[count++] = seen_heights(helix, angle, is_opposite ? s.far : s.near);
    }
    qsort(seen, count, sizeof *seen, by_low_end);
    return count;
}

typedef struct coverage {
    span ends;             /* Between which no line is missed for want of a longer path. */
    double nearest_missed; /* The least radius at which a line passes between two turns. */
} coverage;

static void cover_line(coverage *c, span wanted, double radius, const span *seen, size_t count)
{
    double top = count ? seen[0].high : -INFINITY;
    for (size_t i = 1; i < count; i++) {
        if (seen[i].low > top && seen[i].low > wanted.low && top < wanted.high)
            c->nearest_missed = fmin(c->nearest_missed, radius);
        top = fmax(top, seen[i].high);
    }
    c->ends.low = fmax(c->ends.low, count ? seen[0].low : INFINITY);
    c->ends.high = fmin(c->ends.high, top);
}

static void warn_of_pitch(const vxki_helix *helix, double radius)
{
    const helix_path *path = &helix->path;
    const double travel = seen_heights(helix, path->arc, 0).low - seen_heights(helix, 0, 0).low;
    const double feed = fabs(travel) * 2 * VXKI_PI / path->arc;
    const double rows = (double)(path->high - path->low) * (path->radius > 0 ? path->radius : 1);
    vxk_log(VXK_LOG_WARNINGS,
            "the helix has too high a pitch for FDK%s: it advances %.4g mm in a turn, and the rows "
            "cover %.4g mm at the axis; voxels %.3g mm or more from the axis are not seen from "
            "every direction, and come out wrong",
            path->stride == 1 ? "" : " with a displaced detector", feed, rows, radius);
}

vxk_status vxki_warn_of_helix_gaps(const vxki_helix *helix, const vxki_cone *cone)
{
    vxk_status st = VXK_OK;
    const span wanted = volume_span(cone, 1);
    coverage c = {.ends = {-INFINITY, INFINITY}, .nearest_missed = INFINITY};
    span *seen = NULL;
    VXKI_NEW(seen, (int64_t)(helix->path.arc / VXKI_PI) + 4);
    for (int column = 0; column < TRIED_COLUMNS * TRIED_COLUMNS; column++) {
        double xz[2];
        tried_column(helix, cone, column, xz);
        for (int i = 0; i < TRIED_DIRECTIONS; i++) {
            const size_t count =
                list_sightings(helix, xz, 2 * VXKI_PI * i / TRIED_DIRECTIONS, seen);
            cover_line(&c, wanted, hypot(xz[0], xz[1]), seen, count);
        }
    }
    if (isfinite(c.nearest_missed))
        warn_of_pitch(helix, c.nearest_missed);
    else if (c.ends.low > c.ends.high)
        vxk_log(VXK_LOG_WARNINGS,
                "the helix spans %.1f degrees, too few to see any slice from every direction; "
                "expect artefacts, or use SART",
                helix->path.arc * (180 / VXKI_PI));
    else if (wanted.low < c.ends.low || wanted.high > c.ends.high)
        vxk_log(VXK_LOG_WARNINGS,
                "the helix sees y from %.4g to %.4g mm from every direction, but the volume spans "
                "%.4g to %.4g; its voxels beyond come out too low",
                c.ends.low, c.ends.high, wanted.low, wanted.high);
done:
    free(seen);
    return st;
}
