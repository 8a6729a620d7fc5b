/* Prepares staged views for sheets.cl.
 * NVRTC check: */
#include "conebeam/rays.h"

/* The sheet of a column, from the rays of its first and last rows. */
VXK_FN cone_sheet sheet_through(VXK_GLOBAL const cone_fan *fan, float u, int rows, cone_box volume)
{
    const cone_ray first = ray_through(fan, about_centre(0, rows), u, volume);
    const cone_ray last = ray_through(fan, about_centre(rows - 1, rows), u, volume);
    cone_sheet sheet;
    sheet.q = first.q;
    sheet.q_slope = first.q_slope;
    sheet.p = first.p;
    sheet.p_slope = first.p_slope;
    /* One row has no pitch, and any will do. */
    sheet.rise = rows > 1 ? (last.p - first.p) / (float)(rows - 1) : 1;
    sheet.rise_slope = rows > 1 ? (last.p_slope - first.p_slope) / (float)(rows - 1) : 0;
    sheet.axis = first.axis;
    sheet.unused = 0;
    return sheet;
}

/* Multiplies each pixel by the length of its ray's step. `ends` may be null. */
VXK_KERNEL void cone_trace_sheets(VXK_GLOBAL float *views, cone_box box,
                                  VXK_GLOBAL cone_sheet *sheets, VXK_GLOBAL float2 *ends,
                                  cone_box volume, VXK_GLOBAL const cone_fan *VXK_RESTRICT fans,
                                  int first)
{
    const int view = vxk_group_id(2), rows = box.size[0];
    VXK_GLOBAL const cone_fan *fan = fans + first + view;
    FOR_TILE (j, 1, box) {
        const long column = (long)view * box.size[1] + j;
        const float u = about_centre(j, box.size[1]);
        FOR_TILE (i, 0, box) {
            const cone_ray ray = ray_through(fan, about_centre(i, rows), u, volume);
            views[box_index(box, i, j, view)] *= ray.step;
            if (ends)
                ends[column * rows + i] = vxk_float2(ray.enter, ray.leave);
            if (i == 0)
                sheets[column] = sheet_through(fan, u, rows, volume);
        }
    }
}
