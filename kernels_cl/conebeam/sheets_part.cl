/* What sheets.cl leaves: the rim, or all of a thin volume. An item takes one voxel of a part, for
 * both main axes.
 * NVRTC check: */
#include "conebeam/sheets.h"

VXK_KERNEL_SIZED(CONE_GROUP_ITEMS, 1, 4)
void cone_sheets_part(SHEET_PARAMETERS, cone_part part)
{
    long rest = (long)vxk_group_id(0) * CONE_GROUP_ITEMS + vxk_local_id(0);
    int voxel[3];
    VXK_UNROLL
    for (int a = 0; a < 3; a++) {
        const int index = (int)(rest % part.size[a]);
        voxel[a] = part.start[a] + index + (index < CONE_RIM ? 0 : part.gap[a]);
        rest /= part.size[a];
    }
    if (rest)
        return;

    const int rows = views_box.size[0], columns = views_box.size[1];
    float sum = 0;
    for (int view = 0; view < views_box.size[2]; view++) {
        VXK_UNROLL
        for (int axis = 1; axis < 3; axis++) {
            if (!(fans[plan.first + view].main_axes >> axis & 1))
                continue;
            const int plane = voxel[axis], q = voxel[3 - axis];
            const column_walk walk = columns_between(matrices + plan.first + view, volume, axis,
                                                     plane, q - 1, q + 1, columns);
            for (int u = walk.first, left = walk.count; left > 0; u += walk.step, left--) {
                const int index = view * columns + u;
                const cone_sheet sheet = sheets[index];
                if (sheet.axis != axis)
                    continue;
                const sheet_cut cut = cut_of(sheet, plane);
                const float crossing = bounded(cut.q, 0, (float)(volume.size[3 - axis] - 1));
                const float value = column_at(views + box_index(views_box, 0, u, view),
                                              ends ? ends + (long)index * rows : 0, rows, cut,
                                              voxel[0], volume.size[0]);
                sum = fma(tent(crossing - (float)q), value, sum);
            }
        }
    }
    sums[box_index(volume, voxel[0], voxel[1], voxel[2])] += sum;
}
