/* What FDK multiplies each pixel by: the view's share of the orbit, the ray's obliquity, and its
 * share among the views that measure the same line. */
#include "fdk.h"

static const double SAME_ANGLE = 1e-9; /* In radians. */
/* An orbit is open if one gap is over this, and over twice any other. */
static const double OPEN_DEGREES = 20;
static const double WIDE_GAP_DEGREES = 31; /* Just lets twelve even views pass. */
/* Of the fan: how much wider one side of a displaced detector is, and the least on the other. */
static const double DISPLACED_SHARE = 0.1, LEAST_OVERLAP = 1e-4;
/* Of the source's greatest distance from the axis to its least. Densities are then 0.5% off. */
static const double ECCENTRIC_RATIO = 1.15;
/* In a short scan the narrow side fades over this share of its width, or these pixels if more. */
static const double FEATHER_SHARE = 0.2, FEATHER_PIXELS = 16;
/* A row that crosses the fan by less than this share of what a column does runs along the axis. */
static const float LEAST_ROW_SLOPE = 1e-3F;
/* So that a place in a filtered view fits 31 bits. */
static const int64_t MOST_FILTERED_COLUMNS = 65000;

/* Where the source stands for one view. */
typedef struct stop {
    double angle;
    double share; /* Of the orbit, in radians. */
    int64_t view;
} stop;

typedef struct orbit {
    stop *stops;
    int64_t count;
    double period;            /* After which the rays repeat: a whole turn, or half of one. */
    double widest_gap, start; /* `start` is the angle after that gap. */
    bool open;
} orbit;

/* The fan angles that every view covers, and the largest that any does. */
typedef struct fan_span {
    double low, high, widest;
} fan_span;

static double degrees(double radians)
{
    return radians * (180 / VXKI_PI);
}

static double wrapped(double angle, double period)
{
    angle -= period * floor(angle / period);
    return period - angle < SAME_ANGLE ? 0 : angle;
}

/* The weights of a view that has one radian of the orbit. Returns the angle of its source. */
static double weigh_view(const vxki_cone *cone, const vxk_scan_view *view, cone_weights *weights)
{
    const vxk_transform frame = vxki_view_frame(view);
    const double side = vxki_source_side(view), gantry = vxki_radians(view->gantry_angle);
    /* Of the detector, and towards the source. */
    const double normal[3] = {side * frame.m[2][0], side * frame.m[2][1], side * frame.m[2][2]};
    vxki_ray rays[3];
    vxki_cone_rays(cone, view, rays);
    const bool parallel = view->sdd == 0;
    const double *source = parallel ? normal : rays[0].point;
    const double velocity[3] = {source[2], 0, -source[0]};

    /* The detector's level line, pointing the way that the source moves. */
    double level[3] = {cos(gantry), 0, -sin(gantry)};
    if (vxki_dot(velocity, level) < 0) {
        level[0] = -level[0];
        level[2] = -level[2];
    }
    const double up[3] = {normal[1] * level[2], normal[2] * level[0] - normal[0] * level[2],
                          -normal[1] * level[0]};
    /* For parallel rays any odd function of the distance from the axis serves as the fan angle. */
    const double width = (double)cone->pixels[1] *
                         hypot(cone->detector.next_column[0], cone->detector.next_column[1]);
    double across[3], along[3], fan[3];
    for (int i = 0; i < 3; i++) {
        across[i] = side * vxki_dot(rays[i].direction, level);
        along[i] = side * vxki_dot(rays[i].direction, up);
        fan[i] = parallel ? vxki_dot(rays[i].point, level) / width : across[i];
    }
    for (int term = 0; term < 3; term++) {
        weights->tangent[term][0] = vxki_affine_term(across, term);
        weights->tangent[term][1] = vxki_affine_term(along, term);
        weights->fan[term] = vxki_affine_term(fan, term);
    }
    /* The taps are for a pitch of 1, and back projection divides by the squared depth over sid. */
    const double pitch = fabs(fan[2] - fan[0]) * (parallel ? width : view->sid * view->sid);
    weights->fan_axis = parallel ? 0 : (float)atan(-vxki_dot(source, level) / fabs(view->sid));
    weights->scale[0] = (float)(vxki_dot(velocity, level) / pitch);
    weights->scale[1] = (float)(vxki_dot(velocity, normal) / pitch);
    return atan2(source[0], source[2]);
}

