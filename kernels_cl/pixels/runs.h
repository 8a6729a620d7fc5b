/* Shares an image out for a reduction: rows are cut into runs, and LANES items take each run. */
#ifndef VXK_RUNS_H
#define VXK_RUNS_H

#include "pixels/reductions.h"

#define LANES (VXK_GPU ? 32 : 1) /* A warp, so that it reads neighbouring addresses. */
#define ITEMS (VXK_GPU ? RANGE_GPU_ITEMS : 1)

VXK_FN int runs_per_row(vxk_layout l)
{
    return (l.nx + RANGE_RUN - 1) / RANGE_RUN;
}

VXK_FN long run_count(vxk_layout l)
{
    return (long)runs_per_row(l) * l.ny * l.nz;
}

/* This item's runs are first_run(), and every run_step() after it. */
VXK_FN int first_run(void)
{
    return vxk_global_id(0) / LANES;
}

VXK_FN int run_step(void)
{
    return vxk_group_count(0) * ITEMS / LANES;
}

/* The index of the run's first pixel. */
VXK_FN long run_start(vxk_layout l, long run, int *length)
{
    const long row = run / runs_per_row(l);
    const int x = (int)(run - row * runs_per_row(l)) * RANGE_RUN, z = (int)(row / l.ny);
    *length = min(l.nx - x, RANGE_RUN);
    return vxk_row(l, (int)(row - (long)z * l.ny), z) + x;
}

#endif
