/* The transpose of forward.cl for an upright scan, for the rays of one main axis. An item owns
 * RUN x HEIGHTS voxels of one plane, and walks over the columns that cross them. A warp's lanes lie
 * along a, and so walk together; or with THIN, for a few heights, in neighbouring planes.
 * NVRTC check: -DTHIN=0
 * NVRTC check: -DTHIN=1 */
#include "conebeam/sheets.h"

#define RUN CONE_SHEET_RUN
#define HEIGHTS CONE_SHEET_HEIGHTS
#define FOR_EACH_HEIGHT(j)                                                                         \
    VXK_UNROLL                                                                                     \
    for (int j = 0; j < HEIGHTS; j++)

VXK_FN int height_at(cone_sheet_plan plan, int j)
{
    if (THIN)
        return plan.first_height + vxk_group_id(2) * HEIGHTS + j + (j < CONE_RIM ? 0 : plan.gap);
    return plan.first_height + (vxk_group_id(2) * HEIGHTS + j) * CONE_RAY_LANES + vxk_local_id(0);
}

/* column_at() away from the faces, where at most CONE_FRAME rows reach a height. A height that is
 * off the detector reads the frame of zeros. */
VXK_FN void resample_column(float *line, VXK_GLOBAL const float *VXK_RESTRICT column, int rows,
                            sheet_cut cut, const float *heights)
{
    const float reach = fabs(cut.per_rise), range = (float)(rows + CONE_FRAME);
    /* The first row that is less than `reach` away, as a share of the framed column. */
    const float per_range = rough_reciprocal(range), scale = cut.per_rise * per_range;
    const float start = fma(-cut.p, scale, (CONE_FRAME + 0.5f - reach) * per_range);
    float distance[HEIGHTS];
    VXK_GLOBAL const float *pixel[HEIGHTS];
    FOR_EACH_HEIGHT(j)
    {
        const float shifted =
            fma(saturated(fma(heights[j], scale, start)), range, ROUNDER - CONE_FRAME);
        pixel[j] = column - ROUNDER_BITS + as_int(shifted);
        const float before = fma(shifted - ROUNDER, cut.rise, cut.p) - heights[j];
        distance[j] = before + cut.rise;
        line[j] = fma(saturated(1 - fabs(distance[j])), pixel[j][1],
                      saturated(1 - fabs(before)) * pixel[j][0]);
    }
    VXK_UNROLL
    for (int tap = 2; tap < CONE_FRAME; tap++)
        if (2 * reach > (float)tap) {
            FOR_EACH_HEIGHT(j)
            {
                distance[j] += cut.rise;
                line[j] = fma(saturated(1 - fabs(distance[j])), pixel[j][tap], line[j]);
            }
        }
}

VXK_KERNEL_SIZED(CONE_RAY_LANES, CONE_RAY_ROWS, CONE_SHEET_RESIDENT)
void cone_sheets(VXK_GLOBAL float *VXK_RESTRICT sums, cone_box volume,
                 VXK_GLOBAL const float *VXK_RESTRICT views, cone_box views_box,
                 VXK_GLOBAL const cone_sheet *VXK_RESTRICT sheets,
                 VXK_GLOBAL const float2 *VXK_RESTRICT ends,
                 VXK_GLOBAL const cone_matrix *VXK_RESTRICT matrices,
                 VXK_GLOBAL const cone_fan *VXK_RESTRICT fans, cone_sheet_plan plan)
{
    const int planes = ALONG_MAIN(plan.axis, volume.size),
              q_count = ALONG_Q(plan.axis, volume.size);
    const int plane =
        plan.margin + (THIN ? vxk_global_id(0) : vxk_group_id(0) * CONE_RAY_ROWS + vxk_local_id(1));
    const int q_first = plan.margin + RUN * (THIN ? vxk_global_id(1) : vxk_group_id(1));
    const int q_end = min(q_first + RUN, q_count - plan.margin);
    if (plane >= planes - plan.margin || q_first >= q_end)
        return;

    float heights[HEIGHTS], totals[RUN][HEIGHTS] = {{0}};
    FOR_EACH_HEIGHT(j)
    heights[j] = (float)height_at(plan, j);
    const int rows = views_box.size[0], columns = views_box.size[1];
    for (int view = 0; view < views_box.size[2]; view++) {
        if (!(fans[plan.first + view].main_axes >> plan.axis & 1))
            continue;
        const column_walk walk = columns_between(matrices + plan.first + view, volume, plan.axis,
                                                 plane, q_first - 1, q_end, columns);
        if (walk.count <= 0)
            continue;
        VXK_GLOBAL const cone_sheet *of_view = sheets + (long)view * columns;
        int u = walk.first, left = walk.count;
        cone_sheet sheet = of_view[u];
        /* Unrolled, so that the totals stay in registers. */
        VXK_UNROLL
        for (int i = -1; i < RUN; i++)
            while (left > 0) {
                const bool counts = sheet.axis == plan.axis;
                const float past = ray_crossing(sheet.q, sheet.q_slope, (float)plane, q_count) -
                                   (float)(q_first + i);
                if (counts && past >= 1)
                    break;
                const sheet_cut cut = cut_of(sheet, plane, planes, q_count);
                VXK_GLOBAL const float *column = views + box_index(views_box, 0, u, view);
                const long rays = ((long)view * columns + u) * rows;
                u += --left ? walk.step : 0;
                sheet = of_view[u]; /* It arrives while this column is resampled. */
                if (!counts)
                    continue;

                float line[HEIGHTS];
                if (THIN || cut.is_clipped || 2 * fabs(cut.per_rise) > CONE_FRAME) {
                    FOR_EACH_HEIGHT(j)
                    line[j] = height_at(plan, j) >= plan.end_height
                                  ? 0
                                  : column_at(column, ends ? ends + rays : 0, rows, cut,
                                              height_at(plan, j), volume.size[0]);
                } else {
                    resample_column(line, column, rows, cut, heights);
                }
                const float far = saturated(past);
                FOR_EACH_HEIGHT(j)
                {
                    if (i >= 0)
                        totals[i][j] = fma(1 - far, line[j], totals[i][j]);
                    if (i + 1 < RUN)
                        totals[i + 1][j] = fma(far, line[j], totals[i + 1][j]);
                }
            }
    }

    VXK_GLOBAL float *out = sums + volume.offset + plane * ALONG_MAIN(plan.axis, volume.step);
    const long q_step = ALONG_Q(plan.axis, volume.step);
    VXK_UNROLL
    for (int i = 0; i < RUN; i++)
        FOR_EACH_HEIGHT(j)
    if (q_first + i < q_end && height_at(plan, j) < plan.end_height)
        out[(q_first + i) * q_step + height_at(plan, j)] += totals[i][j];
}