static int by_angle(const void *a, const void *b)
{
    const double first = ((const stop *)a)->angle, second = ((const stop *)b)->angle;
    return (first > second) - (first < second);
}

static double gap_before(const orbit *o, int64_t i)
{
    i %= o->count;
    return i ? o->stops[i].angle - o->stops[i - 1].angle
             : o->stops[0].angle + o->period - o->stops[o->count - 1].angle;
}

static void sort_orbit(orbit *o, double period)
{
    o->period = period;
    for (int64_t i = 0; i < o->count; i++)
        o->stops[i].angle = wrapped(o->stops[i].angle, period);
    qsort(o->stops, (size_t)o->count, sizeof *o->stops, by_angle);
    double second = 0; /* The second widest gap. */
    o->widest_gap = 0;
    for (int64_t i = 0; i < o->count; i++) {
        const double gap = gap_before(o, i);
        second = fmax(second, fmin(gap, o->widest_gap));
        if (gap > o->widest_gap + SAME_ANGLE) {
            o->widest_gap = gap;
            o->start = o->stops[i].angle;
        }
    }
    o->open = o->widest_gap > fmax(vxki_radians(OPEN_DEGREES), 2 * second) + SAME_ANGLE;
}

/* Each angle gets half of the gaps beside it, and its views share that equally. Nothing is made of
 * the gap of an open orbit. */
static void share_orbit(orbit *o)
{
    for (int64_t first = 0, end; first < o->count; first = end) {
        for (end = first + 1; end < o->count && gap_before(o, end) < SAME_ANGLE;)
            end++;
        const bool starts = o->open && o->stops[first].angle == o->start;
        const bool ends = o->open && o->stops[end % o->count].angle == o->start;
        const double span = (starts ? 0 : gap_before(o, first)) + (ends ? 0 : gap_before(o, end));
        for (int64_t i = first; i < end; i++)
            o->stops[i].share = span / 2 / (double)(end - first);
    }
}

static double fan_angle(const cone_weights *w, double v, double u)
{
    return atan(w->fan[0] + v * w->fan[1] + u * w->fan[2]) - w->fan_axis;
}

static fan_span measure_fan(const vxki_fdk_plan *plan)
{
    fan_span span = {.low = -INFINITY, .high = INFINITY};
    for (int64_t i = 0; i < plan->cone.scan->count; i++) {
        const vxki_pixel_box extent = vxki_flat_extent(&plan->cone, &plan->cone.scan->views[i]);
        for (int end = 0; end < 2; end++) {
            const double one = fan_angle(&plan->weights[i], extent.rows[end], extent.columns[0]);
            const double other = fan_angle(&plan->weights[i], extent.rows[end], extent.columns[1]);
            span.low = fmax(span.low, fmin(one, other));
            span.high = fmin(span.high, fmax(one, other));
            span.widest = fmax(span.widest, fmax(fabs(one), fabs(other)));
        }
    }
    return span;
}

/* Adds columns to the filtered views, up to the mirror image of the wide side's edge. */
static void widen(vxki_fdk_plan *plan, double far_angle)
{
    const int64_t columns = plan->cone.pixels[1];
    const double edge = vxki_half_span(columns);
    const double most = (double)VXKI_MIN(columns, MOST_FILTERED_COLUMNS - columns);
    double before = 0, after = 0;
    for (int64_t i = 0; i < plan->cone.scan->count; i++) {
        const cone_weights *w = &plan->weights[i];
        const double u = (tan(w->fan_axis - far_angle) - w->fan[0]) / w->fan[2];
        before = fmax(before, ceil(-edge - u));
        after = fmax(after, ceil(u - edge));
    }
    before = fmin(before, most);
    after = fmin(after, most - before);
    plan->lead = (int64_t)before;
    plan->filtered.pixels[1] += (int64_t)(before + after);
    for (int r = 0; r < 2; r++)
        plan->filtered.detector.centre[r] +=
            (after - before) / 2 * plan->cone.detector.next_column[r];
}

