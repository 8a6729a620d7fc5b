/* Sums over the finite pixels of type T, in REAL and in a fixed order.
 * NVRTC check: -DT=vxk_f32 -DREAL=double
 * NVRTC check: -DT=vxk_i16 -DREAL=float */
#include "primitives/runs.h"

VXK_KERNEL_SIZED(ITEMS, 1, 1)
void sum_moments(VXK_GLOBAL REAL *parts, VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout l,
                 REAL pivot)
{
    const int item = vxk_local_id(0);
    REAL sums[MOMENT_COUNT] = {0};
    for (long run = first_run(); run < run_count(l); run += run_step()) {
        int count;
        VXK_GLOBAL const T *in = src + run_start(l, run, &count);
        REAL sum_x = 0, sum_d = 0, sum_dd = 0;
        VXK_STREAM
        for (int x = item % LANES; x < count; x += LANES) {
            const REAL value = (REAL)in[x];
            const bool finite = value - value == 0; /* A call would stop PoCL vectorising. */
            const REAL d = finite ? value - pivot : 0;
            sum_x += finite ? value : 0;
            sum_d += d;
            sum_dd += d * d;
        }
        sums[MOMENT_X] += sum_x;
        sums[MOMENT_D] += sum_d;
        sums[MOMENT_DD] += sum_dd;
    }

#if VXK_GPU
    VXK_LOCAL REAL shared[MOMENT_COUNT][ITEMS];
    for (int m = 0; m < MOMENT_COUNT; m++)
        shared[m][item] = sums[m];
    VXK_BARRIER();
    if (item < MOMENT_COUNT) {
        REAL total = 0;
        for (int i = 0; i < ITEMS; i++)
            total += shared[item][i];
        parts[vxk_group_id(0) * MOMENT_COUNT + item] = total;
    }
#else
    for (int m = 0; m < MOMENT_COUNT; m++)
        parts[vxk_group_id(0) * MOMENT_COUNT + m] = sums[m];
#endif
}
