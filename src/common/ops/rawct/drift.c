/* The drift of the beam, from the open beam beside the object. */
#include "steps.h"

enum {
    PARTS_IN_A_ROW = 48, /* A margin is two parts. */
    WIDEST_PART = 32,
    FEWEST_COLUMNS = 12
};

/* A beam that stays further than this from its flat field, in line integrals, is not open. */
static const double MOST_IN_AIR = 0.3;
/* Of the object's mean line integral: how much air may rise over half a row. The side of an object
 * that is wider than the detector rises by three times that mean. */
static const double STEEPEST_AIR = 0.5;
static const double LEVEL_AIR = 0.01; /* A rise that passes whatever the object. */

static int by_value(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

static double median_of(double *values, int64_t count)
{
    qsort(values, (size_t)count, sizeof *values, by_value);
    return values[count / 2];
}

static double low_value_of(double *values, int64_t count)
{
    qsort(values, (size_t)count, sizeof *values, by_value);
    return values[(count - 1) / 3];
}

static double level_of(const row_margins *m, int side)
{
    return ((double)m->outer[side] + m->inner[side]) / 2;
}

/* Whether one end of a row is in the open beam in most views. `room` holds a number for each. */
static bool is_open(const row_margins *views, int64_t count, int side, double parts_in_half,
                    double *room)
{
    double contrast = 0, squares = 0;
    for (int64_t i = 0; i < count; i++) {
        room[i] = level_of(&views[i], side);
        contrast += (views[i].mean - room[i]) / (double)count;
    }
    const double level = median_of(room, count);
    for (int64_t i = 0; i < count; i++)
        room[i] = ((double)views[i].inner[side] - views[i].outer[side]) * parts_in_half;
    const double rise = median_of(room, count);
    for (int64_t i = 0; i < count; i++)
        squares += (room[i] - rise) * (room[i] - rise);
    const double chance = 3 * sqrt(squares) / (double)count;
    return level < MOST_IN_AIR && rise < STEEPEST_AIR * fmax(contrast, 0) + LEVEL_AIR + chance;
}

/* The ends of the rows that are in the open beam, each as 2 * row + side. */
typedef struct open_ends {
    int64_t *ends, count;
} open_ends;

/* The object may reach into some ends in some views, which only ever raises them. */
static double drift_in_view(const row_margins *margins, int64_t views, int64_t view, open_ends open,
                            double *room)
{
    for (int64_t i = 0; i < open.count; i++)
        room[i] = level_of(&margins[open.ends[i] / 2 * views + view], (int)(open.ends[i] % 2));
    return low_value_of(room, open.count);
}

/* Choosing low ends in each view also chooses low noise. That does not last from view to view. */
static double bias_of(const double *drift, const row_margins *margins, int64_t views,
                      open_ends open, double *room)
{
    double *offsets = room + views;
    for (int64_t i = 0; i < open.count; i++) {
        const row_margins *row = &margins[open.ends[i] / 2 * views];
        for (int64_t view = 0; view < views; view++)
            room[view] = level_of(&row[view], (int)(open.ends[i] % 2)) - drift[view];
        offsets[i] = median_of(room, views);
    }
    return -low_value_of(offsets, open.count);
}

vxk_status vxk_measure_drift(vxk_context *ctx, const vxk_image *src, double *drift, int32_t *found)
{
    static const char caller[] = "measuring drift";
    static const vxki_kernel kernel = {.file = "rawct/clean.cl", .name = "measure_margins"};
    vxk_status st;
    vxk_image *floats = NULL, *table = NULL;
    row_margins *margins = NULL;
    double *room = NULL;
    open_ends open = {0};
    VXKI_TRY(vxki_check_image(caller, ctx, "src", src));
    VXKI_REQUIRE(drift, VXK_ERR_ARG, "%s: the array for the drift is NULL", caller);
    const int64_t columns = vxki_size(src)[0], rows = vxki_size(src)[1], views = vxki_size(src)[2];
    memset(drift, 0, (size_t)views * sizeof *drift);
    if (columns < FEWEST_COLUMNS)
        goto done;

    const int64_t part = VXKI_MIN(vxki_ceil_div(columns, PARTS_IN_A_ROW), WIDEST_PART);
    const size_t bytes = (size_t)(rows * views) * sizeof *margins;
    VXKI_TRY(vxki_floats_apart(ctx, NULL, src, &floats));
    VXKI_TRY(vxki_require_finite(caller, ctx, "the line integrals", floats));
    VXKI_TRY(vxki_table_create(ctx, NULL, bytes, &table));
    const vxki_arg args[] = {vxki_buffer_out(table), vxki_in(floats), vxki_i32((int32_t)part)};
    VXKI_TRY(
        vxki_launch_over_size(ctx, &kernel, (int64_t[]){views, rows, 1}, args, VXKI_COUNT(args)));
    VXKI_NEW(margins, rows * views);
    VXKI_NEW(room, views + 2 * rows);
    VXKI_NEW(open.ends, 2 * rows);
    VXKI_TRY(vxki_table_read(ctx, table, margins, bytes));

    const double parts_in_half = (double)columns / 2 / (double)part;
    for (int64_t end = 0; end < 2 * rows; end++)
        if (is_open(&margins[end / 2 * views], views, (int)(end % 2), parts_in_half, room))
            open.ends[open.count++] = end;
    if (!open.count)
        goto done;
    for (int64_t view = 0; view < views; view++)
        drift[view] = drift_in_view(margins, views, view, open, room);
    const double bias = bias_of(drift, margins, views, open, room);
    for (int64_t view = 0; view < views; view++)
        drift[view] -= bias;
done:
    if (found)
        *found = open.count > 0;
    free(open.ends);
    free(room);
    free(margins);
    vxk_image_release(table);
    vxk_image_release(floats);
    return st;
}

vxk_status vxk_remove_drift(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                            const double *drift)
{
    static const char caller[] = "removing drift";
    static const vxki_kernel kernel = {.file = "rawct/clean.cl", .name = "subtract_drift"};
    vxk_status st;
    vxk_image *floats = NULL, *table = NULL;
    float *levels = NULL;
    VXKI_TRY(vxki_check_filter_args(caller, ctx, dst, src));
    VXKI_REQUIRE(drift, VXK_ERR_ARG, "%s: the drift is NULL", caller);
    const int64_t views = vxki_size(src)[2];
    VXKI_NEW(levels, views);
    for (int64_t i = 0; i < views; i++) {
        levels[i] = (float)drift[i];
        VXKI_REQUIRE(isfinite(levels[i]), VXK_ERR_ARG,
                     "%s: that of view %" PRId64 " is %g; use finite values", caller, i, drift[i]);
    }
    VXKI_TRY(vxki_table_create(ctx, levels, (size_t)views * sizeof *levels, &table));
    VXKI_TRY(vxki_floats_apart(ctx, vxki_same_pixels(dst, src) ? NULL : dst, src, &floats));
    const vxki_arg args[] = {vxki_out(dst), vxki_in(floats), vxki_buffer_in(table)};
    st = vxki_launch_over(ctx, &kernel, dst, args, VXKI_COUNT(args));
done:
    vxk_image_release(floats);
    vxk_image_release(table);
    free(levels);
    return st;
}
