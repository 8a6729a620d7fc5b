/* Convolves staged views along u with taps as long as the row, which suits short rows. An item sums
 * a run of outputs for one v on a GPU, and for eight on a CPU. Output j is the sum over k of taps[j
 * - k] * input k.
 * NVRTC check: */
#include "conebeam/common.h"

/* A GPU unrolls a square of inputs and outputs, whose taps it loads once. A CPU has half the run,
 * so that its vectors of sums fit the registers. */
#if VXK_GPU
#define LANES 1
#define OUTPUTS CONE_RAMP_RUN
#define INPUTS CONE_RAMP_RUN
typedef float lanes;
#else
#define LANES CONE_RAMP_CPU_LANES
#define OUTPUTS CONE_RAMP_CPU_RUN
#define INPUTS 1
typedef float lanes __attribute__((ext_vector_type(8), aligned(4)));
#endif

VXK_KERNEL void cone_ramp(VXK_GLOBAL float *VXK_RESTRICT dst, cone_box dst_box,
                          VXK_GLOBAL const float *VXK_RESTRICT src, cone_box src_box,
                          VXK_GLOBAL const float *VXK_RESTRICT taps, int tap_zero)
{
    /* A CPU takes a row's runs in turn, while the row is in its cache. */
    const int v = vxk_global_id(VXK_GPU ? 0 : 1) * LANES, view = vxk_group_id(2);
    const int u = vxk_global_id(VXK_GPU ? 1 : 0) * OUTPUTS;
    if (v >= dst_box.size[0] || u >= dst_box.size[1])
        return;

    lanes sums[OUTPUTS];
    VXK_UNROLL
    for (int j = 0; j < OUTPUTS; j++)
        sums[j] = 0;
    VXK_GLOBAL const float *in = src + box_index(src_box, v, 0, view), *tap = taps + tap_zero + u;
    for (int k = 0; k < src_box.size[1]; k += INPUTS, tap -= INPUTS) {
        VXK_UNROLL
        for (int i = 0; i < INPUTS; i++, in += src_box.step[1]) {
            const lanes input = *(VXK_GLOBAL const lanes *)in;
            VXK_UNROLL
            for (int j = 0; j < OUTPUTS; j++)
                sums[j] = tap[j - i] * input + sums[j];
        }
    }
    VXK_UNROLL
    for (int j = 0; j < OUTPUTS; j++)
        if (u + j < dst_box.size[1])
            *(VXK_GLOBAL lanes *)(dst + box_index(dst_box, v, u + j, view)) = sums[j];
}
