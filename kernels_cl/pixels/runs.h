/* Shares out the runs of a run_plan. LANES items take each run together. */
#ifndef VXK_RUNS_H
#define VXK_RUNS_H

#include "pixels/run_plan.h"

#define LANES (VXK_GPU ? RUN_GPU_LANES : 1)
#define ITEMS (VXK_GPU ? RUN_GPU_ITEMS : 1)

typedef struct pixel_run {
    long x; /* Along its line, which starts at voxel (0, y, z). */
    int y, z;
    int length;
} pixel_run;

/* Loops over the numbers of this item's runs, in rising order. */
#define FOR_RUNS(number, plan)                                                                     \
    for (long number = (long)vxk_group_id(0) * (ITEMS / LANES) + vxk_local_id(0) / LANES;          \
         number < (plan).run_count; number += (long)vxk_group_count(0) * (ITEMS / LANES))

VXK_FN int run_lane(void)
{
    return VXK_GPU ? vxk_local_id(0) % LANES : 0;
}

VXK_FN pixel_run run_numbered(run_plan plan, long number)
{
    pixel_run run = {number * plan.run_length, 0, 0, 0};
    if (plan.run_count > plan.runs_per_line) { /* Whole images are spared the divisions. */
        const long line = number / plan.runs_per_line;
        run.x = (number - line * plan.runs_per_line) * plan.run_length;
        run.z = (int)(line / plan.lines_per_slice);
        run.y = (int)(line - (long)run.z * plan.lines_per_slice);
    }
    run.length = (int)min(plan.line_length - run.x, (long)plan.run_length);
    return run;
}

/* The index of its first pixel in a buffer. */
VXK_FN long run_start(vxk_layout layout, pixel_run run)
{
    return vxk_row(layout, run.y, run.z) + run.x;
}

#endif
