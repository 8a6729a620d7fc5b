/* The cubic prefilter along one axis, in double. A coefficient is sqrt(3) times the sum of
 * POLE^|k| f[i + k], so an item runs the causal and the anticausal recursion over a short run,
 * after a warm-up past which the terms are below double's resolution.
 * NVRTC check: -DRUN=16 */
#include "primitives/axes.h"
#include "primitives/border.h"

#define ROOT_3 1.7320508075688772935
#define POLE (-0.26794919243112270647) /* sqrt(3) - 2 */
#define WARM_UP 28                     /* |POLE|^28 is 1e-16. */

/* `runs` is the size of the image, but counted in runs along `axis`. */
VXK_KERNEL void spline_prefilter(VXK_GLOBAL double *VXK_RESTRICT dst, vxk_layout dst_l,
                                 VXK_GLOBAL const double *VXK_RESTRICT src, vxk_layout src_l,
                                 int axis, int border, vxk_layout runs)
{
    const int n = BY_AXIS(axis, dst_l.nx, dst_l.ny, dst_l.nz);
    const long src_step = BY_AXIS(axis, 1, src_l.row, src_l.slice);
    const long dst_step = BY_AXIS(axis, 1, dst_l.row, dst_l.slice);
    VXK_FOR_ROWS (y, z, runs) {
        VXK_FOR_X (x, runs.nx) {
            const int run = BY_AXIS(axis, x, y, z), first = run * RUN;
            /* The start of the line that the run lies on. */
            VXK_GLOBAL const double *in = src + (vxk_row(src_l, y, z) + x - run * src_step);
            VXK_GLOBAL double *out = dst + (vxk_row(dst_l, y, z) + x - run * dst_step);

            double before = 0, after = 0, samples[RUN], causal[RUN];
#pragma unroll 2
            for (int k = WARM_UP; k > 0; k--) {
                before = in[border_index(first - k, n, border) * src_step] + POLE * before;
                after = in[border_index(first + RUN - 1 + k, n, border) * src_step] + POLE * after;
            }
            for (int k = 0; k < RUN; k++) {
                samples[k] = in[border_index(first + k, n, border) * src_step];
                causal[k] = before = samples[k] + POLE * before;
            }
            for (int k = RUN - 1; k >= 0; k--) {
                if (first + k < n)
                    out[(first + k) * dst_step] = ROOT_3 * (causal[k] + POLE * after);
                after = samples[k] + POLE * after;
            }
        }
    }
}
