/* The transpose of forward.cl for an upright scan, inside the volume's rim, and for the rays of one
 * main axis. An item owns RUN x HEIGHTS voxels of one plane, and walks over the columns that cross
 * them. A warp's lanes lie along a, and so walk together.
 * NVRTC check: */
#include "conebeam/sheets.h"

#define RUN CONE_SHEET_RUN
#define HEIGHTS CONE_SHEET_HEIGHTS
#define FOR_EACH_HEIGHT(j)                                                                         \
    VXK_UNROLL                                                                                     \
    for (int j = 0; j < HEIGHTS; j++)

/* column_at() where no ray ends, for an item's heights from `height` on. A height that is off the
 * detector reads the frame of zeros. A batch has under 2^32 pixels, and addresses cost less from
 * such an index than from a pointer. */
VXK_FN void resample_column(float *line, VXK_GLOBAL const float *VXK_RESTRICT views, uint column,
                            int rows, sheet_cut cut, float height)
{
    const float reach = fabs(cut.per_rise), range = (float)(rows + CONE_FRAME);
    const float per_range = rough_reciprocal(range), scale = cut.per_rise * per_range;
    const float below = cut.p - height;
    /* The first row that is less than `reach` away, as a share of the framed column. */
    const float start = fma(-below, scale, (CONE_FRAME + 0.5f - reach) * per_range);
    float rounded_row[HEIGHTS];
    column -= ROUNDER_BITS;
    FOR_EACH_HEIGHT(j)
    {
        const float up = (float)(j * CONE_RAY_LANES);
        rounded_row[j] = fma(saturated(fma(up, scale, start)), range, ROUNDER - CONE_FRAME);
        VXK_GLOBAL const float *pixel = views + (column + as_uint(rounded_row[j]));
        const float distance = fma(rounded_row[j] - ROUNDER, cut.rise, below - up);
        line[j] = fma(tent(distance + cut.rise), pixel[1], tent(distance) * pixel[0]);
    }
    const float taps = fmin(2 * reach, range), past_last = ROUNDER + (float)rows;
#pragma unroll 1
    for (float tap = 2; tap < taps; tap++)
        FOR_EACH_HEIGHT(j)
        {
            const float row = fmin(rounded_row[j] + tap, past_last);
            const float distance =
                fma(row - ROUNDER, cut.rise, below - (float)(j * CONE_RAY_LANES));
            line[j] = fma(tent(distance), views[column + as_uint(row)], line[j]);
        }
}

VXK_KERNEL_SIZED(CONE_RAY_LANES, CONE_SHEET_WARPS, CONE_SHEET_RESIDENT)
void cone_sheets(SHEET_PARAMETERS)
{
    const int planes = ALONG_MAIN(plan.axis, volume.size),
              q_count = ALONG_Q(plan.axis, volume.size);
    const int plane = CONE_RIM + vxk_group_id(0) * CONE_SHEET_WARPS + vxk_local_id(1);
    const int q_first = CONE_RIM + vxk_group_id(1) * RUN;
    const int q_end = min(q_first + RUN, q_count - CONE_RIM);
    const int height = CONE_RIM + vxk_group_id(2) * HEIGHTS * CONE_RAY_LANES + vxk_local_id(0);
    if (plane >= planes - CONE_RIM)
        return;

    float totals[RUN][HEIGHTS] = {{0}};
    const int rows = views_box.size[0], columns = views_box.size[1], pitch = (int)views_box.step[1];
    for (int view = 0; view < views_box.size[2]; view++) {
        if (!(fans[plan.first + view].main_axes >> plan.axis & 1))
            continue;
        const column_walk walk = columns_between(matrices + plan.first + view, volume, plan.axis,
                                                 plane, q_first - 1, q_end, columns);
        if (walk.count <= 0)
            continue;
        const uint first_column = (uint)box_index(views_box, 0, 0, view);
        int u = walk.first, left = walk.count;
        cone_sheet sheet = sheets[(uint)(view * columns + u)];
        /* Unrolled, so that the totals stay in registers. */
        VXK_UNROLL
        for (int i = -1; i < RUN; i++)
            while (left > 0) {
                const bool counts = sheet.axis == plan.axis;
                const sheet_cut cut = cut_of(sheet, plane);
                const float past = cut.q - (float)q_first - (float)i;
                if (counts && past >= 1)
                    break;
                const uint column = first_column + (uint)(u * pitch);
                u += --left ? walk.step : 0;
                sheet = sheets[(uint)(view * columns +
                                      u)]; /* It arrives while this column is resampled. */
                if (!counts)
                    continue;

                float line[HEIGHTS];
                resample_column(line, views, column, rows, cut, (float)height);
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

    VXK_GLOBAL float *out =
        sums + volume.offset + plane * ALONG_MAIN(plan.axis, volume.step) + height;
    const long q_step = ALONG_Q(plan.axis, volume.step);
    VXK_UNROLL
    for (int i = 0; i < RUN; i++)
        FOR_EACH_HEIGHT(j)
    if (q_first + i < q_end && height + j * CONE_RAY_LANES < volume.size[0] - CONE_RIM)
        out[(q_first + i) * q_step + j * CONE_RAY_LANES] += totals[i][j];
}
