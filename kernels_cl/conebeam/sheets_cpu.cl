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

/* column_at() for eight heights away from the faces. Rows off the detector are its frame.
 * `taps` is a constant for a window, or else 0. */
VXK_FN float8 resample_column(VXK_GLOBAL const float *column, int rows, sheet_cut cut,
                              float8 heights, int taps)
{
    const float reach = fabs(cut.per_rise);
    const int lead = taps ? CONE_FRAME : 0;
    const float8 first = heights * cut.per_rise + (lead + 1 - reach - cut.p * cut.per_rise);
    const int8 row = __builtin_convertvector(bounded8(first, 0, rows + lead), int8) - lead;
    float8 distance = __builtin_convertvector(row, float8) * cut.rise + cut.p - heights, sum = 0;
    if (taps) {
        const int start = cut.rise > 0 ? row.s0 : row.s7;
        const float8 low = load8(column + start), high = load8(column + start + 8);
        VXK_UNROLL
        for (int tap = 0; tap < taps; tap++, distance += cut.rise)
            sum += tent8(distance) * window_pick(low, high, row - start + tap);
        return sum;
    }
    for (int tap = 0; tap < 2 * reach && tap < rows; tap++, distance += cut.rise) {
        const int8 i = row + tap < rows ? row + tap : (int8)rows;
        sum += tent8(distance) * (float8)(column[i.s0], column[i.s1], column[i.s2], column[i.s3],
                                          column[i.s4], column[i.s5], column[i.s6], column[i.s7]);
    }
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

/* From CONE_RIM up to `end`, which is at least a vector further. */
VXK_FN void spread_vectors(neighbours to, VXK_GLOBAL const float *column, int rows, sheet_cut cut,
                           int end, int taps)
{
    int next = CONE_RIM;
    for (float8 heights = EIGHT_LANES + CONE_RIM; next + 8 <= end; next += 8, heights += 8)
        add_vector(to, next, resample_column(column, rows, cut, heights, taps));
    const float8 last = EIGHT_LANES + (float)(end - 8); /* It overlaps the one before. */
    if (next < end)
        add_vector(to, end - 8,
                   last >= (float)next ? resample_column(column, rows, cut, last, taps)
                                       : (float8)0);
}

VXK_FN void spread_heights(neighbours to, VXK_GLOBAL const float *column,
                           VXK_GLOBAL const float2 *ends, int rows, sheet_cut cut, int first,
                           int end, int heights)
{
    for (int height = first; height < end; height++) {
        const float value = column_at(column, ends, rows, cut, height, heights);
        to.near[height] += to.near_weight * value;
        to.far[height] += to.far_weight * value;
    }
}

VXK_FN void spread_column(neighbours to, VXK_GLOBAL const float *column,
                          VXK_GLOBAL const float2 *ends, int rows, sheet_cut cut, bool is_clipped,
                          int heights, int margin)
{
    const int inner_end = heights - CONE_RIM;
    if (is_clipped || inner_end - CONE_RIM < 8) {
        spread_heights(to, column, ends, rows, cut, margin, heights - margin, heights);
        return;
    }
    spread_heights(to, column, ends, rows, cut, margin, CONE_RIM, heights);
    spread_heights(to, column, ends, rows, cut, inner_end, heights - margin, heights);
    const float reach = fabs(cut.per_rise);
    if (reach <= 1)
        spread_vectors(to, column, rows, cut, inner_end, 2);
    else if (reach <= WINDOW_REACH)
        spread_vectors(to, column, rows, cut, inner_end, 3);
    else
        spread_vectors(to, column, rows, cut, inner_end, 0);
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
                spread_column(to, views + box_index(views_box, 0, u, view),
                              ends ? ends + index * rows : 0, rows, cut, is_clipped, volume.size[0],
                              plan.margin);
            }
        }
    }
}