/* `fan` is the angle up to which the detector sees on both sides of the axis. */
static void warn_of_missing_rays(const orbit *o, vxk_redundancy mode, double fan)
{
    const double arc = o->period - o->widest_gap;
    const double needed = mode == VXK_REDUNDANCY_SHORT_SCAN ? VXKI_PI + 2 * fan : o->period;
    if (o->open && arc < needed)
        vxk_log(VXK_LOG_WARNINGS,
                "the orbit spans %.1f degrees, but FDK needs %.1f for this detector; expect "
                "artefacts, or use SART",
                degrees(arc), degrees(needed));
    if (!o->open && degrees(o->widest_gap) > WIDE_GAP_DEGREES)
        vxk_log(VXK_LOG_WARNINGS,
                "the orbit has gaps of up to %.1f degrees between views, too wide for FDK; expect "
                "streaks, or use SART",
                degrees(o->widest_gap));
}

/* weigh_view() takes the source to move along a circle about y. */
static void warn_of_eccentric_orbit(const vxk_scan *scan)
{
    double nearest = INFINITY, furthest = 0;
    for (int64_t i = 0; i < scan->count && !vxki_scan_is_parallel(scan); i++) {
        const vxk_transform frame = vxki_view_frame(&scan->views[i]);
        const vxki_ray ray = vxki_view_ray(&scan->views[i], &frame, 0, 0);
        nearest = fmin(nearest, hypot(ray.point[0], ray.point[2]));
        furthest = fmax(furthest, hypot(ray.point[0], ray.point[2]));
    }
    if (furthest > ECCENTRIC_RATIO * nearest)
        vxk_log(VXK_LOG_WARNINGS,
                "the source is from %.4g to %.4g mm from the y axis, but FDK takes its orbit for a "
                "circle about that axis, so densities may be off by a percent or more; put the "
                "world's origin on the rotation axis, or use SART",
                nearest, furthest);
}

static vxk_redundancy fitting_redundancy(bool open, bool displaced)
{
    if (open)
        return VXK_REDUNDANCY_SHORT_SCAN;
    return displaced ? VXK_REDUNDANCY_DISPLACED : VXK_REDUNDANCY_FULL;
}

static void displace(vxki_fdk_plan *plan, fan_span fan)
{
    const bool high_is_wide = fan.high > -fan.low;
    const double overlap = high_is_wide ? -fan.low : fan.high;
    const double pixel = (fan.high - fan.low) / (double)plan->cone.pixels[1];
    plan->redundancy.overlap = (float)(high_is_wide ? overlap : -overlap);
    plan->redundancy.feather =
        (float)fmin(overlap, fmax(FEATHER_SHARE * overlap, FEATHER_PIXELS * pixel));
    widen(plan, high_is_wide ? fan.widest : -fan.widest);
}

/* Back projection shares a line between the turns of a helix, and between its opposite rays too,
 * unless Wang's weights have done that. It also gives each view its stretch of the path. */
static void weigh_helix(vxki_fdk_plan *plan, fan_span fan, bool displaced)
{
    vxki_helix *helix = &plan->helix;
    vxk_log(VXK_LOG_INFO, "FDK uses helical weights%s",
            displaced ? ", for a displaced detector" : "");
    if (displaced) {
        displace(plan, fan);
        helix->path.stride = 2;
        return;
    }
    for (int64_t i = 0; i < plan->cone.scan->count; i++) {
        cone_weights *w = &plan->weights[i];
        helix_view *view = &helix->views[i];
        /* The Hilbert term has neither the pitch nor the speed that weigh_view() put in. */
        const double onwards = (double)(view->angle[1] - view->angle[0]) * w->fan[2];
        const double gain = 1 / (w->scale[0] * fabs(plan->cone.scan->views[i].sid));
        view->hilbert_gain = helix->path.radius > 0 ? (float)-copysign(gain, onwards) : 0;
        for (int term = 0; term < 2; term++)
            w->scale[term] *= 2; /* Undoes a whole turn's half. */
    }
}

