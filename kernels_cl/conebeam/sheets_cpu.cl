/* What sheets.cl and sheets_part.cl do, on a CPU. An item owns a few planes' runs of whole columns
 * of voxels, which stay in its cache from view to view. */
#include "conebeam/columns.h"
#include "conebeam/sheets.h"

/* Eight heights then have three taps each, within a window of 16 rows. */
#define WINDOW_REACH 1.5f
/* A ray that crosses an inner plane further from a face spends a whole step there. */
#define NEAR_FACE 0.51f

VXK_FN float8 tent8(float8 distance)
{
    const float8 weight = 1 - as_float8(as_int8(distance) & INT_MAX);
    return weight > 0 ? weight : (float8)0;
}

/* A detector column, and where its sheet cuts a plane of `heights` voxels. */
typedef struct cut_column {
    VXK_GLOBAL const float *pixels;
    VXK_GLOBAL const float2 *ends;
    int rows, heights;
    sheet_cut cut;
} cut_column;

/* share_of_step() for eight rays. */
VXK_FN float8 shares8(float16 ends, float plane)
{
    return bounded8(ends.odd - plane, -0.5f, 0.5f) - bounded8(ends.even - plane, -0.5f, 0.5f);
}

VXK_FN float8 read_rows(cut_column column, int first, bool at_face)
{
    const float8 pixels = load8(column.pixels + first);
    if (!at_face)
        return pixels;
    VXK_GLOBAL const float *ends = (VXK_GLOBAL const float *)(column.ends + first);
    return pixels * shares8((float16)(load8(ends), load8(ends + 8)), column.cut.plane);
}

VXK_FN float8 gather_rows(cut_column column, int8 i, bool at_face)
{
    VXK_GLOBAL const float *from = column.pixels;
    const float8 pixels = (float8)(from[i.s0], from[i.s1], from[i.s2], from[i.s3], from[i.s4],
                                   from[i.s5], from[i.s6], from[i.s7]);
    if (!at_face)
        return pixels;
    VXK_GLOBAL const float2 *ends = column.ends;
    return pixels * shares8((float16)(ends[i.s0], ends[i.s1], ends[i.s2], ends[i.s3], ends[i.s4],
                                      ends[i.s5], ends[i.s6], ends[i.s7]),
                            column.cut.plane);
}

/* The weights of rays that cross `distance` above `heights`. One just outside is moved in. */
VXK_FN float8 weights8(cut_column column, float8 heights, float8 distance, bool at_face)
{
    if (!at_face)
        return tent8(distance);
    const float8 below_top = (float)(column.heights - 1) - heights;
    distance = distance > -heights ? distance : -heights;
    return tent8(distance < below_top ? distance : below_top);
}

/* column_at() for eight heights. Rows off the detector are its frame. `taps` is a constant for a
 * window, or else 0. Unless `at_face`, every ray that counts spends a whole step on the plane. */
VXK_FN float8 resample_column(cut_column column, float8 heights, int taps, bool at_face)
{
    const sheet_cut cut = column.cut;
    const float reach = fabs(cut.per_rise);
    const int rows = column.rows, lead = taps ? CONE_FRAME : 0;
    const float8 first = heights * cut.per_rise + (lead + 1 - reach - cut.p * cut.per_rise);
    const int8 row = __builtin_convertvector(bounded8(first, 0, rows + lead), int8) - lead;
    float8 distance = __builtin_convertvector(row, float8) * cut.rise + cut.p - heights, sum = 0;
    if (taps) {
        const int start = cut.rise > 0 ? row.s0 : row.s7;
        const float8 low = read_rows(column, start, at_face);
        const float8 high = read_rows(column, start + 8, at_face);
        VXK_UNROLL
        for (int tap = 0; tap < taps; tap++, distance += cut.rise)
            sum += weights8(column, heights, distance, at_face) *
                   window_pick(low, high, row - start + tap);
        return sum;
    }
    for (int tap = 0; tap < 2 * reach && tap < rows; tap++, distance += cut.rise)
        sum += weights8(column, heights, distance, at_face) *
               gather_rows(column, row + tap < rows ? row + tap : (int8)rows, at_face);
    return sum;
}

/* Two columns of voxels, which may be the same, and the share of each. */
typedef struct neighbours {
    VXK_GLOBAL float *near, *far;
    float near_weight, far_weight;
} neighbours;

VXK_FN void add_vector(neighbours to, int height, float8 line)
{
    store8(to.near + height, load8(to.near + height) + to.near_weight * line);
    store8(to.far + height, load8(to.far + height) + to.far_weight * line);
}

