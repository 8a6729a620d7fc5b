/* Sums over the finite pixels of type T, in double and in a fixed order.
 * NVRTC check: -DT=vxk_f32
 * NVRTC check: -DT=vxk_i16 */
#define SUM double
#define SUM_COUNT MOMENT_COUNT
#include "pixels/group_sums.h"

VXK_KERNEL_SIZED(ITEMS, 1, 1)
void sum_moments(VXK_GLOBAL double *parts, VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout l,
                 double pivot)
{
    VXK_LOCAL double shared[MOMENT_COUNT][ITEMS];
    const int item = vxk_local_id(0);
    double sums[MOMENT_COUNT] = {0};
    for (long run = first_run(); run < run_count(l); run += run_step()) {
        int count;
        VXK_GLOBAL const T *in = src + run_start(l, run, &count);
        double values = 0, deviations = 0, squares = 0;
        VXK_STREAM
        for (int x = item % LANES; x < count; x += LANES) {
            const double value = (double)in[x];
            const bool finite = value - value == 0; /* A call would stop PoCL vectorising. */
            const double deviation = finite ? value - pivot : 0;
            values += finite ? value : 0;
            deviations += deviation;
            squares += deviation * deviation;
        }
        sums[MOMENT_VALUES] += values;
        sums[MOMENT_DEVIATIONS] += deviations;
        sums[MOMENT_SQUARES] += squares;
    }
    store_group_sums(parts, shared, sums);
}