static vxk_status choose_redundancy(vxki_fdk_plan *plan, orbit *o)
{
    vxk_status st = VXK_OK;
    const bool parallel = vxki_scan_is_parallel(plan->cone.scan);
    const fan_span fan = measure_fan(plan);
    const bool displaced = fabs(fan.low + fan.high) > DISPLACED_SHARE * (fan.high - fan.low);
    const bool sees_axis = fmin(-fan.low, fan.high) > LEAST_OVERLAP * (fan.high - fan.low);
    vxk_redundancy mode = (vxk_redundancy)plan->opts.redundancy;
    VXKI_REQUIRE(sees_axis || mode == VXK_REDUNDANCY_FULL, VXK_ERR_ARG,
                 "%s: the rotation axis does not fall within the detector, whose middle is at "
                 "u = %g, v = %g mm; check the origin of the projections and the detector offset",
                 plan->caller, plan->cone.detector.centre[0], plan->cone.detector.centre[1]);

    if (plan->helix.views) {
        weigh_helix(plan, fan,
                    mode == VXK_REDUNDANCY_AUTO ? displaced : mode == VXK_REDUNDANCY_DISPLACED);
        goto done;
    }
    sort_orbit(o, 2 * VXKI_PI);
    if (mode == VXK_REDUNDANCY_AUTO)
        mode = fitting_redundancy(o->open, displaced);
    if (parallel && mode != VXK_REDUNDANCY_DISPLACED) {
        mode = VXK_REDUNDANCY_FULL; /* Opposite views are the same, so half a turn is whole. */
        sort_orbit(o, VXKI_PI);
        plan->is_half_turn = true;
    }
    VXKI_REQUIRE(o->widest_gap < o->period - SAME_ANGLE, VXK_ERR_ARG,
                 "%s: the scan looks along one direction only; it needs an orbit of 180 degrees "
                 "or more",
                 plan->caller);

    if (mode == VXK_REDUNDANCY_SHORT_SCAN) {
        o->open = true;
        plan->redundancy.arc = (float)(o->period - o->widest_gap);
    }
    if (mode == VXK_REDUNDANCY_DISPLACED || (mode == VXK_REDUNDANCY_SHORT_SCAN && displaced))
        displace(plan, fan);
    static const char *const names[] = {[VXK_REDUNDANCY_FULL] = "full-turn",
                                        [VXK_REDUNDANCY_SHORT_SCAN] = "short-scan",
                                        [VXK_REDUNDANCY_DISPLACED] = "displaced-detector"};
    vxk_log(VXK_LOG_INFO, "FDK uses %s weights", names[mode]);
    warn_of_missing_rays(o, mode, displaced ? fmin(-fan.low, fan.high) : fan.widest);
done:
    return st;
}

vxk_status vxki_fdk_weigh_orbit(vxki_fdk_plan *plan, double *shares)
{
    vxk_status st;
    const vxk_scan *scan = plan->cone.scan;
    orbit o = {.count = scan->count};
    plan->filtered = plan->cone;
    VXKI_REQUIRE((unsigned)plan->opts.redundancy <= VXK_REDUNDANCY_DISPLACED, VXK_ERR_ARG,
                 "%s: redundancy is %d, which is not a vxk_redundancy", plan->caller,
                 plan->opts.redundancy);
    VXKI_NEW(plan->weights, o.count);
    VXKI_NEW(o.stops, o.count);
    for (int64_t i = 0; i < o.count; i++) {
        cone_weights *w = &plan->weights[i];
        o.stops[i] = (stop){.angle = weigh_view(&plan->cone, &scan->views[i], w), .view = i};
        VXKI_REQUIRE(fabsf(w->fan[2]) > LEAST_ROW_SLOPE * fabsf(w->fan[1]), VXK_ERR_ARG,
                     "%s: the in-plane angle of view %" PRId64 " is %g, which turns the rows that "
                     "FDK filters along the rotation axis; use SART",
                     plan->caller, i, scan->views[i].in_plane_angle);
    }
    VXKI_TRY(choose_redundancy(plan, &o));
    if (plan->helix.views)
        goto done;
    if (!plan->has_odd_geometry)
        warn_of_eccentric_orbit(scan);
    share_orbit(&o);
    for (int64_t i = 0; i < o.count; i++) {
        cone_weights *w = &plan->weights[o.stops[i].view];
        /* A view of half a turn stands for its opposite too. */
        for (int term = 0; term < 2; term++)
            w->scale[term] *= (float)(o.stops[i].share * 2 * VXKI_PI / o.period);
        w->angle = (float)wrapped(o.stops[i].angle - o.start, o.period);
        if (shares)
            shares[o.stops[i].view] = o.stops[i].share;
    }
done:
    free(o.stops);
    return st;
}