/* From `next` up to `end`, which is at least a vector further. */
VXK_FN void spread_vectors(neighbours to, cut_column column, int next, int end, bool is_clipped,
                           int taps)
{
    const int inner_end = column.ends ? end - CONE_RIM : end;
    float8 heights = EIGHT_LANES + (float)next;
    while (next + 8 <= end) {
        if (column.ends && (is_clipped || next < CONE_RIM || next + 8 > inner_end)) {
            add_vector(to, next, resample_column(column, heights, taps, true));
            next += 8;
            heights += 8;
            continue;
        }
        for (; next + 8 <= inner_end; next += 8, heights += 8)
            add_vector(to, next, resample_column(column, heights, taps, false));
    }
    const float8 last = EIGHT_LANES + (float)(end - 8); /* It overlaps the one before. */
    if (next < end)
        add_vector(to, end - 8,
                   last >= (float)next ? resample_column(column, last, taps, column.ends != 0)
                                       : (float8)0);
}

VXK_FN void spread_heights(neighbours to, cut_column column, int first, int end)
{
    for (int height = first; height < end; height++) {
        const float value =
            column_at(column.pixels, column.ends, column.rows, column.cut, height, column.heights);
        to.near[height] += to.near_weight * value;
        to.far[height] += to.far_weight * value;
    }
}

VXK_FN void spread_column(neighbours to, cut_column column, bool is_clipped, bool has_room,
                          int margin)
{
    const int end = column.heights - margin;
    const float reach = fabs(column.cut.per_rise);
    if (!has_room || end - margin < 8)
        spread_heights(to, column, margin, end);
    else if (reach <= 1)
        spread_vectors(to, column, margin, end, is_clipped, 2);
    else if (reach <= WINDOW_REACH)
        spread_vectors(to, column, margin, end, is_clipped, 3);
    else
        spread_vectors(to, column, margin, end, is_clipped, 0);
}

VXK_KERNEL_SIZED(1, 1, 1)
void cone_sheets(SHEET_PARAMETERS)
{
    const int planes = ALONG_MAIN(plan.axis, volume.size),
              q_count = ALONG_Q(plan.axis, volume.size);
    const int first_plane = plan.margin + vxk_group_id(0) * CONE_SHEET_CPU_PLANES;
    const int end_plane = min(first_plane + CONE_SHEET_CPU_PLANES, planes - plan.margin);
    const int q_first = plan.margin + vxk_group_id(1) * CONE_SHEET_CPU_RUN;
    const int q_end = min(q_first + CONE_SHEET_CPU_RUN, q_count - plan.margin);
    const int rows = views_box.size[0], columns = views_box.size[1];
    const long rays = (long)rows * columns * views_box.size[2];
    const long q_step = ALONG_Q(plan.axis, volume.step);
    for (int view = 0; view < views_box.size[2]; view++) {
        if (!(fans[plan.first + view].main_axes >> plan.axis & 1))
            continue;
        for (int plane = first_plane; plane < end_plane; plane++) {
            VXK_GLOBAL float *out =
                sums + volume.offset + plane * ALONG_MAIN(plan.axis, volume.step);
            const column_walk walk = columns_between(matrices + plan.first + view, volume,
                                                     plan.axis, plane, q_first - 1, q_end, columns);
            for (int u = walk.first, left = walk.count; left > 0; u += walk.step, left--) {
                const long index = (long)view * columns + u;
                if (sheets[index].axis != plan.axis)
                    continue;
                const sheet_cut cut = cut_of(sheets[index], plane);
                const float top = (float)(q_count - 1), crossing = bounded(cut.q, 0, top);
                const bool is_clipped = plane == 0 || plane == planes - 1 || crossing < NEAR_FACE ||
                                        crossing > top - NEAR_FACE;
                const int q = (int)crossing;
                if (q + 1 < q_first || q >= q_end)
                    continue;
                /* A neighbour's column of voxels is stood in for by this item's own. */
                const bool owns_near = q >= q_first, owns_far = q + 1 < q_end;
                const float far = crossing - (float)q;
                const neighbours to = {out + (owns_near ? q : q + 1) * q_step,
                                       out + (owns_far ? q + 1 : q) * q_step,
                                       owns_near ? 1 - far : 0, owns_far ? far : 0};
                const cut_column column = {views + box_index(views_box, 0, u, view),
                                           ends ? ends + index * rows : 0, rows, volume.size[0],
                                           cut};
                /* `ends` has no frame, so a window reads into the next columns'. */
                const bool has_room =
                    !ends || (index * rows >= CONE_FRAME && (index + 1) * rows + 16 <= rays);
                spread_column(to, column, is_clipped, has_room, plan.margin);
            }
        }
    }
}
